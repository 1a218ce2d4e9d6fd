"""Slow denial of service: many connections, each kept barely alive."""

from simulator import contents
from simulator.attacks.plot import Plot
from simulator.dice import Array
from simulator.traffic import Flows
from simulator.wire.tables import ACK, CLIENT, PROSE, SERVER, TCP

_MOST_TURNS = 8000


def _connect(plot: Plot, window: int | None = None) -> tuple[Flows, Array]:
    """Open the connections; return them and the gaps between each one's signs of life."""
    dice = plot.dice
    count = plot.note("connections", dice.count(20, 1000))
    seconds = plot.note("seconds", plot.remaining * dice.uniform(0.5, 0.95))
    interval = max(min(dice.scale(1, 20), seconds / 4), seconds * count / _MOST_TURNS)
    starts = dice.arrivals(plot.start, seconds * dice.scale(0.005, 0.3), count)
    port = plot.choose("port", 80, 80, 8080)
    flows = plot.traffic.open(plot.route(), starts, port, TCP, PROSE)
    flows.syn(window=0 if window is None else 1 + window).accept().packet(CLIENT, flags=ACK)
    jitter = dice.scale(0.005, 0.4)
    shape = (int(0.8 * seconds / plot.note("interval", interval)), count)
    return flows, interval * dice.uniform(1 - jitter, 1 + jitter, shape)


def _finish(plot: Plot, flows: Flows) -> None:
    ending = plot.choose("ending", "held", "closed", "timed_out")
    if ending == "timed_out":
        flows.send(SERVER, text=contents.http_response(0, "408 Request Timeout"), after=1)
    if ending != "held":
        flows.close(0.5, SERVER if ending == "timed_out" else CLIENT)


def slow_headers(plot: Plot) -> None:
    dice, (flows, gaps) = plot.dice, _connect(plot)
    flows.send(CLIENT, text=contents.http_request(dice, finished=False))
    longest = dice.count(1, 30)
    lines = [
        f"X-{dice.bytes(1).hex()}: {dice.bytes(dice.whole(1, longest)).hex()}\r\n".encode()
        for _ in range(40)
    ]
    texts = dice.choice(plot.traffic.payloads.add_all(lines), gaps.shape)
    _finish(plot, flows.send(CLIENT, text=texts, after=gaps))


def slow_body(plot: Plot) -> None:
    dice, (flows, gaps) = plot.dice, _connect(plot)
    sizes = dice.integers(1, dice.count(1, 60) + 1, gaps.shape)
    promised = 60 * len(gaps) + dice.count(1000, 10**7)
    flows.send(CLIENT, text=contents.http_request(dice, promised))
    _finish(plot, flows.send(CLIENT, sizes, after=gaps))


def slow_read(plot: Plot) -> None:
    """Ask for a large page and keep the window shut, opening it for a morsel or never."""
    dice = plot.dice
    window = plot.note("window", dice.count(16, 1200))
    flows, gaps = _connect(plot, window)
    flows.send(CLIENT, text=contents.http_request(dice))
    flows.send(SERVER, window, contents.http_response(dice.count(10**6, 10**8)), stalls=True)
    reads = plot.choose("reads", "morsels", "nothing") == "morsels"
    for gap in gaps:
        if reads:
            flows.packet(CLIENT, flags=ACK, after=gap).send(SERVER, window, stalls=True)
        else:
            flows.packet(SERVER, flags=ACK, after=gap).packet(CLIENT, flags=ACK, window=1)
    if dice.chance(0.5):
        flows.close()
