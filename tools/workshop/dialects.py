"""Session messages of GTPv1-C (TS 29.060), GTPv2-C (TS 29.274) and PFCP (TS 29.244)."""

import struct
from abc import ABC, abstractmethod
from dataclasses import dataclass

from workshop.packets import GTP_C, PFCP, packed, udp


@dataclass(frozen=True)
class Session:
    """The client (SGSN, MME, SMF) asks the server (GGSN, SGW, UPF) for it."""

    client: str
    server: str
    client_id: int
    server_id: int
    radio: str
    core: str
    uplink: int
    downlink: int
    ue: str
    imsi: str
    apn: str = "internet"
    static: bool = False  # the client names the UE's address, and the server does not repeat it


def _digits(number: str) -> bytes:
    number += "f" * (len(number) % 2)
    return bytes.fromhex("".join(b + a for a, b in zip(number[::2], number[1::2], strict=True)))


def _name(apn: str) -> bytes:
    return b"".join(bytes([len(part)]) + part.encode() for part in apn.split("."))


class Dialect(ABC):
    name: str
    port = GTP_C
    CREATE: int
    MODIFY: int
    DELETE: int

    def ask(self, s: Session, kind: int, seq: int, body: bytes | None = None) -> bytes:
        """The IP packet of a request; `body` replaces its elements."""
        body = self.request(s, kind) if body is None else body
        message = self.message(kind, s.server_id * (kind in (self.MODIFY, self.DELETE)), seq, body)
        return udp(s.client, s.server, self.port, self.port, message)

    def accept(self, s: Session, kind: int, seq: int, body: bytes | None = None) -> bytes:
        body = self.response(s, kind) if body is None else body
        message = self.message(kind + 1, s.client_id, seq, body)
        return udp(s.server, s.client, self.port, self.port, message)

    def reject(self, s: Session, kind: int, seq: int) -> bytes:
        """No such subscriber, or no such session: the latter goes to TEID or SEID 0."""
        creating = kind == self.CREATE
        message = self.message(kind + 1, s.client_id * creating, seq, self.refusal(creating))
        return udp(s.server, s.client, self.port, self.port, message)

    def echo(
        self, source: str, target: str, seq: int, reply: bool = False, boots: int = 1
    ) -> bytes:
        body = self.recovery(boots) if reply or self.name != "gtpv1" else b""
        return udp(source, target, self.port, self.port, self.message(1 + reply, None, seq, body))

    @abstractmethod
    def message(self, kind: int, receiver: int | None, seq: int, body: bytes) -> bytes: ...
    @abstractmethod
    def request(self, s: Session, kind: int) -> bytes: ...
    @abstractmethod
    def response(self, s: Session, kind: int) -> bytes: ...
    @abstractmethod
    def refusal(self, creating: bool) -> bytes: ...
    @abstractmethod
    def recovery(self, boots: int) -> bytes: ...


class Gtpv1(Dialect):
    name = "gtpv1"
    CREATE, MODIFY, DELETE, LOCATE = 16, 18, 20, 32

    @staticmethod
    def element(kind: int, value: bytes) -> bytes:
        return struct.pack("!BH", kind, len(value)) + value

    def message(self, kind: int, receiver: int | None, seq: int, body: bytes) -> bytes:
        head = struct.pack("!BBHIHH", 0x32, kind, len(body) + 4, receiver or 0, seq & 0xFFFF, 0)
        return head + body

    def _nodes(self, control: str, data: str) -> bytes:
        nodes = self.element(133, packed(control)) + self.element(133, packed(data))
        return nodes + self.element(135, bytes.fromhex("021b921f"))

    def _address(self, ue: str, given: bool) -> bytes:
        return self.element(128, (b"\xf1\x57" if ":" in ue else b"\xf1\x21") + packed(ue) * given)

    def request(self, s: Session, kind: int) -> bytes:
        if kind == self.DELETE:
            return b"\x13\xff\x14\x05"
        imsi = b"\x02" + _digits(s.imsi).ljust(8, b"\xff")
        if kind == self.LOCATE:
            return imsi
        body = struct.pack("!BIBIBB", 16, s.downlink, 17, s.client_id, 20, 5)
        if kind == self.CREATE:
            body = imsi + b"\x0f\xfc" + body
            body += self._address(s.ue, s.static) + self.element(131, _name(s.apn))
        return body + self._nodes(s.client, s.radio)

    def response(self, s: Session, kind: int) -> bytes:
        if kind == self.DELETE:
            return b"\x01\x80"
        body = b"\x01\x80" + b"\x08\xfe" * (kind == self.CREATE)
        body += struct.pack("!BIBIBI", 16, s.uplink, 17, s.server_id, 127, s.server_id)
        body += self._address(s.ue, True) * (kind == self.CREATE and not s.static)
        return body + self._nodes(s.server, s.core)

    def refusal(self, creating: bool) -> bytes:
        return bytes([1, 209 if creating else 192])

    def recovery(self, boots: int) -> bytes:
        return bytes([14, boots])


