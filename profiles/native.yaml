description: Tunnel checks and behaviour models, without Suricata
model: default
extractors: {tunnel: {}, fragments: {}, behaviour: {}}
experts:
  fragments: {use: fragment_checks}
  protocol: {use: protocol_checks}
  tunnels: {use: tunnel_checks}
  signalling: {use: signalling_checks}
  catboost: {use: catboost, reads: behaviour, iterations: 400, learning_rate: 0.3}
  ncre: {use: ncre, reads: behaviour, logarithmic: true}
  novelty: {use: novelty, reads: behaviour, leeway: 30}
gate:
  use: priority
  seconded: {catboost: ncre}
  sure: 0.8
  yields: {spoofing: flood}  # a flood with forged sources is one attack
training:
  ignore: [fragmented, gtp_in_gtp, invalid_teid, malformed, signalling_abuse, spoofing]
  draw: [30, 2000]
  examples: 3000
labels:
  flood:
    reason: far more traffic than any exchange explains
    severity: high
    fight: FGT1498
    fewest: 60
    crowd: 3
  scan:
    reason: probes of many ports or hosts that carry no real exchange
    fight: FGT1046
    fewest: 12
  slow_dos:
    reason: many connections held open while almost no data moves
    severity: high
    fight: FGT1499
    fewest: 40
    crowd: 3
