description: The GTP-AEGIS paper's ensemble on its 18 features, with real Suricata
model: she-cb
extractors: {gtp: {}, tunnel: {}}
experts:
  signatures: {use: suricata, rules: [aegis-gtp]}
  catboost: {use: catboost, reads: gtp, categorical: [teid, message_type]}
  ncre:
    use: ncre
    columns: [packet_length, payload_length, ttl, udp_length, payload_entropy, zero_bytes,
              inter_arrival_time, teid]
    zero_indicators: [teid]
gate: {use: idcg}
training: {most_rows: 60000}  # twice what the paper had
