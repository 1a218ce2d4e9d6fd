"""Play out each flow's steps as packets: segments, acknowledgements, sequence numbers, timing."""

from typing import Any

import numpy as np
from numba import njit

from simulator.addresses import FIRST_IPV6
from simulator.dice import Array
from simulator.wire import tables as t
from simulator.wire.stacks import (
    FLOW_IDENT,
    HOST_IDENT,
    LINUX,
    MSS_ONLY,
    RANDOM_IDENT,
    WINDOWS,
    scatter,
    stack_index,
)

_SMALLEST_SEGMENT = 256
_SMALLEST_RECORD = 24
_FIRST_WINDOW = 10
_RETRANSMITTED = 0.003
_END = np.dtype(
    [
        (name, "i8")
        for name in (
            *("stack", "ttl", "ident", "options", "scale", "window"),
            *("first", "next", "sent", "clock", "epoch"),
        )
    ]
)


def play(flows: Array, steps: Array, stacks: Array, seed: int) -> Array:
    """Return the packets of all flows, flow by flow. Later flows do not change earlier ones."""
    order = np.argsort(steps["flow"], kind="stable")
    room = 3 * int((steps["size"] // _SMALLEST_SEGMENT + 1).sum())
    packets = np.zeros(room, t.PACKET)
    count = _play(flows, steps.take(order), stacks, seed, np.zeros(2, _END), packets)
    return packets[:count]


@njit(cache=True, nogil=True)
def _play(flows: Array, steps: Array, stacks: Array, seed: int, ends: Array, out: Array) -> int:
    np.random.seed(seed)
    count, now = 0, 0.0
    for index in range(len(steps)):
        step = steps[index]
        flow, side = flows[step["flow"]], step["side"]
        if index == 0 or steps[index - 1]["flow"] != step["flow"]:
            _open(flow, stacks, ends)
            now = flow["start"]
        elif steps[index - 1]["side"] != side:
            now += flow["delay"][side] * (1 + 0.2 * np.random.random())
        now = (flow["start"] if step["anchored"] else now) + step["after"]
        if step["window"]:
            ends[side]["window"] = step["window"] - 1
        if flow["protocol"] == t.TCP and step["size"] and not (step["fragment"] or step["unacked"]):
            count, now = _message(out, count, flow, step, stacks, ends, now)
        else:
            _packet(out[count], flow, side, stacks, ends, now)
            _single(out[count], flow, step, ends)
            count += 1
    return count


@njit(cache=True)
def _open(flow: Any, stacks: Array, ends: Array) -> None:
    for side in range(2):
        end, host = ends[side], flow["host"][side]
        end["stack"] = stack_index(host)
        stack = stacks[end["stack"]]
        hops = stack["hops"]
        if side == flow["subscriber"]:
            hops = 0 if host == flow["address"][side] else hops % 2
        end["ttl"] = stack["ttl"] - hops
        end["options"], end["window"] = stack["options"], stack["window"]
        end["ident"] = np.random.randint(1 << 16)
        end["first"] = end["next"] = np.random.randint(1 << 32)
        end["epoch"] = scatter(host) << 15
        end["sent"] = end["clock"] = 0
    client, server = ends[t.CLIENT], ends[t.SERVER]
    if client["options"] < LINUX:  # a server takes up only the options that it was offered
        server["options"] = min(server["options"], max(client["options"], MSS_ONLY))
    for side in range(2):
        ends[side]["scale"] = stacks[ends[side]["stack"]]["scale"] * (server["options"] >= WINDOWS)


@njit(cache=True, inline="always")
def _packet(row: Any, flow: Any, side: int, stacks: Array, ends: Array, now: float) -> None:
    """Fill in what all packets from this side share; for TCP that makes a bare ACK."""
    end, peer = ends[side], ends[1 - side]
    stack = stacks[end["stack"]]
    row["time"] = now
    row["source"], row["target"] = flow["address"][side], flow["address"][1 - side]
    row["source_port"], row["target_port"] = flow["port"][side], flow["port"][1 - side]
    row["protocol"], row["fill"], row["ttl"] = flow["protocol"], flow["fill"], end["ttl"]
    row["session"], row["uplink"] = flow["session"], side == flow["subscriber"]
    row["outer_source"], row["outer_target"] = flow["outer_source"], flow["outer_target"]
    row["teid"] = flow["teid"]
    row["attack"] = flow["attack"] if side == t.CLIENT else t.NOBODY
    row["fragment"] = t.DONT_FRAGMENT * stack["df"]
    end["sent"] += 1
    if stack["ident"] == FLOW_IDENT:
        row["ident"] = (end["ident"] + end["sent"]) & 0xFFFF
    elif stack["ident"] == RANDOM_IDENT:
        row["ident"] = np.random.randint(1 << 16)
    elif stack["ident"] == HOST_IDENT:
        row["ident"] = t.NOBODY
    if flow["protocol"] == t.TCP:
        end["clock"] = end["epoch"] + int(now * 1000) + 1_000_000
        row["seq"], row["ack"], row["flags"] = end["next"], peer["next"], t.ACK
        row["clock"], row["echoed_clock"] = end["clock"], peer["clock"]
        row["window"] = min(end["window"], 0xFFFF)
        row["options"] = LINUX * (ends[t.SERVER]["options"] >= LINUX)
        row["mss"], row["scale"] = stack["mss"], stack["scale"]


@njit(cache=True, inline="always")
def _single(row: Any, flow: Any, step: Any, ends: Array) -> None:
    """Finish a datagram, a fragment or a TCP segment without data."""
    end = ends[step["side"]]
    row["size"], row["text"], row["flags"] = step["size"], step["text"], step["flags"]
    if step["ttl"]:
        row["ttl"] = step["ttl"]
    if step["fragment"]:
        row["fragment"], row["ident"] = step["fragment"], step["ident"]
    elif flow["protocol"] == t.TCP and step["size"]:
        row["flags"] = t.PSH | t.ACK
        end["next"] += step["size"]
    elif flow["protocol"] == t.TCP:
        _control(row, end)
    elif step["flags"]:
        row["protocol"], row["quoted"] = t.ICMP, row["source"]
        if step["router"]:
            row["source"] = step["router"]
    elif flow["protocol"] == t.ICMP:
        row["flags"] = t.ECHO_REQUEST if step["side"] == t.CLIENT else t.ECHO_REPLY
        row["source_port"] = row["target_port"] = flow["port"][t.CLIENT]
        row["seq"] = ends[t.CLIENT]["sent"]
    else:
        row["seq"] = np.random.randint(1 << 32)  # only chooses where the fill is copied from


@njit(cache=True, inline="always")
def _control(row: Any, end: Any) -> None:
    if not row["flags"] & t.ACK:
        row["ack"] = 0
    if row["flags"] & t.SYN:
        row["seq"], row["options"] = end["first"], end["options"]
        end["next"] = end["first"] + 1
    elif row["flags"] & t.FIN:
        end["next"] += 1
    elif row["flags"] & t.RST:
        row["window"] = row["options"] = 0
        if end["sent"] == 1:
            row["seq"] = 0


@njit(cache=True)
def _message(
    out: Array, count: int, flow: Any, step: Any, stacks: Array, ends: Array, now: float
) -> tuple[int, float]:
    """Send data in segments, in slow start up to the receiver's window, and acknowledge them."""
    side, other = step["side"], 1 - step["side"]
    end, peer = ends[side], ends[other]
    mss = min(stacks[end["stack"]]["mss"], stacks[peer["stack"]]["mss"])
    mss -= 20 * (flow["address"][0] >= FIRST_IPV6) + 12 * (ends[t.SERVER]["options"] >= LINUX)
    window = max(peer["window"] << peer["scale"], _SMALLEST_SEGMENT)
    mss = min(mss, window)
    flight = min(_FIRST_WINDOW, window // mss)
    round_start, in_round, done = now, 0, 0
    text_start, text_size = step["text"] >> 16, step["text"] & 0xFFFF
    heard = peer["clock"]
    while done < step["size"]:
        size, text = min(mss, step["size"] - done), max(0, min(mss, text_size - done))
        if flow["fill"] == t.TLS and 0 < size - text < _SMALLEST_RECORD:
            size = text + _SMALLEST_RECORD if text + _SMALLEST_RECORD <= mss else text
        row = out[count]
        _packet(row, flow, side, stacks, ends, now)
        row["size"], row["text"], row["echoed_clock"] = (
            size,
            (text_start + done) << 16 | text,
            heard,
        )
        end["next"] += size
        count, done, in_round = count + 1, done + size, in_round + 1
        last = done >= step["size"]
        if last:
            row["flags"] |= t.PSH
        if np.random.random() < _RETRANSMITTED:
            out[count] = row
            out[count]["time"] += flow["delay"][0] + flow["delay"][1]
            count += 1
        if last or in_round == flight or in_round % stacks[peer["stack"]]["ack_every"] == 0:
            _packet(out[count], flow, other, stacks, ends, now + flow["delay"][other])
            if last and step["stalls"]:
                out[count]["window"] = 0
            count += 1
        if not last:
            now += step["pace"] * (0.5 + np.random.random())
        if not last and in_round == flight:
            now = round_start = max(now, round_start + flow["delay"][0] + flow["delay"][1])
            flight, in_round, heard = min(2 * flight, window // mss), 0, peer["clock"]
    return count, now
