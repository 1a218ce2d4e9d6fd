"""Put subscribers' packets into the tunnels that their sessions have at the time."""

import numpy as np

from simulator.dice import Array, Dice
from simulator.network import Session

IN_FLIGHT = 0.05
"""How many seconds after a switch or a release a packet may still take the old tunnel."""

_SESSION_SPAN = 1e6  # longer than any capture: one sorted key then holds session and time


class Tunnels:
    def __init__(self, sessions: list[Session]) -> None:
        legs = [(session, leg) for session in sessions for leg in session.legs]
        self._keys = np.array([session.index * _SESSION_SPAN + leg.start for session, leg in legs])
        self._starts = np.array([session.start for session in sessions])
        self._ends = np.array([session.end for session in sessions])
        # By leg, then by direction: downlink, uplink.
        self._receivers = np.array([(leg.station, session.gateway) for session, leg in legs])
        self._teids = np.array([(leg.teid, session.teid) for session, leg in legs])

    def wrap(self, packets: Array, dice: Dice) -> Array:
        """Fill in outer addresses and TEIDs. Return a mask without packets that had no session."""
        rows = np.flatnonzero(packets["session"] >= 0)
        session, uplink = packets["session"][rows], packets["uplink"][rows]
        time, start = packets["time"][rows], self._starts[session]
        sent = np.maximum(time - IN_FLIGHT * dice.random(len(rows)) ** 4, start)
        leg = np.searchsorted(self._keys, session * _SESSION_SPAN + sent, side="right") - 1
        packets["outer_source"][rows] = self._receivers[leg, 1 - uplink]
        packets["outer_target"][rows] = self._receivers[leg, uplink]
        packets["teid"][rows] = self._teids[leg, uplink]
        carried = np.ones(len(packets), bool)
        carried[rows] = (time >= start) & (sent < self._ends[session])
        return carried
