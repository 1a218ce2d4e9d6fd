"""Where the builds of CICFlowMeter depart from the definitions. Each default is the definition."""

from dataclasses import dataclass, replace
from typing import Literal

from aegis_flows.tracking import ANY_FIN, RESPONDERS_FIN, SYN_AFTER_CLOSE

Name = Literal["correct", "improved", "v4", "2019", "2018", "2017"]
FLAGS = ("FIN", "SYN", "RST", "PSH", "ACK", "URG", "ECE", "CWR")  # from the lowest bit up


@dataclass(frozen=True)
class Dialect:
    ending: int = SYN_AFTER_CLOSE
    turns_answers: bool = True
    keeps_lone_packets: bool = True
    first_side: Literal["own", "forward", "backward"] = "own"  # where a first packet is booked
    first_flags_only: bool = False  # in the counts of all eight flags
    flag_columns: tuple[str, ...] = FLAGS  # what each of the columns FLAGS really counts
    first_packet_faults: bool = False  # its length twice, its PSH and URG alone, not its data
    padding: Literal["none", "captured", "always"] = "none"  # Ethernet's, counted as payload
    only_tcp_and_udp: bool = False  # any other has protocol and lengths 0
    udp_header: int = 8
    backward_window: Literal["first", "first open", "last"] = "first"
    no_window: int = 0
    infinite_rates: bool = False  # at a duration of 0
    floors_ratios: bool = False
    bulk: Literal["real", "floored", "backward", "zero"] = "real"
    subflows: Literal["runs", "gaps", "totals"] = "runs"  # what the totals are divided by
    last_active_period: bool = True


_IMPROVED = Dialect(
    padding="captured",
    backward_window="first open",
    infinite_rates=True,
    bulk="floored",
    subflows="gaps",
    last_active_period=False,
)
_V4 = replace(
    _IMPROVED,
    ending=RESPONDERS_FIN,
    turns_answers=False,
    keeps_lone_packets=False,
    first_side="forward",
    first_packet_faults=True,
    only_tcp_and_udp=True,
    backward_window="last",
    floors_ratios=True,
    bulk="backward",
)
_OLD = replace(
    _V4, ending=ANY_FIN, first_flags_only=True, no_window=-1, bulk="zero", subflows="totals"
)
_2018 = replace(_OLD, flag_columns=("RST", "PSH", "ECE", "SYN", "ACK", "FIN", "CWR", "URG"))

DIALECTS: dict[str, Dialect] = {
    "correct": Dialect(),
    "improved": _IMPROVED,
    "v4": _V4,
    "2019": replace(_OLD, first_side="backward"),
    "2018": _2018,
    # CICIDS2017 was taken from a mirror port, and its UDP packets have a TCP header's length.
    "2017": replace(_2018, padding="always", udp_header=20),
}