class Gtpv2(Dialect):
    name = "gtpv2"
    CREATE, MODIFY, DELETE, LOCATE = 32, 34, 36, 130

    @staticmethod
    def element(kind: int, value: bytes, instance: int = 0) -> bytes:
        return struct.pack("!BHB", kind, len(value), instance) + value

    def fteid(self, interface: int, teid: int, address: str, instance: int = 0) -> bytes:
        value = struct.pack("!BI", 0x80 | interface, teid) + packed(address)
        return self.element(87, value, instance)

    def bearer(self, body: bytes) -> bytes:
        return self.element(93, self.element(73, b"\x05") + body)

    def cause(self, value: int = 16) -> bytes:
        return self.element(2, bytes([value, 0]))

    def address(self, ue: str, given: bool = True) -> bytes:
        value = packed(ue) if given else bytes(len(packed(ue)))
        return self.element(79, (b"\x02\x40" if ":" in ue else b"\x01") + value)

    def message(self, kind: int, receiver: int | None, seq: int, body: bytes) -> bytes:
        body = (b"" if receiver is None else receiver.to_bytes(4)) + (seq << 8).to_bytes(4) + body
        return struct.pack("!BBH", 0x40 if receiver is None else 0x48, kind, len(body)) + body

    def request(self, s: Session, kind: int) -> bytes:
        if kind == self.DELETE:
            return self.element(73, b"\x05")
        radio = self.fteid(0, s.downlink, s.radio)
        if kind == self.MODIFY:
            return self.bearer(radio)
        body = self.element(1, _digits(s.imsi)) + self.element(82, b"\x06")
        if kind == self.LOCATE:
            return body + self.fteid(12, s.client_id, s.client)
        body += self.fteid(10, s.client_id, s.client) + self.element(71, _name(s.apn))
        body += self.element(128, b"\0") + self.element(99, b"\x02" if ":" in s.ue else b"\x01")
        quality = self.element(80, b"\x24\x09" + bytes(20))
        return body + self.address(s.ue, s.static) + self.bearer(radio + quality)

    def response(self, s: Session, kind: int) -> bytes:
        body = self.cause()
        if kind == self.CREATE:
            body += self.fteid(11, s.server_id, s.server) + self.address(s.ue)
        if kind != self.DELETE:
            body += self.bearer(self.cause() + self.fteid(1, s.uplink, s.core))
        return body

    def refusal(self, creating: bool) -> bytes:
        return self.cause(92 if creating else 64)

    def recovery(self, boots: int) -> bytes:
        return self.element(3, bytes([boots]))


class Pfcp(Dialect):
    name, port = "pfcp", PFCP
    CREATE, MODIFY, DELETE = 50, 52, 54

    @staticmethod
    def element(kind: int, *values: bytes) -> bytes:
        value = b"".join(values)
        return struct.pack("!HH", kind, len(value)) + value

    def message(self, kind: int, receiver: int | None, seq: int, body: bytes) -> bytes:
        body = (b"" if receiver is None else receiver.to_bytes(8)) + (seq << 8).to_bytes(4) + body
        return struct.pack("!BBH", 0x20 if receiver is None else 0x21, kind, len(body)) + body

    def _node(self, address: str, seid: int, cause: bytes = b"") -> bytes:
        fseid = self.element(57, b"\x02", seid.to_bytes(8), packed(address))
        return self.element(60, b"\0", packed(address)) + cause + fseid

    def request(self, s: Session, kind: int) -> bytes:
        e = self.element
        if kind == self.DELETE:
            return b""
        radio = e(42, b"\0") + e(84, b"\x01\0", s.downlink.to_bytes(4), packed(s.radio))
        forward = e(44, b"\x02")
        if kind == self.MODIFY:
            return e(10, e(108, (2).to_bytes(4)), forward, e(11, radio))
        body = self._node(s.client, s.client_id)
        for rule, side in ((1, 0), (2, 1)):
            ue = e(93, bytes([(1 if ":" in s.ue else 2) | side << 2]), packed(s.ue))
            match = e(
                2, e(20, bytes([side])), b"" if side else e(21, b"\x05"), e(22, _name(s.apn)), ue
            )
            removal = b"" if side else e(95, b"\0")
            far = e(108, rule.to_bytes(4))
            body += e(1, e(56, rule.to_bytes(2)), e(29, (255).to_bytes(4)), match, removal, far)
            body += e(3, far, forward, e(4, radio if side else e(42, b"\x01")))
        imsi = _digits(s.imsi)
        return body + e(141, bytes([1, len(imsi)]), imsi) + e(159, _name(s.apn))

    def response(self, s: Session, kind: int) -> bytes:
        e = self.element
        if kind != self.CREATE:
            return e(19, b"\x01")
        tunnel = e(21, b"\x01", s.uplink.to_bytes(4), packed(s.core))
        return self._node(s.server, s.server_id, e(19, b"\x01")) + e(8, e(56, b"\0\x01"), tunnel)

    def refusal(self, creating: bool) -> bytes:
        node = self.element(60, b"\x02", _name("upf")) * creating
        return node + self.element(19, bytes([64 if creating else 65]))

    def recovery(self, boots: int) -> bytes:
        return self.element(96, (3_900_000_000 + 1000 * boots).to_bytes(4))


GTPV1, GTPV2, N4 = Gtpv1(), Gtpv2(), Pfcp()
DIALECTS: dict[str, Dialect] = {each.name: each for each in (GTPV1, GTPV2, N4)}
