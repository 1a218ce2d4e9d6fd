description: Suricata's signatures alone, outside the tunnels and inside them
extractors: {tunnel: {}}
experts:
  signatures: {use: suricata, rules: [aegis-gtp]}
