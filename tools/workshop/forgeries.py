"""Each kind of protocol attack, as timed IP packets aimed at a live tunnel or session."""

import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from random import Random

from workshop.dialects import GTPV1, GTPV2, N4, Dialect, Gtpv1, Gtpv2, Session
from workshop.packets import (
    carried,
    error_indication,
    fragment,
    gtpu,
    patched,
    udp,
)


@dataclass(frozen=True)
class Site:
    """What an attack aims at. It is live from `start` to `end`, in seconds."""

    session: Session
    start: float
    end: float
    dialect: Dialect | None = None  # None if only the session's uplink tunnel is known
    container: int | None = None
    neighbour: str | None = None  # another subscriber's address


@dataclass
class Forgery:
    site: Site
    dice: Random
    source: str = ""
    packets: list[tuple[float, bytes, bool]] = field(default_factory=list)  # True: the attacker's

    def moments(self, least: int, most: int, longest: float = 20) -> Iterator[tuple[int, float]]:
        """A sequence number and a time for each of some events within the site's life."""
        life = self.site.end - self.site.start
        span = min(life * 0.8, longest) * self.dice.uniform(0.3, 1)
        start = self.site.start + (life - span) * self.dice.uniform(0.3, 0.9)
        count = self.dice.randint(least, most)
        times = sorted(start + span * self.dice.random() for _ in range(count))
        return enumerate(times, self.dice.randrange(20_000, 50_000))

    def address(self) -> str:
        return f"{self.dice.choice((45, 91, 185))}." + ".".join(
            str(self.dice.randint(1, 254)) for _ in range(3)
        )

    def stranger(self) -> str:
        self.source = self.address()
        return self.source

    def identifier(self) -> int:
        return self.dice.randrange(1 << 24, 0xFFFF0000)

    def datagram(self, source: str | None = None, size: int | None = None) -> bytes:
        data = self.dice.randbytes(size or self.dice.randint(20, 400))
        port = self.dice.randint(32768, 60999)
        return udp(source or self.site.session.ue, "93.184.216.34", port, 443, data)

    def newcomer(self) -> Session:
        """A session between the site's nodes that shares nothing with the site's own."""
        s, number = self.site.session, self.identifier
        ue = f"100.{self.dice.randint(96, 127)}.{number() % 256}.{number() % 254 + 1}"
        imsi = f"{s.imsi[:5] or '00101'}{number():010}"
        ids = number(), number()
        return Session(s.client, s.server, *ids, s.radio, s.core, number(), number(), ue, imsi)

    def attack(self, time: float, packet: bytes) -> None:
        self.packets.append((time, packet, True))

    def bystand(self, time: float, packet: bytes) -> None:
        self.packets.append((time, packet, False))

    def uplink(self, time: float, inner: bytes) -> None:
        s = self.site.session
        self.source = s.ue
        self.attack(time, carried(s.radio, s.core, gtpu(s.uplink, inner, self.site.container)))


def _wrong_teids(f: Forgery, order: str, answered: bool) -> None:
    sender, core, first = f.stranger(), f.site.session.core, f.identifier() >> 1
    inner_source = f.address()
    for n, time in f.moments(5, 60) if order == "zero" else f.moments(60, 300):
        teid = {"zero": 0, "guess": f.identifier(), "sweep": first + n}[order]
        f.attack(
            time, carried(sender, core, gtpu(teid, f.datagram(inner_source), f.site.container))
        )
        if answered:
            f.bystand(time + 2e-4, carried(core, sender, error_indication(teid, core)))


def _ended_session(f: Forgery, d: Dialect) -> tuple[Session, float]:
    """A genuine session that is set up, used and released; and a time well after that."""
    s, time = f.newcomer(), f.site.start + 0.1
    for seq, (kind, at) in enumerate(((d.CREATE, time), (d.DELETE, time + 2)), 60_000):
        f.bystand(at, d.ask(s, kind, seq))
        f.bystand(at + 0.002, d.accept(s, kind, seq))
    for step in range(1, 6):
        message = gtpu(s.uplink, f.datagram(s.ue), f.site.container)
        f.bystand(time + step / 4, carried(s.radio, s.core, message))
    return s, time + f.dice.uniform(35, 50)


def _released_tunnel(f: Forgery, d: Dialect) -> None:
    s, time = _ended_session(f, d)
    f.site = replace(f.site, session=s, start=time, end=time + 10)
    for _, time in f.moments(20, 80):
        f.uplink(time, f.datagram())


def _spoofed(f: Forgery, neighbour: bool) -> None:
    forged = f.site.neighbour if neighbour else f.address()
    for _, time in f.moments(5, 40) if forged else ():
        f.uplink(time, f.datagram(forged))


