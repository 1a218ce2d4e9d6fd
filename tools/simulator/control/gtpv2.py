"""GTPv2-C on S11, and on S8 for roamers (TS 29.274)."""

import struct
from typing import ClassVar

from simulator.addresses import is_ipv6, packed
from simulator.control.dialect import Dialect, Exchange, Message, Refusal, dotted_name, plmn, tbcd
from simulator.network import Leg, Session

IMSI, CAUSE, RECOVERY, APN, AMBR, BEARER_ID, MSISDN, PAA, QOS = 1, 2, 3, 71, 72, 73, 76, 79, 80
RAT_TYPE, SERVING_NETWORK, LOCATION, F_TEID, BEARER, PDN_TYPE = 82, 83, 86, 87, 93, 99
SELECTION_MODE = 128
S1U_ENODEB, S1U_SGW, S8U_SGW, S8U_PGW, S8C_SGW, S8C_PGW = 0, 1, 4, 5, 6, 7
S11_MME, S11_SGW, S10_MME = 10, 11, 12


def element(kind: int, value: bytes, instance: int = 0) -> bytes:
    return struct.pack("!BHB", kind, len(value), instance) + value


def _f_teid(interface: int, teid: int, address: int, instance: int = 0) -> bytes:
    return element(F_TEID, struct.pack("!BII", 0x80 | interface, teid, address), instance)


def _bearer(*elements: bytes) -> bytes:
    return element(BEARER, _DEFAULT_BEARER + b"".join(elements))


def _sender(session: Session, leg: Leg) -> bytes:
    return _f_teid(S8C_SGW if session.roaming else S11_MME, leg.context, leg.controller)


_ACCEPTED = element(CAUSE, b"\x10\0")
_DEFAULT_BEARER = element(BEARER_ID, b"\x05")
_EUTRAN = element(RAT_TYPE, b"\x06")
_QOS = element(QOS, b"\x64\x09" + bytes(20))


class Gtpv2(Dialect):
    port = 2123
    causes: ClassVar[dict[Refusal, int]] = {
        "no_context": 64,
        "no_user": 96,
        "no_resources": 73,
        "malformed": 70,
    }
    type_size = 1
    mandatory = (RAT_TYPE, F_TEID, APN, BEARER)

    def encode(self, message: Message, sequence: int) -> bytes:
        teid = b"" if message.context is None else message.context.to_bytes(4)
        body = teid + ((sequence & 0x7FFFFF) << 8).to_bytes(4) + b"".join(message.elements)
        return struct.pack("!BBH", 0x48 if teid else 0x40, message.kind, len(body)) + body

    def cause(self, value: int) -> bytes:
        return element(CAUSE, bytes([value, 0]))

    def echo(self, asker_boot: int, answerer_boot: int) -> Exchange:
        ask, answer = (element(RECOVERY, bytes([n & 0xFF])) for n in (asker_boot, answerer_boot))
        return Exchange(Message(1, None, [ask]), Message(2, None, [answer]))

    def creates_downlink(self, session: Session) -> bool:
        return session.roaming

    def create(self, session: Session, leg: Leg) -> Exchange:
        family = b"\x02\x40" if is_ipv6(session.address) else b"\x01"
        address, home = packed(session.address), plmn(self.network.plmn)
        control = self.network.control_address[session.gateway]
        downlink = _f_teid(S8U_SGW, leg.teid, leg.station, 2) if session.roaming else b""
        cell = (leg.station & 0xFFFFF) << 8 | 1
        request = [
            element(IMSI, tbcd(session.imsi)),
            element(MSISDN, tbcd("44" + session.imsi[5:])),
            element(LOCATION, b"\x18" + home + b"\0\x01" + home + cell.to_bytes(4)),
            element(SERVING_NETWORK, home),
            _EUTRAN,
            _sender(session, leg),
            element(APN, dotted_name(session.apn)),
            element(SELECTION_MODE, b"\0"),
            element(PDN_TYPE, family[:1]),
            element(PAA, family + bytes(len(address))),
            element(AMBR, struct.pack("!II", 100_000, 300_000)),
            _bearer(downlink, _QOS),
        ]
        # The gateway is SGW and PGW in one, so at home it announces a tunnel in each role.
        anchor = _f_teid(S8C_PGW, session.context, control, 1)
        uplink = _f_teid(S8U_PGW, session.teid, session.gateway, 2)
        if not session.roaming:
            anchor = _f_teid(S11_SGW, session.context, control) + anchor
            internal = self.network.teids(session.gateway).take()
            uplink = _f_teid(S1U_SGW, session.teid, session.gateway)
            uplink += _f_teid(S8U_PGW, internal, session.gateway, 2)
        response = [_ACCEPTED, anchor, element(PAA, family + address), _bearer(_ACCEPTED, uplink)]
        return Exchange(Message(32, 0, request), Message(33, leg.context, response))

    def modify(self, session: Session, leg: Leg, new_controller: bool = False) -> Exchange:
        if session.roaming:
            downlink, uplink = _f_teid(S8U_SGW, leg.teid, leg.station, 1), b""
        else:
            downlink = _f_teid(S1U_ENODEB, leg.teid, leg.station)
            uplink = _f_teid(S1U_SGW, session.teid, session.gateway)
        request = [*([_EUTRAN, _sender(session, leg)] if new_controller else []), _bearer(downlink)]
        response = [_ACCEPTED, _bearer(_ACCEPTED, uplink)]
        return Exchange(Message(34, session.context, request), Message(35, leg.context, response))

    def delete(self, session: Session, leg: Leg) -> Exchange:
        request = Message(36, session.context, [_DEFAULT_BEARER])
        return Exchange(request, Message(37, leg.context, [_ACCEPTED]))

    def suspend(self, session: Session, leg: Leg) -> Exchange:
        return Exchange(Message(170, session.context, []), Message(171, leg.context, [_ACCEPTED]))

    def notify(self, session: Session, leg: Leg) -> Exchange:
        request = Message(176, leg.context, [_DEFAULT_BEARER])
        return Exchange(request, Message(177, session.context, [_ACCEPTED]))

    def locate(self, imsi: str, asker: Leg) -> Exchange:
        identity = element(IMSI, tbcd(imsi))
        request = [identity, _f_teid(S10_MME, asker.context, asker.controller), _EUTRAN]
        response = Message(131, asker.context, [_ACCEPTED, identity])
        return Exchange(Message(130, 0, request), response)
