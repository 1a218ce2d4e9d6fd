"""Abuse of the control plane with well-formed messages."""

import math
from dataclasses import replace

from simulator.attacks.plot import Plot
from simulator.control import gtpu
from simulator.control.dialect import Exchange, Refusal
from simulator.network import Session
from simulator.wire.tables import GTPU_PORT


def invented_session(plot: Plot, sender: int, gateway: int, imsi: str | None = None) -> Session:
    """Make up a session that the sender asks for, and that never carries traffic."""
    network = plot.network
    genuine = sender in network.controllers
    station = plot.dice.pick(network.stations) if genuine else sender
    return Session(
        index=len(network.sessions),
        imsi=imsi or network.new_imsi(),
        address=network.unused_address(ipv6=False),
        start=plot.start,
        end=math.inf,
        gateway=gateway,
        teid=network.teids(gateway).take(),
        context=network.teids(gateway, control=True).take(),
        apn="internet",
        roaming=not genuine,
        legs=[network.leg(plot.start, station, sender)],
    )


class _Requests:
    """Sends an attacker's requests. The victim accepts some, refuses some, or says nothing."""

    def __init__(self, plot: Plot, reason: Refusal, accepted: float | None = None) -> None:
        self._plot, self._reason = plot, reason
        self._answered = plot.choose("answered", 1.0, 1.0, 0.0, plot.dice.random())
        self._accepted = plot.choose("accepted", 0.0, 1.0) if accepted is None else accepted
        self._targets: set[int] = set()

    def send(self, time: float, target: int, exchange: Exchange | None) -> bool:
        """Return whether the request was accepted."""
        plot = self._plot
        assert exchange is not None
        assert plot.source is not None
        self._targets.add(target)
        plot.target = target if len(self._targets) == 1 else None
        answered, accepted = plot.dice.chance(self._answered), plot.dice.chance(self._accepted)
        if not accepted:
            exchange = plot.signaller.dialect.refuse(exchange.request, self._reason)
        plot.signaller.exchange(time, plot.source, target, exchange, plot.index, answered)
        return answered and accepted

    def to_gateway(self, time: float, session: Session, exchange: Exchange) -> bool:
        return self.send(time, self._plot.network.control_address[session.gateway], exchange)


def _victims(plot: Plot) -> list[tuple[float, Session]]:
    """Time a request against each of some live sessions."""
    return [(time, plot.subscriber(signalled=True)) for time in plot.times((0.1, 50), (3, 25))]


def setup_flood(plot: Plot) -> None:
    dice, network = plot.dice, plot.network
    sender, gateway = plot.sender(dice.pick(network.controllers)), dice.pick(network.gateways)
    requests = _Requests(plot, "no_resources", plot.choose("accepted", 0.0, 1.0, dice.random()))
    imsi = network.new_imsi() if plot.choose("imsis", "one", "many", "many") == "one" else None
    for time in plot.times((30, 5000), (300, 4000)):
        session = invented_session(plot, sender, gateway, imsi)
        requests.to_gateway(time, session, plot.signaller.dialect.create(session, session.legs[0]))


def echo_flood(plot: Plot) -> None:
    dice, network, signaller = plot.dice, plot.network, plot.signaller
    gateway, times = dice.pick(network.gateways), plot.times((20, 10_000), (200, 8000))
    if plot.choose("plane", "user", "control" if signaller.visible else "user") == "user":
        sender, answered = plot.sender(dice.pick(network.stations)), plot.choose("answered", 0, 1)
        plot.target = gateway
        for time in times:
            signaller.user_plane_echo(time, sender, gateway, plot.index, bool(answered))
        return
    sender, target = plot.sender(dice.pick(network.controllers)), network.control_address[gateway]
    echo = signaller.dialect.echo(signaller.boot(sender, 0), signaller.boot(target, 0))
    requests = _Requests(plot, "no_resources", accepted=1)
    for time in times:
        requests.send(time, target, echo)


def stranger_deletion(plot: Plot) -> None:
    plot.stranger()
    requests = _Requests(plot, "no_context")
    for time, victim in _victims(plot):
        if requests.to_gateway(time, victim, plot.signaller.dialect.delete(victim, victim.legs[0])):
            victim.end, victim.deleted = time, False


def stranger_modification(plot: Plot) -> None:
    """Cut off live sessions' downlinks: suspend them, or point them at a dead TEID."""
    plot.stranger()
    requests, dialect = _Requests(plot, "no_context"), plot.signaller.dialect
    for time, victim in _victims(plot):
        leg = victim.legs[0]
        dead = replace(leg, teid=plot.network.teids(leg.station).take())
        exchange = dialect.suspend(victim, leg) or dialect.modify(victim, dead)
        if requests.to_gateway(time, victim, exchange):
            victim.end, victim.deleted = time, False