def _tunnel_injection(f: Forgery) -> None:
    s, sender = f.site.session, f.stranger()
    for _, time in f.moments(5, 40):
        f.attack(time, carried(sender, s.core, gtpu(s.uplink, f.datagram(), f.site.container)))


def _nested(f: Forgery, d: Dialect | None) -> None:
    s = f.site.session
    for seq, time in f.moments(3, 40):
        if d:
            inside = replace(f.newcomer(), client=s.ue, server=s.core)
            f.uplink(time, d.ask(inside, d.CREATE, seq))
        else:
            f.uplink(time, carried(s.ue, s.core, gtpu(f.identifier(), f.datagram())))


def _bad_header(f: Forgery, fault: str) -> None:
    s, sender, dice = f.site.session, f.stranger(), f.dice
    for _, time in f.moments(3, 40):
        flags, kind, body, excess = 0x30, 255, f.datagram(size=dice.randint(20, 200)), 0
        if fault == "version":
            flags = dice.randint(3, 7) << 5 | 0x10
        elif fault == "length":
            excess = dice.randint(20, 2000)
        elif fault == "type":
            kind = dice.choice((0, 8, 11, 14, 170, 200, 230))
        else:
            units = 0 if fault == "empty" else dice.randint(100, 255)
            flags, body = 0x34, bytes([0, 0, 0, 0x85, units, 0x10, 9, 0]) + body
        head = struct.pack("!BBHI", flags, kind, len(body) + excess, s.uplink)
        f.attack(time, carried(sender, s.core, head + body))


def _broken_inner(f: Forgery) -> None:
    for _, time in f.moments(3, 40):
        short_header = 0, bytes([0x40 | f.dice.randint(0, 4)])
        short_packet = 2, f.dice.randint(1, 19).to_bytes(2)
        f.uplink(time, patched(f.datagram(), *f.dice.choice((short_header, short_packet))))


def _bad_elements(f: Forgery, d: Dialect, missing: bool) -> None:
    sender = f.stranger()
    for seq, time in f.moments(3, 12):
        s = replace(f.newcomer(), client=sender)
        cut = d.request(s, d.CREATE)[: -f.dice.randint(1, 3)]
        f.attack(time, d.ask(s, d.CREATE, seq, d.recovery(1) if missing else cut))


def _fragments(f: Forgery, fault: str) -> None:
    for _, time in f.moments(30, 80) if fault == "unfinished" else f.moments(3, 20):
        whole, cut = f.datagram(size=f.dice.randint(600, 1200)), 8 * f.dice.randint(40, 60)
        if fault == "overlap":
            other = whole[:20] + f.dice.randbytes(len(whole) - 20)
            pieces = [fragment(whole, 0, cut), fragment(other, cut - 8 * f.dice.randint(1, 20))]
        elif fault == "tiny":
            whole = f.datagram(size=32)
            pieces = [*(fragment(whole, at, at + 8) for at in range(0, 32, 8)), fragment(whole, 32)]
        else:
            pieces = [fragment(whole, 0, cut)]
        for n, piece in enumerate(pieces):
            f.uplink(time + n * 1e-5, piece)


def _signalling_flood(f: Forgery, d: Dialect, echo: bool) -> None:
    sender, server = f.stranger(), f.site.session.server
    for seq, time in f.moments(500, 1000, 3):
        if echo:
            f.attack(time, d.echo(sender, server, seq))
        else:
            f.attack(time, d.ask(replace(f.newcomer(), client=sender), d.CREATE, seq))


def _meddling(f: Forgery, d: Dialect, action: str) -> None:
    s = replace(f.site.session, client=f.stranger())
    if action == "redirect":
        s = replace(s, radio=s.client, downlink=f.identifier())
    for seq, time in f.moments(1, 6):
        f.attack(time, d.ask(s, d.DELETE if action == "delete" else d.MODIFY, seq))


def _unknown_sessions(f: Forgery, d: Dialect) -> None:
    sender, kind = f.stranger(), f.dice.choice((d.DELETE, d.MODIFY))
    for seq, time in f.moments(40, 150):
        s = replace(f.newcomer(), client=sender)
        f.attack(time, d.ask(s, kind, seq))
        f.bystand(time + 5e-4, d.reject(s, kind, seq))


def _out_of_state(f: Forgery, d: Dialect) -> None:
    s, time = _ended_session(f, d)
    f.site, f.source = replace(f.site, start=time, end=time + 10), s.client
    for seq, time in f.moments(10, 25):
        f.attack(time, d.ask(s, d.MODIFY, seq))
        f.bystand(time + 5e-4, d.reject(s, d.MODIFY, seq))


def _forged_errors(f: Forgery) -> None:
    s, sender = f.site.session, f.stranger()
    for _, time in f.moments(3, 25):
        f.attack(time, carried(sender, s.radio, error_indication(s.uplink, s.core)))


