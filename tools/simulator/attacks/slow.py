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
    seconds = plot.note("seconds", min(plot.remaining, 400) * dice.uniform(0.4, 0.95))
    interval = max(min(dice.scale(1, 30), seconds / 4), seconds * count / _MOST_TURNS)
    starts = dice.arrivals(plot.start, seconds * dice.scale(0.001, 0.3), count)
    port, route = plot.choose("port", 80, 80, 8080), plot.route()
    plot.bystanders(route, port, TCP)
    flows = plot.traffic.open(route, starts, port, TCP, PROSE)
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
    unacked = plot.choose("server", "acknowledges", "acknowledges", "silent") == "silent"
    request = dice.pick((contents.http_request(dice, finished=False), b"GET / HTTP/1.1\r\n"))
    flows.send(CLIENT, text=request, unacked=unacked)
    longest = dice.count(1, 30)
    lines = [
        f"X-{dice.bytes(1).hex()}: {dice.bytes(dice.whole(1, longest)).hex()}\r\n".encode()
        for _ in range(40)
    ]
    texts = dice.choice(plot.traffic.payloads.add_all(lines), gaps.shape)
    _finish(plot, flows.send(CLIENT, text=texts, after=gaps, unacked=unacked))


def slow_body(plot: Plot) -> None:
    dice, (flows, gaps) = plot.dice, _connect(plot)
    sizes = dice.integers(1, dice.count(1, 60) + 1, gaps.shape)
    promised = 60 * len(gaps) + dice.count(1000, 10**7)
    unacked = plot.choose("server", "acknowledges", "acknowledges", "silent") == "silent"
    flows.send(CLIENT, text=contents.http_request(dice, promised), unacked=unacked)
    _finish(plot, flows.send(CLIENT, sizes, after=gaps, unacked=unacked))


def slow_read(plot: Plot) -> None:
    """Ask for a large page and keep the window shut, opening it for a morsel or never."""
    dice = plot.dice
    window = plot.note("window", dice.count(1, 1200))
    flows, gaps = _connect(plot, window)
    flows.send(CLIENT, text=contents.http_request(dice))
    head = contents.http_response(dice.count(10**6, 10**8))
    flows.send(SERVER, dice.pick((window, 1400)), head, stalls=True)
    reads = plot.choose("reads", "morsels", "sips", "nothing", "unprobed")
    for gap in gaps:
        if reads == "morsels":
            flows.packet(CLIENT, flags=ACK, after=gap).send(SERVER, window, stalls=True)
        elif reads == "sips":
            flows.send(SERVER, window % 128 + 1, after=gap, unacked=True)
            flows.packet(CLIENT, flags=ACK, window=window % 128 + 1)
        elif reads == "unprobed":
            flows.packet(CLIENT, flags=ACK, after=gap, window=window % 32 + 1)
        else:
            flows.packet(SERVER, flags=ACK, after=gap).packet(CLIENT, flags=ACK, window=1)
    if dice.chance(0.5):
        flows.close()
