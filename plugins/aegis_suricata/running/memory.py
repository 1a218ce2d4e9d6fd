"""Keep one capture from showing in the next, though one Suricata reads both.

Suricata keeps datasets from capture to capture, and some thresholds: all of them in version 8. It
also keeps its clock for a moment, and by that would time out the flows and thresholds of a capture
that is older. So the next capture is shown to it as if it came later. Where that will not do,
Suricata starts afresh.
"""

import re
from collections.abc import Sequence

from aegis_suricata.rules.rule import Rule
from aegis_suricata.running.views import LAST_TIME

_SECOND = 10**6
_STEP = 65536 * _SECOND  # Suricata's flow_id holds the seconds below this
_YEAR = 365 * 86400 * _SECOND
_THRESHOLD = re.compile(r"(?:threshold|detection_filter)\s*:([^;]*)")
_LEARNS = re.compile(r'dataset\s*:[\s",]*(?:un)?set')
_READS_THE_DATE = re.compile(r"tls[._]cert_(?:expired|valid)")


class Memory:
    def __init__(self, rules: Sequence[Rule], version: str) -> None:
        bodies = "\n".join(rule.body for rule in rules).lower()
        kept = "by_rule" if version.startswith("7.") else "by_"
        thresholds = ",".join(each for each in _THRESHOLD.findall(bodies) if kept in each)
        self._window = max(map(int, re.findall(r"seconds\s+(\d+)", thresholds)), default=None)
        self._learns = bool(_LEARNS.search(bodies))
        self._reads_the_date = bool(_READS_THE_DATE.search(bodies))

    def shift(self, latest: int, start: int) -> int | None:
        """Microseconds to add to a capture's times, after one that ended at `latest`.

        None if Suricata must start afresh.
        """
        clear = latest if self._window is None else latest + self._window * _SECOND + _STEP
        shift = max(0, -((start - clear) // _STEP)) * _STEP
        if self._learns or (shift and self._reads_the_date):
            return None
        # A capture that starts in 1970 may leap to the present, once its clock is set.
        return shift if shift < 30 * _YEAR and start + shift < LAST_TIME - _YEAR else None