def _imsi_enumeration(f: Forgery, d: Dialect) -> None:
    sender, first = f.stranger(), int(f.newcomer().imsi)
    for seq, time in f.moments(40, 150) if d is not N4 else ():
        s = replace(f.newcomer(), client=sender, radio=sender, imsi=f"{first + seq:015}")
        f.attack(time, d.ask(s, d.CREATE, seq))
        f.bystand(time + 5e-4, d.reject(s, d.CREATE, seq))


def _borrowed_imsi(f: Forgery, d: Dialect, locate: bool) -> None:
    sender, imsi = f.stranger(), f.site.session.imsi
    if imsi and isinstance(d, Gtpv1 | Gtpv2):
        for seq, time in f.moments(3, 8):
            s = replace(f.newcomer(), client=sender, radio=sender, imsi=imsi)
            f.attack(
                time,
                d.ask(replace(s, apn=f.site.session.apn), d.LOCATE if locate else d.CREATE, seq),
            )


ON_TUNNELS: dict[str, tuple[str, Callable[[Forgery], None]]] = {
    "teid_zero": ("invalid_teid", partial(_wrong_teids, order="zero", answered=False)),
    "teid_guessing": ("invalid_teid", partial(_wrong_teids, order="guess", answered=True)),
    "silent_teid_guessing": ("invalid_teid", partial(_wrong_teids, order="guess", answered=False)),
    "teid_sweep": ("invalid_teid", partial(_wrong_teids, order="sweep", answered=True)),
    "silent_teid_sweep": ("invalid_teid", partial(_wrong_teids, order="sweep", answered=False)),
    "spoofed_subscriber": ("spoofing", partial(_spoofed, neighbour=True)),
    "spoofed_nobody": ("spoofing", partial(_spoofed, neighbour=False)),
    "tunnel_injection": ("spoofing", _tunnel_injection),
    "gtpu_in_gtp": ("gtp_in_gtp", partial(_nested, d=None)),
    "gtpv1_in_gtp": ("gtp_in_gtp", partial(_nested, d=GTPV1)),
    "gtpv2_in_gtp": ("gtp_in_gtp", partial(_nested, d=GTPV2)),
    "pfcp_in_gtp": ("gtp_in_gtp", partial(_nested, d=N4)),
    "bad_version": ("malformed", partial(_bad_header, fault="version")),
    "bad_length": ("malformed", partial(_bad_header, fault="length")),
    "undefined_type": ("malformed", partial(_bad_header, fault="type")),
    "zero_length_extension": ("malformed", partial(_bad_header, fault="empty")),
    "runaway_extension": ("malformed", partial(_bad_header, fault="runaway")),
    "broken_inner_header": ("malformed", _broken_inner),
    "overlapping_fragments": ("fragmented", partial(_fragments, fault="overlap")),
    "tiny_fragments": ("fragmented", partial(_fragments, fault="tiny")),
    "unfinished_fragments": ("fragmented", partial(_fragments, fault="unfinished")),
    "forged_error_indication": ("signalling_abuse", _forged_errors),
}
ON_SESSIONS: dict[str, tuple[str, Callable[[Forgery, Dialect], None]]] = {
    "released_tunnel": ("invalid_teid", _released_tunnel),
    "broken_element": ("malformed", partial(_bad_elements, missing=False)),
    "missing_element": ("malformed", partial(_bad_elements, missing=True)),
    "setup_flood": ("signalling_abuse", partial(_signalling_flood, echo=False)),
    "echo_flood": ("signalling_abuse", partial(_signalling_flood, echo=True)),
    "stranger_deletion": ("signalling_abuse", partial(_meddling, action="delete")),
    "stranger_modification": ("signalling_abuse", partial(_meddling, action="modify")),
    "redirected_forwarding": ("signalling_abuse", partial(_meddling, action="redirect")),
    "unknown_sessions": ("signalling_abuse", _unknown_sessions),
    "out_of_state": ("signalling_abuse", _out_of_state),
    "imsi_enumeration": ("signalling_abuse", _imsi_enumeration),
    "location_request": ("signalling_abuse", partial(_borrowed_imsi, locate=True)),
    "imsi_claim": ("signalling_abuse", partial(_borrowed_imsi, locate=False)),
}
KINDS = {name: label for name, (label, _) in (ON_TUNNELS | ON_SESSIONS).items()}


def forge(kind: str, site: Site, dice: Random) -> Forgery | None:
    """None if the site lacks what the kind needs."""
    forgery = Forgery(site, dice)
    if kind in ON_TUNNELS:
        ON_TUNNELS[kind][1](forgery)
    elif site.dialect:
        ON_SESSIONS[kind][1](forgery, site.dialect)
    return forgery if forgery.packets else None
