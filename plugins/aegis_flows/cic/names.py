"""The three spellings of CICFlowMeter's columns, in its order. Ours is the first: today's."""

IDENTITY = ("Flow ID", "Src IP", "Src Port", "Dst IP", "Dst Port", "Timestamp")

# Today's | that of 2018 | that of CICIDS2017. A blank is as today's. The * takes each word
# after the colon.
_LINES = """
Flow ID
Src IP                      |                       | Source IP
Src Port                    |                       | Source Port
Dst IP                      |                       | Destination IP
Dst Port                    |                       | Destination Port
Protocol
Timestamp
Flow Duration
Total Fwd Packet            | Tot Fwd Pkts          | Total Fwd Packets
Total Bwd packets           | Tot Bwd Pkts          | Total Backward Packets
Total Length of * Packet    | TotLen * Pkts         | Total Length of * Packets  : Fwd Bwd
Fwd Packet Length *         | Fwd Pkt Len *                                      : Max Min Mean Std
Bwd Packet Length *         | Bwd Pkt Len *                                      : Max Min Mean Std
Flow Bytes/s                | Flow Byts/s
Flow Packets/s              | Flow Pkts/s
Flow IAT *                                                                       : Mean Std Max Min
Fwd IAT Total               | Fwd IAT Tot
Fwd IAT *                                                                        : Mean Std Max Min
Bwd IAT Total               | Bwd IAT Tot
Bwd IAT *                                                                        : Mean Std Max Min
* PSH Flags                                                                      : Fwd Bwd
* URG Flags                                                                      : Fwd Bwd
* Header Length             | * Header Len                                       : Fwd Bwd
* Packets/s                 | * Pkts/s                                           : Fwd Bwd
Packet Length *             | Pkt Len *             | * Packet Length            : Min Max
Packet Length *             | Pkt Len *                                          : Mean Std
Packet Length Variance      | Pkt Len Var
* Flag Count                | * Flag Cnt                              : FIN SYN RST PSH ACK URG
CWR Flag Count              | CWE Flag Count        | CWE Flag Count
ECE Flag Count              | ECE Flag Cnt
Down/Up Ratio
Average Packet Size         | Pkt Size Avg
* Segment Size Avg          | * Seg Size Avg        | Avg * Segment Size         : Fwd Bwd
Fwd Bytes/Bulk Avg          | Fwd Byts/b Avg        | Fwd Avg Bytes/Bulk
Fwd Packet/Bulk Avg         | Fwd Pkts/b Avg        | Fwd Avg Packets/Bulk
Fwd Bulk Rate Avg           | Fwd Blk Rate Avg      | Fwd Avg Bulk Rate
Bwd Bytes/Bulk Avg          | Bwd Byts/b Avg        | Bwd Avg Bytes/Bulk
Bwd Packet/Bulk Avg         | Bwd Pkts/b Avg        | Bwd Avg Packets/Bulk
Bwd Bulk Rate Avg           | Bwd Blk Rate Avg      | Bwd Avg Bulk Rate
Subflow Fwd Packets         | Subflow Fwd Pkts
Subflow Fwd Bytes           | Subflow Fwd Byts
Subflow Bwd Packets         | Subflow Bwd Pkts
Subflow Bwd Bytes           | Subflow Bwd Byts
FWD Init Win Bytes          | Init Fwd Win Byts     | Init_Win_bytes_forward
Bwd Init Win Bytes          | Init Bwd Win Byts     | Init_Win_bytes_backward
Fwd Act Data Pkts           |                       | act_data_pkt_fwd
Fwd Seg Size Min            |                       | min_seg_size_forward
Active *                                                                         : Mean Std Max Min
Idle *                                                                           : Mean Std Max Min
"""


def _spellings(line: str) -> list[list[str]]:
    names, _, words = line.partition(":")
    ours, *others = (name.strip() for name in [*names.split("|"), "", ""][:3])
    spelt = [ours, *(name or ours for name in others)]
    return [[name.replace("*", word) for name in spelt] for word in words.split() or [""]]


COLUMNS, OF_2018, OF_2017 = zip(
    *(each for line in _LINES.strip().splitlines() for each in _spellings(line)), strict=True
)
FEATURES = tuple(name for name in COLUMNS if name not in IDENTITY)
