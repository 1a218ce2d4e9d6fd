"""GTPv1-C between an SGSN and a GGSN (TS 29.060)."""

import struct
from typing import ClassVar

from simulator.addresses import is_ipv6, packed
from simulator.control import gtpu
from simulator.control.dialect import Dialect, Exchange, Message, Refusal, dotted_name, plmn, tbcd
from simulator.network import Leg, Session

IMSI, ROUTING_AREA, REORDERING, RECOVERY, SELECTION_MODE = 2, 3, 8, 14, 15
DATA_TEID, CONTROL_TEID, TEARDOWN, NSAPI, CHARGING_ID = 16, 17, 19, 20, 127
END_USER_ADDRESS, APN, GSN_ADDRESS, MSISDN, QOS, RAT_TYPE = 128, 131, 133, 134, 135, 151


def element(kind: int, value: bytes) -> bytes:
    """Types below 128 have a fixed size, and so no length field."""
    return (bytes([kind]) if kind < 128 else struct.pack("!BH", kind, len(value))) + value


def _teids(data: int, control: int) -> list[bytes]:
    return [element(DATA_TEID, data.to_bytes(4)), element(CONTROL_TEID, control.to_bytes(4))]


def _addresses(control: int, data: int) -> list[bytes]:
    return [element(GSN_ADDRESS, packed(address)) for address in (control, data)]


_ACCEPTED = element(1, bytes([128]))
_NSAPI = element(NSAPI, b"\x05")
_QOS = element(QOS, bytes.fromhex("0223921f9396fefe742bffff"))


class Gtpv1(Dialect):
    port = 2123
    causes: ClassVar[dict[Refusal, int]] = {
        "no_context": 192,
        "no_user": 194,
        "no_resources": 199,
        "malformed": 202,
    }
    type_size = 1
    mandatory = (DATA_TEID, NSAPI, GSN_ADDRESS, QOS)

    def encode(self, message: Message, sequence: int) -> bytes:
        body = b"".join(message.elements)
        return gtpu.message(message.kind, message.context or 0, body, sequence)

    def cause(self, value: int) -> bytes:
        return element(1, bytes([value]))

    def echo(self, asker_boot: int, answerer_boot: int) -> Exchange:
        recovery = element(RECOVERY, bytes([answerer_boot & 0xFF]))
        return Exchange(Message(1, None, []), Message(2, None, [recovery]))

    def creates_downlink(self, session: Session) -> bool:
        return True

    def create(self, session: Session, leg: Leg) -> Exchange:
        family = b"\xf1\x57" if is_ipv6(session.address) else b"\xf1\x21"
        request = [
            element(IMSI, tbcd(session.imsi)),
            element(SELECTION_MODE, b"\xfc"),
            *_teids(leg.teid, leg.context),
            _NSAPI,
            element(END_USER_ADDRESS, family),
            element(APN, dotted_name(session.apn)),
            *_addresses(leg.controller, leg.station),
            element(MSISDN, b"\x91" + tbcd("44" + session.imsi[5:])),
            _QOS,
            element(RAT_TYPE, b"\x01"),
        ]
        address = element(END_USER_ADDRESS, family + packed(session.address))
        response = [_ACCEPTED, element(REORDERING, b"\xfe"), *self._gateway(session, [address])]
        return Exchange(Message(16, 0, request), Message(17, leg.context, response))

    def modify(self, session: Session, leg: Leg, new_controller: bool = False) -> Exchange:
        addresses = _addresses(leg.controller, leg.station)
        request = [*_teids(leg.teid, leg.context), _NSAPI, *addresses, _QOS]
        response = [_ACCEPTED, *self._gateway(session, [])]
        return Exchange(Message(18, session.context, request), Message(19, leg.context, response))

    def delete(self, session: Session, leg: Leg) -> Exchange:
        request = Message(20, session.context, [element(TEARDOWN, b"\xff"), _NSAPI])
        return Exchange(request, Message(21, leg.context, [_ACCEPTED]))

    def locate(self, imsi: str, asker: Leg) -> Exchange:
        identity = element(IMSI, tbcd(imsi))
        request = [
            identity,
            element(ROUTING_AREA, plmn(imsi) + b"\x01\x2c\x01"),
            element(CONTROL_TEID, asker.context.to_bytes(4)),
            element(GSN_ADDRESS, packed(asker.controller)),
        ]
        return Exchange(Message(50, 0, request), Message(51, asker.context, [_ACCEPTED, identity]))

    def _gateway(self, session: Session, between: list[bytes]) -> list[bytes]:
        return [
            *_teids(session.teid, session.context),
            element(CHARGING_ID, (session.index + 1).to_bytes(4)),
            *between,
            *_addresses(self.network.control_address[session.gateway], session.gateway),
            _QOS,
        ]
