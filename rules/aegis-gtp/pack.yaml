name: aegis-gtp
version: 1
description: Faults and floods in GTP-U

# Traffic that each rule must and must not match, by sid: `aegis rules test aegis-gtp`.
examples:
  9900001:
    match:
      G-PDU on TEID 0: {udp: 30ff 0004 00000000 00000000}
      from another port: {udp: 30ff 0004 00000000 00000000, ports: [40000, 2152]}
    quiet:
      G-PDU on TEID 1: {udp: 30ff 0004 00000001 00000000}
      Echo Request: {udp: 3201 0004 00000000 0001 0000}
      DNS answer to port 2152: {udp: 30ff 8180 00000000 00000000, ports: [53, 2152]}

  9900002:
    match:
      version 2: {udp: 48ff 0004 00000001 00000000}
      GTP prime: {udp: 20ff 0004 00000001 00000000}
    quiet:
      version 1 with every flag: {udp: 37ff 0004 00000001 0001 0000}
      a stranger's protocol: {udp: 48ff 0004 00000001 00000000, ports: [40000, 2152]}

  9900003:
    match:
      type 0: {udp: 3000 0000 00000001}
      type 252: {udp: 30fc 0000 00000001}
    quiet:
      Echo Request: {udp: 3201 0004 00000000 0001 0000}
      Echo Response: {udp: 3202 0006 00000000 0001 0000 0e00}
      Error Indication: {udp: 321a 0010 00000000 0001 0000 1000000001 850004c0000202}
      Supported Extension Headers: {udp: 321f 0007 00000000 0001 0000 8d0185}
      Tunnel Status: {udp: 30fd 0000 00000001}
      End Marker: {udp: 30fe 0000 00000001}

  9900004:
    match:
      length 0: {udp: 34ff 0008 00000001 000000 85 00100900}
      with a sequence number: {udp: 36ff 0008 00000001 000100 85 00100900}
    quiet:
      PDU session container: {udp: 34ff 0008 00000001 000000 85 01100900}
      no extension follows: {udp: 34ff 0008 00000001 000000 00 00000000}
      the E flag is clear: {udp: 32ff 0008 00000001 000100 85 00000000}

  9900005:
    match:
      eight bytes: {udp: 30ff 0004 00000001 00000000, fragment: 8}
    quiet:
      an ordinary first fragment: {udp: 30ff 05dc 00000001, fragment: 1480}
      a small whole packet: {udp: 30fe 0000 00000001}

  9900006:
    match:
      300 in three seconds: {udp: 3201 0004 00000000 0001 0000, repeat: 300, seconds: 3}
    quiet:
      one a second: {udp: 3201 0004 00000000 0001 0000, repeat: 300, seconds: 300}
      as many G-PDUs: {udp: 30ff 0000 00000001, repeat: 300, seconds: 3}

  9900007:
    match:
      2500 in half a second: {tcp: S, tunnelled: yes, repeat: 2500, seconds: 0.5}
    quiet:
      2500 in five seconds: {tcp: S, tunnelled: yes, repeat: 2500, seconds: 5}
      as many ACKs: {tcp: A, tunnelled: yes, repeat: 2500, seconds: 0.5}

  9900008:
    match:
      a plain G-PDU: {udp: 30ff 0004 00000001 45000000, tunnelled: yes}
      with an extension: {udp: 34ff 000c 00000001 000000 85 01100900 45000000, tunnelled: yes}
    quiet:
      outside any tunnel: {udp: 30ff 0004 00000001 45000000}
      longer than its length: {udp: 30ff 0004 00000001 45000000 00, tunnelled: yes}
      shorter than its length: {udp: 30ff 0005 00000001 45000000, tunnelled: yes}
      DNS answer: {udp: 30ff 8180 00010001 00000000, ports: [53, 2152], tunnelled: yes}
