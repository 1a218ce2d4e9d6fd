"""The first bytes of application messages, as their protocols lay them out."""

import struct

from simulator.control.dialect import dotted_name
from simulator.dice import Dice

_WORDS = "news shop mail video cloud maps photo play bank chat static api cdn edge login".split()  # noqa: SIM905
_AGENTS = (
    "Mozilla/5.0 (Linux; Android 14) AppleWebKit/537.36 Chrome/124.0 Mobile Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 17_4 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148",
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:125.0) Gecko/20100101 Firefox/125.0",
    "Dalvik/2.1.0 (Linux; U; Android 13)",
    "okhttp/4.12.0",
)
_HEADERS = (
    "Accept: */*",
    "Accept-Encoding: gzip, deflate",
    "Accept-Language: en-GB,en;q=0.8",
    "Cache-Control: no-cache",
    "Connection: keep-alive",
)
_DNS_A, _DNS_TXT = 1, 16


def host_name(dice: Dice) -> str:
    return f"{dice.pick(_WORDS)}.{dice.pick(_WORDS)}{dice.whole(1, 999)}.example"


def http_request(dice: Dice, body: int = 0, finished: bool = True) -> bytes:
    """Build the head of a GET, or of a POST with this much body to follow."""
    path = "/".join(dice.pick(_WORDS) for _ in range(dice.whole(0, 4)))
    query = dice.pick(("", f"?id={dice.count(1, 10**9)}"))
    lines = [
        f"{'POST' if body else 'GET'} /{path}{query} HTTP/1.1",
        f"Host: {host_name(dice)}",
        f"User-Agent: {dice.pick(_AGENTS)}",
        *(header for header in _HEADERS if dice.chance(0.6)),
    ]
    if dice.chance(0.4):
        lines.append(f"Cookie: id={dice.bytes(dice.count(8, 200)).hex()}")
    if body:
        lines += ["Content-Type: text/plain", f"Content-Length: {body}"]
    return ("\r\n".join(lines) + "\r\n" * (1 + finished)).encode()


def http_response(body: int, status: str = "200 OK") -> bytes:
    head = f"HTTP/1.1 {status}\r\nServer: nginx\r\nContent-Type: text/plain\r\n"
    return f"{head}Content-Length: {body}\r\n\r\n".encode()


def dns(dice: Dice, padding: int = 0) -> tuple[bytes, bytes]:
    """Build a query and its answer: addresses, or about `padding` bytes of text records."""
    kind, ident = _DNS_TXT if padding else _DNS_A, dice.whole(0, 0xFFFF)
    question = dotted_name(host_name(dice)) + struct.pack("!xHH", kind, 1)
    if padding:
        records = [_sized(1, dice.bytes(50).hex().encode()) for _ in range(1 + padding // 113)]
    else:
        records = [dice.whole(1 << 24, 223 << 24).to_bytes(4) for _ in range(dice.count(1, 6) - 1)]
    answers = b"".join(struct.pack("!HHHI", 0xC00C, kind, 1, 300) + _sized(2, r) for r in records)
    query = struct.pack("!6H", ident, 0x0100, 1, 0, 0, 0) + question
    return query, struct.pack("!6H", ident, 0x8180, 1, len(records), 0, 0) + question + answers


def _sized(width: int, value: bytes) -> bytes:
    return len(value).to_bytes(width) + value


def _hello(dice: Dice, kind: bytes, choices: bytes, extensions: bytes) -> bytes:
    random = dice.bytes(64)
    body = b"\x03\x03" + random[:32] + _sized(1, random[32:]) + choices + _sized(2, extensions)
    return b"\x16\x03\x03" + _sized(2, kind + _sized(3, body))


def client_hello(dice: Dice) -> bytes:
    name = b"\0\0" + _sized(2, _sized(2, b"\0" + _sized(2, host_name(dice).encode())))
    version = bytes.fromhex("002b 0003 02 0304")
    padding = b"\0\x15" + _sized(2, bytes(dice.whole(80, 500)))
    return _hello(dice, b"\x01", bytes.fromhex("0004 1301 1302 0100"), name + version + padding)


def server_hello(dice: Dice) -> bytes:
    return _hello(dice, b"\x02", bytes.fromhex("1301 00"), bytes.fromhex("002b 0002 0304"))


def rtp_headers(dice: Dice, count: int, samples: int) -> list[bytes]:
    kind, first, source = dice.pick((96, 104, 111)), dice.whole(0, 0xFFFF), dice.whole(0, 2**32 - 1)
    return [
        struct.pack("!BBHII", 0x80, kind, number & 0xFFFF, number * samples, source)
        for number in range(first, first + count)
    ]
