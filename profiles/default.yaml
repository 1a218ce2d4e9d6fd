description: Tunnel checks, behaviour models and Suricata
extends: native
experts:
  signatures: {use: suricata, rules: [aegis-gtp], optional: true}
