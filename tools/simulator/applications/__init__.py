"""Benign traffic, by kind."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from simulator.applications import crowds, devices, infrastructure, media, scripted, web
from simulator.applications.use import Use
from simulator.world import PLACES, World

_MOST_USES = 400  # light applications alone would take thousands of uses to fill a budget


@dataclass(frozen=True)
class Application:
    run: Callable[[Use], None]
    weight: float
    places: tuple[float, float, float] = (0.84, 0.04, 0.12)
    """The chance of each of `PLACES`. Wherever attacks occur, so must benign traffic."""


_OUTBOUND = (0.88, 0.0, 0.12)
APPLICATIONS = {
    application.run.__name__: application
    for application in (
        Application(web.browsing, 5),
        Application(web.busy_browser, 1.2, _OUTBOUND),
        Application(web.download, 1.5),
        Application(web.upload, 1),
        Application(web.api_polling, 3),
        Application(web.tcp_video, 1.5),
        Application(web.dead_server, 1.5),
        Application(media.quic_video, 1.5),
        Application(media.call, 1.5),
        Application(media.one_way_stream, 1),
        Application(media.game, 1),
        Application(media.tcp_speed_test, 0.5),
        Application(media.udp_speed_test, 0.5),
        Application(media.vpn, 1),
        Application(devices.dns_burst, 1, _OUTBOUND),
        Application(devices.resolver, 0.6, (0.6, 0.0, 0.4)),
        Application(devices.ping, 2),
        Application(devices.traceroute, 0.8, _OUTBOUND),
        Application(devices.iot, 4),
        Application(devices.push, 4),
        Application(devices.terminal, 1),
        Application(devices.peer_to_peer, 0.8, _OUTBOUND),
        Application(crowds.hotspot, 0.6, _OUTBOUND),
        Application(crowds.nat_gateway, 0.6, _OUTBOUND),
        Application(crowds.popular_server, 0.8, (0.4, 0.2, 0.4)),
        Application(crowds.mass_reattachment, 0.25),
        Application(crowds.session_churn, 0.3),
        Application(infrastructure.access_signalling, 0.6),
        Application(infrastructure.service_interface, 0.6),
        Application(infrastructure.database, 0.4),
        Application(infrastructure.management, 0.4),
        Application(scripted.load_generator, 4),
        Application(scripted.bare_transfer, 1.5),
        Application(scripted.inbound_stream, 0.5),
    )
}


def add_applications(world: World, budget: int, names: Sequence[str] | None) -> None:
    """Use applications until about `budget` packets are due; each named one at least once."""
    dice = world.dice
    crowds.check_connectivity(world, world.residents)
    for name in names or ():
        _use(world, APPLICATIONS[name], budget // len(names or ()), earliest=0)
    choices = [APPLICATIONS[name] for name in (APPLICATIONS if names is None else names)]
    weights = np.array([each.weight for each in choices]) * dice.scales(0.3, 3, len(choices))
    for _ in range(_MOST_USES if choices else 0):
        left = budget - world.traffic.expected_packets
        if left <= 0:
            break
        application = choices[dice.choice(len(choices), p=weights / weights.sum())]
        _use(world, application, max(300, min(left, int(budget * dice.scale(0.01, 0.3)))), -0.15)


def _use(world: World, application: Application, budget: int, earliest: float) -> None:
    """Start one use. Below 0, `earliest` lets it be under way when the capture begins."""
    dice = world.dice
    start = dice.uniform(earliest, 0.85) * world.seconds
    start = max(start / 5, -10) if start < 0 else start
    seconds = (world.seconds - start) * min(1, dice.scale(0.1, 2))
    session = dice.pick(world.residents_during(start, start + seconds))
    place = PLACES[dice.choice(len(PLACES), p=application.places)]
    application.run(Use(world, world.route(place, session), start, seconds, budget))
