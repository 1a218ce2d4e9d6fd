"""Write one labelled capture."""

import difflib
import os
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from simulator.addresses import as_text
from simulator.applications import APPLICATIONS, add_applications
from simulator.attacks import ATTACKS
from simulator.attacks.plot import Plot
from simulator.control.lifecycle import Lifecycle
from simulator.dice import Array, Dice
from simulator.network import CORES
from simulator.truth import BENIGN, AttackRecord, Truth
from simulator.tunnels import Tunnels
from simulator.wire.capture import Capture, in_time_order
from simulator.world import World


def simulate(
    path: str | os.PathLike[str],
    seed: int,
    *,
    attacks: Sequence[str] = (),
    subscribers: int | None = None,
    seconds: float | None = None,
    core: str | None = None,
    signalling: bool | None = None,
    loss: float | None = None,
    applications: Sequence[str] | None = None,
    packets: int | None = None,
) -> Truth:
    """Write a pcap of benign traffic and these attacks. What is None is drawn from the seed.

    `loss` is the share that the tap misses, and `packets` about how many the applications send.
    Crowds and attacks may bring subscribers of their own, beyond `subscribers`.
    """
    _check_names("attack", attacks, ATTACKS)
    _check_names("application", applications or (), APPLICATIONS)
    dice = Dice(seed)
    core = _choose_core(dice, core, attacks)
    signalling = _choose_signalling(dice, signalling, attacks)
    drawn = dice.count(5, 300), dice.uniform(60, 300), dice.pick((0, 0, dice.scale(1e-4, 0.03)))
    subscribers = drawn[0] if subscribers is None else subscribers
    seconds = drawn[1] if seconds is None else seconds
    loss = drawn[2] if loss is None else loss
    if subscribers < 1 or not 5 <= seconds <= 86400 or not 0 <= loss < 1:
        raise ValueError("subscribers must be at least 1, seconds 5 to 86400, and loss in [0, 1)")

    world = World(dice, core, subscribers, seconds, signalling)
    world.populate(subscribers)
    budget = dice.count(24_000, 80_000)
    add_applications(world, budget if packets is None else packets, applications)
    plots = [Plot(world, index) for index in range(len(attacks))]
    for kind, plot in zip(attacks, plots, strict=True):
        ATTACKS[kind].run(plot)
    attack = _record(world, Path(path), loss)

    labels = np.array([*(ATTACKS[kind].label for kind in attacks), BENIGN])[attack]
    records = [
        AttackRecord(
            kind,
            ATTACKS[kind].label,
            None if plot.source is None else as_text(plot.source),
            None if plot.target is None else as_text(plot.target),
            int((attack == plot.index).sum()),
            plot.parameters,
        )
        for kind, plot in zip(attacks, plots, strict=True)
    ]
    parameters: dict[str, str | float] = {"core": core, "signalling": signalling, "loss": loss}
    parameters |= {"subscribers": subscribers, "seconds": seconds}
    return Truth(Path(path).absolute(), attack, records, labels, parameters)


def _record(world: World, path: Path, loss: float) -> Array:
    """Signal the sessions, write the capture, and return each frame's attack."""
    dice, traffic = world.dice, world.traffic
    Lifecycle(world.signaller, world.seconds).run(traffic.packets())
    world.signaller.flush()
    packets = traffic.packets()
    seen = Tunnels(world.network.sessions).wrap(packets, dice) & (dice.random(len(packets)) >= loss)
    packets = in_time_order(
        packets, seen & (packets["time"] >= 0) & (packets["time"] < world.seconds)
    )
    with Capture(path, dice, traffic.stacks, world.network.style) as capture:
        return np.repeat(packets["attack"], capture.write(packets, traffic.payloads.array()))


def _check_names(what: str, names: Sequence[str], known: Collection[str]) -> None:
    if isinstance(names, str):
        raise TypeError(f"{what}s must be a sequence of names, not the string {names!r}")
    for name in names:
        if name not in known:
            nearest = difflib.get_close_matches(name, known, n=1, cutoff=0)[0]
            raise ValueError(f"unknown {what} {name!r}; the nearest is {nearest!r}")


def _choose_core(dice: Dice, core: str | None, attacks: Sequence[str]) -> str:
    cores = ["3g", "4g", "4g", "5g", "5g", "5g"]
    if core is not None:
        _check_names("core", [core], CORES)
        cores = [core]
    for kind in attacks:
        cores = [each for each in cores if each in ATTACKS[kind].cores]
        if not cores:
            raise ValueError(f"{kind} needs core {' or '.join(ATTACKS[kind].cores)}, not {core}")
    return dice.pick(cores)


def _choose_signalling(dice: Dice, signalling: bool | None, attacks: Sequence[str]) -> bool:
    needy, drawn = [kind for kind in attacks if ATTACKS[kind].needs_signalling], dice.chance(0.7)
    if signalling is None:
        return drawn or bool(needy)
    if needy and not signalling:
        raise ValueError(f"{needy[0]} needs signalling")
    return signalling
