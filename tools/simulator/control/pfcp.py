"""PFCP between an SMF and a UPF (TS 29.244)."""

import struct
from typing import ClassVar

from simulator.addresses import is_ipv6, packed
from simulator.control.dialect import Dialect, Exchange, Message, Refusal, dotted_name, tbcd
from simulator.network import Leg, Network, Session

CREATE_PDR, PDI, CREATE_FAR, FORWARDING, CREATED_PDR = 1, 2, 3, 4, 8
UPDATE_FAR, UPDATE_FORWARDING, CAUSE, SOURCE_INTERFACE, F_TEID = 10, 11, 19, 20, 21
NETWORK_INSTANCE, PRECEDENCE, REPORT_TYPE, DESTINATION_INTERFACE = 22, 29, 39, 42
APPLY_ACTION, PDR_ID, F_SEID, NODE_ID, DOWNLINK_DATA_REPORT = 44, 56, 57, 60, 83
HEADER_CREATION, UE_ADDRESS, HEADER_REMOVAL, RECOVERY_TIME, FAR_ID = 84, 93, 95, 96, 108
PDN_TYPE, USER_ID = 113, 141
UPLINK, DOWNLINK = 1, 2  # the ids of both the PDRs and the FARs
ACCESS, CORE = b"\0", b"\x01"
FORWARD, BUFFER = b"\x02", b"\x0c"


def element(kind: int, *values: bytes) -> bytes:
    value = b"".join(values)
    return struct.pack("!HH", kind, len(value)) + value


def _node(address: int) -> bytes:
    return element(NODE_ID, b"\0", packed(address))


def _f_seid(seid: int, address: int) -> bytes:
    return element(F_SEID, struct.pack("!BQI", 2, seid, address))


def _pdr_id(rule: int) -> bytes:
    return element(PDR_ID, rule.to_bytes(2))


def _pdr(rule: int, source: bytes, *matches: bytes) -> bytes:
    return element(
        CREATE_PDR,
        _pdr_id(rule),
        element(PRECEDENCE, (255).to_bytes(4)),
        element(PDI, element(SOURCE_INTERFACE, source), *matches),
        element(HEADER_REMOVAL, b"\0") if source == ACCESS else b"",
        element(FAR_ID, rule.to_bytes(4)),
    )


def _far(kind: int, rule: int, action: bytes, parameters: bytes = b"") -> bytes:
    return element(
        kind, element(FAR_ID, rule.to_bytes(4)), element(APPLY_ACTION, action), parameters
    )


_ACCEPTED = element(CAUSE, b"\x01")


class Pfcp(Dialect):
    port = 8805
    causes: ClassVar[dict[Refusal, int]] = {
        "no_context": 65,
        "no_user": 64,
        "no_resources": 75,
        "malformed": 66,
    }
    type_size = 2
    mandatory = (NODE_ID, F_SEID, CREATE_PDR, CREATE_FAR)

    def __init__(self, network: Network) -> None:
        super().__init__(network)
        self._upf_chooses_teid = network.dice.chance(0.6)
        self._names_user = network.dice.chance(0.6)

    def encode(self, message: Message, sequence: int) -> bytes:
        seid = b"" if message.context is None else message.context.to_bytes(8)
        body = seid + ((sequence & 0xFFFFFF) << 8).to_bytes(4) + b"".join(message.elements)
        return struct.pack("!BBH", 0x21 if seid else 0x20, message.kind, len(body)) + body

    def cause(self, value: int) -> bytes:
        return element(CAUSE, bytes([value]))

    def refuse(self, request: Message, reason: Refusal) -> Exchange:
        exchange = super().refuse(request, reason)
        if request.kind == 50:
            upf = self.network.control_address[self.network.gateways[0]]
            exchange.response.elements.insert(0, _node(upf))
        return exchange

    def echo(self, asker_boot: int, answerer_boot: int) -> Exchange:
        ask, answer = (element(RECOVERY_TIME, n.to_bytes(4)) for n in (asker_boot, answerer_boot))
        return Exchange(Message(1, None, [ask]), Message(2, None, [answer]))

    def create(self, session: Session, leg: Leg) -> Exchange:
        ipv6, address = is_ipv6(session.address), packed(session.address)
        source, target = (element(UE_ADDRESS, bytes([2 - ipv6 | sd]), address) for sd in (0, 4))
        name = element(NETWORK_INSTANCE, dotted_name(session.apn))
        tunnel = element(F_TEID, struct.pack("!BII", 1, session.teid, session.gateway))
        asked = element(F_TEID, b"\x05") if self._upf_chooses_teid else tunnel
        to_core = element(FORWARDING, element(DESTINATION_INTERFACE, CORE), name)
        request = [
            _node(leg.controller),
            _f_seid(leg.context, leg.controller),
            _pdr(UPLINK, ACCESS, asked, name, source),
            _pdr(DOWNLINK, CORE, name, target),
            _far(CREATE_FAR, UPLINK, FORWARD, to_core),
            _far(CREATE_FAR, DOWNLINK, BUFFER),
            element(PDN_TYPE, bytes([1 + ipv6])),
        ]
        if self._names_user:
            request.append(element(USER_ID, b"\x01\x08", tbcd(session.imsi)))
        upf = self.network.control_address[session.gateway]
        response = [_node(upf), _ACCEPTED, _f_seid(session.context, upf)]
        if self._upf_chooses_teid:
            response.append(element(CREATED_PDR, _pdr_id(UPLINK), tunnel))
        return Exchange(Message(50, 0, request), Message(51, leg.context, response))

    def modify(self, session: Session, leg: Leg, new_controller: bool = False) -> Exchange:
        header = element(HEADER_CREATION, struct.pack("!HII", 0x100, leg.teid, leg.station))
        forwarding = element(UPDATE_FORWARDING, element(DESTINATION_INTERFACE, ACCESS), header)
        sender = [_f_seid(leg.context, leg.controller)] if new_controller else []
        return _ask(52, session, leg, *sender, _far(UPDATE_FAR, DOWNLINK, FORWARD, forwarding))

    def delete(self, session: Session, leg: Leg) -> Exchange:
        return _ask(54, session, leg)

    def suspend(self, session: Session, leg: Leg) -> Exchange:
        return _ask(52, session, leg, _far(UPDATE_FAR, DOWNLINK, BUFFER))

    def notify(self, session: Session, leg: Leg) -> Exchange:
        report = [element(REPORT_TYPE, b"\x01"), element(DOWNLINK_DATA_REPORT, _pdr_id(DOWNLINK))]
        return Exchange(Message(56, leg.context, report), Message(57, session.context, [_ACCEPTED]))


def _ask(kind: int, session: Session, leg: Leg, *elements: bytes) -> Exchange:
    request = Message(kind, session.context, list(elements))
    return Exchange(request, Message(kind + 1, leg.context, [_ACCEPTED]))
