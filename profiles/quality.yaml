# `aegis quality` starts from these settings, whichever profile is named.
description: The data-quality indicators and the default repair, before CatBoost
extends: catboost
repair: {}
quality:
  watch: {findings: [drift]}
  indicators:
    integrity: {}
    accuracy: {}
    consistency:
      known_rules:  # each applies to a table that has its columns; A|B are two spellings
        # Argus
        packets add up: TotPkts = SrcPkts + DstPkts
        bytes add up: TotBytes = SrcBytes + DstBytes
        losses add up: Loss = SrcLoss + DstLoss
        loads add up: Load = SrcLoad + DstLoad
        handshake adds up: TcpRtt = SynAck + AckDat
        record durations in order: Min <= Mean <= Max <= Sum
        loss is a percentage: 0 <= pLoss <= 100
        # CICFlowMeter
        rates add up: >-
          Flow Packets/s|Flow Pkts/s = Fwd Packets/s|Fwd Pkts/s + Bwd Packets/s|Bwd Pkts/s
        packet lengths in order: >-
          Min Packet Length|Packet Length Min|Pkt Len Min <= Packet Length Mean|Pkt Len Mean
          <= Max Packet Length|Packet Length Max|Pkt Len Max
        forward lengths in order: >-
          Fwd Packet Length Min|Fwd Pkt Len Min <= Fwd Packet Length Mean|Fwd Pkt Len Mean
          <= Fwd Packet Length Max|Fwd Pkt Len Max
          <= Total Length of Fwd Packets|Total Length of Fwd Packet|TotLen Fwd Pkts
        backward lengths in order: >-
          Bwd Packet Length Min|Bwd Pkt Len Min <= Bwd Packet Length Mean|Bwd Pkt Len Mean
          <= Bwd Packet Length Max|Bwd Pkt Len Max
        gaps in order: Flow IAT Min <= Flow IAT Mean <= Flow IAT Max
        forward gaps in order: Fwd IAT Min <= Fwd IAT Mean <= Fwd IAT Max
        backward gaps in order: Bwd IAT Min <= Bwd IAT Mean <= Bwd IAT Max
        active times in order: Active Min <= Active Mean <= Active Max
        idle times in order: Idle Min <= Idle Mean <= Idle Max
        forward time within the flow: Fwd IAT Total|Fwd IAT Tot <= Flow Duration
        backward time within the flow: Bwd IAT Total|Bwd IAT Tot <= Flow Duration
        # Both
        no negative times: >-
          Dur|Duration|Flow Duration|RunTime|TcpRtt|SynAck|AckDat|Flow IAT *|Fwd IAT *|Bwd IAT *
          |Active M*|Idle M* >= 0
        no negative counts: >-
          Tot* Pkts|Tot* Packet*|Tot*Bytes|SrcPkts|DstPkts|SrcBytes|DstBytes|Flow Bytes/s|Flow Byts/s
          |Flow Packets/s|Flow Pkts/s|Fwd Header Len*|Bwd Header Len*|min_seg_size_forward
          |Fwd Seg Size Min >= 0
    diversity: {}
    balance: {}
    timeliness: {}
    transmission: {}
    independence: {}
    redundancy: {}
    drift: {}
    label_noise: {}
