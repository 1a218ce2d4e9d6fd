"""The names that `ra` gives to columns and to their values."""

from aegis_core.capture.records import ICMP, ICMPV6

IDENTITY = ("SrcAddr", "Sport", "DstAddr", "Dport", "StartTime")
# 5G-NIDD's, in its order, without Seq and Offset: those are positions in a file.
MEASURES = (
    *("Dur", "RunTime", "Mean", "Sum", "Min", "Max", "Proto", "sTos", "dTos", "sDSb", "dDSb"),
    *("sTtl", "dTtl", "sHops", "dHops", "Cause", "TotPkts", "SrcPkts", "DstPkts", "TotBytes"),
    *("SrcBytes", "DstBytes", "sMeanPktSz", "dMeanPktSz", "Load", "SrcLoad", "DstLoad", "Loss"),
    *("SrcLoss", "DstLoss", "pLoss", "SrcGap", "DstGap", "Rate", "SrcRate", "DstRate", "State"),
    *("SrcWin", "DstWin", "sVid", "dVid", "SrcTCPBase", "DstTCPBase", "TcpRtt", "SynAck", "AckDat"),
)
# A VLAN names a place in one network, and a sequence number is drawn at random.
FEATURES = tuple(name for name in MEASURES if not name.endswith(("Vid", "TCPBase")))

_PROTOCOLS = {
    **{0: "ip", 1: "icmp", 2: "igmp", 4: "ipnip", 6: "tcp", 17: "udp", 41: "ipv6", 46: "rsvp"},
    **{47: "gre", 50: "esp", 58: "ipv6-icmp", 59: "ipv6-no", 88: "eigrp", 89: "ospf", 103: "pim"},
    **{108: "ipcomp", 112: "vrrp", 115: "l2tp", 124: "isis", 132: "sctp"},
}
PROTOCOLS = [_PROTOCOLS.get(number, str(number)) for number in range(256)]

_CODE_POINTS = {
    **{8 * level: f"cs{level}" for level in range(8)},
    **{8 * level + 2 * drop: f"af{level}{drop}" for level in (1, 2, 3, 4) for drop in (1, 2, 3)},
    46: "ef",
}
CODE_POINTS = [_CODE_POINTS.get(number, str(number)) for number in range(64)]

# By protocol and type: the states of its codes. The last stands for any higher code too.
ICMP_STATES = {
    ICMP: {
        0: "ECR",
        3: "URN URH URO URP URF URS URNU URHU URISO URNPRO URHPRO URNTOS URHTOS URFIL URPRE "
        "URCUT UR",
        **{4: "SRC", 5: "RED", 8: "ECO", 9: "RTA", 10: "RTS", 11: "TXD", 12: "PAR"},
        **{13: "TST", 14: "TSR", 15: "IRQ", 16: "IRR", 17: "MAS", 18: "MSR"},
    },
    ICMPV6: {
        **{1: "URNR URAD URBS URAR URP URSF URRR UNK", 2: "PTB", 3: "TXT TXR", 4: "PPH"},
        **{128: "ECO", 129: "ECO", 130: "MRQ", 131: "MRQ", 132: "MRQ", 133: "NRS", 134: "NRS"},
        **{135: "NNS", 136: "NNS", 137: "RED", 143: "MHR"},
    },
}
