"""The signalling of ordinary sessions: set-up, idle and resume, handover, release, heartbeats."""

import math
from dataclasses import replace

import numpy as np

from simulator.control import gtpu
from simulator.control.signaller import Signaller
from simulator.dice import Array
from simulator.network import Leg, Session
from simulator.tunnels import IN_FLIGHT

_LEAD = 0.1  # each step of a set-up precedes the next, and the first packet, by this much


class Lifecycle:
    def __init__(self, signaller: Signaller, seconds: float) -> None:
        self.signaller, self.seconds = signaller, seconds
        self.network, self.dialect = signaller.network, signaller.dialect
        self.dice = self.network.dice
        self._inactivity = self.dice.pick((5.0, 10.0, 20.0, 60.0, math.inf))
        self._moves_per_second = self.dice.scale(1 / 2000, 1 / 40)
        self._echo_interval = self.dice.pick((5, 10, 30, 60, 60))

    def run(self, packets: Array) -> None:
        """Signal every session. Its packets decide when it idles."""
        rows = np.flatnonzero((packets["session"] >= 0) & (packets["time"] >= 0))
        rows = rows[np.lexsort((packets["time"][rows], packets["session"][rows]))]
        times, uplink = packets["time"][rows], packets["uplink"][rows]
        sessions = self.network.sessions
        bounds = np.searchsorted(packets["session"][rows], np.arange(len(sessions) + 1))
        for session, low, high in zip(sessions, bounds, bounds[1:], strict=False):
            self.set_up(session)
            if not session.pinned:
                self._live(session, times[low:high], uplink[low:high])
            self.release(session)
        self.heartbeats(0, self.seconds)

    def set_up(self, session: Session) -> None:
        if session.start < 0:
            return
        leg, ask = session.legs[0], self.signaller.ask_gateway
        create = self.dialect.create(session, leg)
        if self.dice.chance(0.02):
            refused = self.dialect.refuse(create.request, "no_resources")
            ask(session.start - 4 * _LEAD, leg.controller, session, refused)
        ask(session.start - 2 * _LEAD, leg.controller, session, create)
        if not self.dialect.creates_downlink(session):
            ask(session.start - _LEAD, leg.controller, session, self.dialect.modify(session, leg))

    def release(self, session: Session) -> None:
        leg = session.legs[-1]
        if session.deleted and session.end < math.inf:
            delete = self.dialect.delete(session, leg)
            self.signaller.ask_gateway(session.end, leg.controller, session, delete)

    def heartbeats(self, start: float, end: float) -> None:
        network, signaller = self.network, self.signaller
        partners = network.partners if network.roaming_share else []
        controllers = [*network.controllers, *network.restarts]
        for gateway, control in network.control_address.items():
            for station in network.stations + partners:
                for time in self._beats(station + gateway, 60, start, end):
                    signaller.user_plane_echo(time, station, gateway)
            for node in controllers + (partners if network.core != "5g" else []):
                times = self._beats(node + gateway, self._echo_interval, start, end)
                if node in network.restarts:
                    times += [0.1, network.restarts[node]]
                for time in times:
                    echo = self.dialect.echo(signaller.boot(node, time), signaller.boot(control, 0))
                    signaller.exchange(time, node, control, echo)
                    # In GTPv1 only a response tells of a restart, so both ends ask.
                    echo = self.dialect.echo(signaller.boot(control, 0), signaller.boot(node, time))
                    signaller.exchange(time + 0.02, control, node, echo)

    @staticmethod
    def _beats(path: int, interval: float, start: float, end: float) -> list[float]:
        phase = path * 0.618034 % 1 * interval
        return [
            float(time) for time in np.arange(start + (phase - start) % interval, end, interval)
        ]

    def _live(self, session: Session, times: Array, uplink: Array) -> None:
        """Alternate between active spells, in which the subscriber may move, and idleness."""
        # Sessions older than the capture must not all fall idle at the same instant.
        active_since = max(session.start, -self.dice.random() * min(self._inactivity, 60))
        end = min(session.end, self.seconds)
        can_idle = not session.roaming and self.network.core != "3g"
        within = (times >= active_since) & (times < end + IN_FLIGHT)
        marks, uplink = np.concatenate(([active_since], times[within], [end])), uplink[within]
        for gap in np.flatnonzero(np.diff(marks) > self._inactivity + 1) if can_idle else ():
            idle_since = marks[gap] + self._inactivity
            self._move(session, active_since, idle_since)
            leg = session.legs[-1]
            suspend = self.dialect.suspend(session, leg)
            self.signaller.ask_gateway(idle_since, leg.controller, session, suspend)
            active_since = marks[gap + 1]
            if gap < len(uplink):
                self._resume(session, active_since, paged=not uplink[gap])
                self.network.teids(leg.station).give_back(leg.teid, active_since)
        self._move(session, active_since, end)

    def _resume(self, session: Session, time: float, paged: bool) -> None:
        old = session.legs[-1]
        if paged:
            gateway = self.network.control_address[session.gateway]
            notify = self.dialect.notify(session, old)
            self.signaller.exchange(time - 3 * _LEAD, gateway, old.controller, notify)
        station = self.dice.pick(self.network.stations) if self.dice.chance(0.2) else old.station
        self._switch(session, self._next_leg(old, time - _LEAD, station))

    def _move(self, session: Session, start: float, end: float) -> None:
        time = start
        while (time := time + 1 + self.dice.exponential(1 / self._moves_per_second)) < end - 1:
            self._hand_over(session, time)

    def _hand_over(self, session: Session, time: float) -> None:
        network, signaller, old = self.network, self.signaller, session.legs[-1]
        stations = network.partners if session.roaming else network.stations
        station = self.dice.pick([other for other in stations if other != old.station])
        controller = old.controller
        if controller in network.partners:
            controller = station
        elif network.core != "5g" and controller in network.controllers and self.dice.chance(0.2):
            controller = self.dice.pick(network.controllers)
        if controller == old.controller:
            new = self._next_leg(old, time, station)
        else:
            new = network.leg(time, station, controller)
            if not session.roaming:  # a visited network's context transfers are out of sight
                transfer = self.dialect.locate(session.imsi, new)
                signaller.exchange(time - _LEAD, controller, old.controller, transfer)
        self._switch(session, new)
        if network.core != "3g":
            marker = gtpu.message(gtpu.END_MARKER, old.teid)
            for repeat in range(self.dice.pick((1, 1, 1, 2, 3))):
                sent = time + signaller.latency * (2 + repeat)
                signaller.datagram(sent, session.gateway, old.station, marker)
        if self.dice.chance(0.08):
            error = gtpu.error_indication(old.teid, old.station)
            signaller.datagram(time + IN_FLIGHT, old.station, session.gateway, error)
        network.teids(old.station).give_back(old.teid, time)

    def _next_leg(self, old: Leg, time: float, station: int) -> Leg:
        return replace(
            old, start=time, station=station, teid=self.network.teids(station).take(time)
        )

    def _switch(self, session: Session, leg: Leg) -> None:
        modify = self.dialect.modify(session, leg, leg.controller != session.legs[-1].controller)
        self.signaller.ask_gateway(leg.start, leg.controller, session, modify)
        session.legs.append(leg)