def redirected_forwarding(plot: Plot) -> None:
    """Have live sessions' downlinks sent to the attacker."""
    sender, requests = plot.stranger(), _Requests(plot, "no_context")
    for time, victim in _victims(plot):
        teid = plot.network.teids(sender).take()
        leg = replace(victim.legs[0], start=time, station=sender, teid=teid)
        if requests.to_gateway(time, victim, plot.signaller.dialect.modify(victim, leg)):
            victim.end, victim.deleted = time, False


def _meddle(plot: Plot, requests: _Requests, time: float, session: Session, action: str) -> None:
    dialect = plot.signaller.dialect
    procedure = dialect.delete if action == "delete" else dialect.modify
    requests.to_gateway(time, session, procedure(session, session.legs[0]))


def unknown_sessions(plot: Plot) -> None:
    """Delete or modify sessions by guessing their numbers."""
    dice, network = plot.dice, plot.network
    session = invented_session(
        plot, plot.sender(dice.pick(network.controllers)), dice.pick(network.gateways)
    )
    requests, action = _Requests(plot, "no_context", 0), plot.choose("action", "delete", "modify")
    in_order, first = dice.chance(0.5), dice.count(1, 1 << 31)
    issued = network.teids(session.gateway, control=True).issued
    guess = first
    for time in plot.times((2, 2000), (30, 3000)):
        while (guess := guess + 1 if in_order else dice.whole(1, 2**32 - 1)) in issued:
            pass
        _meddle(plot, requests, time, replace(session, context=guess), action)


def out_of_state(plot: Plot) -> None:
    """Keep deleting or modifying sessions long after their release."""
    dice = plot.dice
    ended = [
        plot.subscriber(signalled=True, end=plot.start * dice.uniform(0.3, 0.5))
        for _ in range(dice.count(1, 5))
    ]
    plot.sender(ended[0].legs[0].controller)
    requests, action = _Requests(plot, "no_context", 0), plot.choose("action", "delete", "modify")
    for time in plot.times((0.5, 100), (10, 300)):
        _meddle(plot, requests, time, dice.pick(ended), action)


def forged_error_indication(plot: Plot) -> None:
    """Tell gateways that live downlink tunnels are gone, in the name of their base stations."""
    sender, repeats = plot.stranger(), plot.dice.count(1, 10)
    victims = _victims(plot)
    for time, victim in victims:
        error = gtpu.error_indication(victim.legs[0].teid, victim.legs[0].station)
        times = plot.dice.arrivals(time, min(1, 0.02 * plot.world.seconds), repeats)
        plot.send(times, sender, victim.gateway, GTPU_PORT, [error] * repeats)
    if len({victim.gateway for _, victim in victims}) > 1:
        plot.target = None


def _foreign_peer(plot: Plot, victims: list[tuple[float, Session]]) -> int:
    """Cast a stranger, or a roaming partner that serves none of the victims."""
    serving = {victim.legs[0].controller for _, victim in victims}
    partners = [each for each in plot.network.partners if each not in serving]
    return plot.sender(plot.dice.pick(partners)) if partners else plot.stranger()


def imsi_enumeration(plot: Plot) -> None:
    """Find out which IMSIs exist, by asking for a session or a context for each."""
    dice, network, dialect = plot.dice, plot.network, plot.signaller.dialect
    sender, gateway = _foreign_peer(plot, []), dice.pick(network.gateways)
    requests = _Requests(plot, "no_user", plot.choose("accepted", 0.0, dice.scale(0.01, 0.1)))
    first, in_order = int(network.new_imsi()), plot.choose("order", "rising", "random") == "rising"
    creates = plot.choose("message", "create", "locate") == "create"
    for number, time in enumerate(plot.times((1, 500), (30, 2000))):
        imsi = str(first + number) if in_order else network.new_imsi()
        session = invented_session(plot, sender, gateway, imsi)
        if creates:
            requests.to_gateway(time, session, dialect.create(session, session.legs[0]))
        else:
            requests.send(time, network.controllers[0], dialect.locate(imsi, session.legs[0]))


def location_request(plot: Plot) -> None:
    """Ask again and again for the contexts of subscribers who never move to the asker."""
    victims = _victims(plot)
    sender, requests = _foreign_peer(plot, victims), _Requests(plot, "no_context")
    tracked = victims[: plot.note("subscribers", plot.dice.count(1, len(victims)))]
    for time, _ in victims:
        victim, asker = plot.dice.pick(tracked)[1], plot.network.leg(time, sender, sender)
        exchange = plot.signaller.dialect.locate(victim.imsi, asker)
        requests.send(time, victim.legs[0].controller, exchange)


def imsi_claim(plot: Plot) -> None:
    """Open sessions for subscribers who are, and stay, active elsewhere."""
    victims = _victims(plot)
    sender, requests = _foreign_peer(plot, victims), _Requests(plot, "no_user")
    for time, victim in victims:
        claim = replace(invented_session(plot, sender, victim.gateway, victim.imsi), apn=victim.apn)
        requests.to_gateway(time, claim, plot.signaller.dialect.create(claim, claim.legs[0]))
