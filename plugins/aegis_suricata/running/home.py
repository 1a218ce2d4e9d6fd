"""Which of an alert's two ends are in $HOME_NET."""

from collections.abc import Sequence
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

import numpy as np
import pandas as pd

from aegis_core.capture import Packets, to_words
from aegis_core.kernels import Record
from aegis_suricata.rules.rule import Header
from aegis_suricata.rules.variables import PRIVATE, home_test
from aegis_suricata.running.placing import Alert

_MOST_SUBSCRIBERS = 1 << 19
_PRIVATE = tuple(map(ip_network, PRIVATE))
_address = lru_cache(1 << 16)(ip_address)


class Home:
    """`listed` is the profile's `home_net`. Without one, private addresses stand in for the
    subscribers wherever a tunnel's direction does not show them."""

    def __init__(self, listed: Sequence[IPv4Network | IPv6Network] | None) -> None:
        self._listed = listed or ()
        self._assumed = _PRIVATE if listed is None else listed
        self._subscribers: set[int] = set()

    def learn(self, packets: Packets, rows: pd.DataFrame) -> None:
        """Only from where sure downlinks lead: a subscriber can forge any source."""
        sure = rows["signalled"].to_numpy() | (packets.gtp["pdu_type"] == 0)
        sent = np.flatnonzero(rows["downlink"].to_numpy() & sure)
        keys = pd.unique(packets.inner["target_high"][sent] ^ packets.inner["target_low"][sent])
        fresh = [key for key in keys.tolist() if key not in self._subscribers]
        self._subscribers.update(fresh[: _MOST_SUBSCRIBERS - len(self._subscribers)])

    def admits(self, header: Header, alert: Alert, step: Record, reverse: bool) -> bool:
        left, right = home_test(header.source), home_test(header.target)
        if not (left or right) or "src_ip" not in alert:
            return True
        source, target = alert["src_ip"], alert["dest_ip"]
        directed = step["inner"] and (step["uplink"] or step["downlink"])
        networks = self._listed if directed else self._assumed
        homes = [(self._is_home(source, networks), self._is_home(target, networks))]
        if directed:
            from_subscriber = bool(step["uplink"]) != reverse
            homes = [(homes[0][0] or from_subscriber, homes[0][1] or not from_subscriber)]
        elif step["inner"] and not any(homes[0]):  # either end may be the subscriber
            homes = [(True, False), (False, True)]

        ends = [((_address(source), one), (_address(target), other)) for one, other in homes]
        if header.arrow == "<>":
            ends += [pair[::-1] for pair in ends]
        elif header.arrow == "=>" and alert.get("direction") == "to_client":
            ends = [pair[::-1] for pair in ends]  # it names the client first, whoever sent this
        return any((not left or left(*a)) and (not right or right(*b)) for a, b in ends)

    def _is_home(self, text: str, networks: Sequence[IPv4Network | IPv6Network]) -> bool:
        high, low = to_words(text)
        return high ^ low in self._subscribers or any(_address(text) in n for n in networks)
