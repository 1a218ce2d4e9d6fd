"""Browsing and other requests over TCP."""

import numpy as np

from simulator import contents
from simulator.applications.use import Use
from simulator.wire.tables import ACK, CLIENT, SERVER


def _load_page(use: Use, time: float, hosts: int, connections: int) -> None:
    dice = use.dice
    starts = time + np.sort(dice.exponential(dice.scale(0.1, 1.5), connections))
    use.look_up(starts[:hosts] - 0.05)
    sizes = dice.scales(300, np.clip(use.budget * 2000 / connections, 3000, 300_000), connections)
    flows = use.fetch(use.servers(hosts, connections), starts, sizes, dice.scale(2e5, 1e7))
    flows.close(dice.scales(0.05, 60, connections), dice.pick((CLIENT, SERVER)))
    if dice.chance(0.3):  # browsers open spare connections and never use them
        spare = starts[: dice.whole(1, 6)]
        use.plain(use.servers(2, len(spare)), spare).close(dice.uniform(5, 30))


def browsing(use: Use) -> None:
    for time in use.times(use.dice.scale(0.03, 0.3), 400):
        _load_page(use, time, use.dice.count(1, 6), use.dice.count(1, 12))


def busy_browser(use: Use) -> None:
    for time in use.times(use.dice.scale(0.1, 1), 2500):
        hosts = use.dice.count(10, 70)
        _load_page(use, time, hosts, int(hosts * use.dice.uniform(1, 2.5)))


def download(use: Use) -> None:
    rate, parts = use.dice.scale(3e4, 2e7), use.dice.pick((1, 1, 1, 2, 4, 8))
    starts = use.start + use.dice.uniform(0, 0.3, parts)
    use.fetch(use.route, starts, use.volume(rate) // parts, rate / parts).close()


def upload(use: Use) -> None:
    rate = use.dice.scale(1e4, 5e6)
    use.fetch(use.route, use.start, use.dice.count(20, 900), rate, use.volume(rate)).close()


def api_polling(use: Use) -> None:
    """Ask one server again and again, on one connection or on a new one each time."""
    dice, rate = use.dice, use.dice.scale(0.05, 5)
    size = dice.count(60, 6000)
    if dice.chance(0.5):
        use.fetch(use.route, use.times(rate, 20), size).close()
        return
    gaps = dice.uniform(0.9, 1.1, (use.events(rate, 5), 1)) / rate
    if dice.chance(0.6):
        flows = use.tls(use.route, use.start).converse(gaps, dice.count(60, 900), size)
    else:
        head = contents.http_response(size)
        texts = use.traffic.payloads.add_all([contents.http_request(dice), head])
        flows = use.plain(use.route, use.start).converse(gaps, 0, len(head) + size, *texts)
    flows.close()


def tcp_video(use: Use) -> None:
    """Fetch a chunk every few seconds. A paused player lets its window close."""
    dice = use.dice
    period, rate = dice.uniform(2, 8), dice.scale(2e4, 8e5)
    chunks = use.events(1 / period, rate * period / 900)
    sizes = use.volume(rate) / chunks * dice.uniform(0.5, 1.5, (chunks, 1))
    flows = use.tls(use.route, use.start)
    flows.converse(dice.uniform(0.6, 1, (chunks, 1)) * period, dice.count(200, 1200), sizes)
    if dice.chance(0.3):
        flows.send(SERVER, 30_000, stalls=True)
        for attempt in range(dice.whole(2, 7)):
            flows.packet(SERVER, flags=ACK, after=0.3 * 2**attempt)
            flows.packet(CLIENT, flags=ACK, window=1)
    flows.close()


def dead_server(use: Use) -> None:
    port = use.dice.pick((80, 443, 443, 1883, 5223, 8883))
    times = use.times(use.dice.scale(0.03, 1.5), 4)
    use.retry(use.traffic.open(use.servers(use.dice.count(1, 3), len(times)), times, port))
