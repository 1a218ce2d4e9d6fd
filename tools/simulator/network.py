"""The core's nodes, its sessions, and the identifiers that it hands out."""

import heapq
import itertools
import math
from dataclasses import dataclass, field

import numpy as np

from simulator import addresses
from simulator.dice import Array, Dice
from simulator.wire.frames import STYLE

CORES = ("3g", "4g", "5g")
BEFORE_CAPTURE = -1000.0


class Pool:
    """Hands out numbers, in sequence or scattered, and reuses those given back."""

    def __init__(self, dice: Dice, first: int, size: int, stride: int = 1) -> None:
        self._dice, self._first, self._size, self._stride = dice, first, size, stride
        self._scattered = dice.chance(0.5)
        self._reuse = dice.pick((0.0, 0.5, 1.0))
        self._quarantine = dice.scale(1, 30)
        self._slots = itertools.count()
        self._freed: list[tuple[float, int]] = []
        self.issued: set[int] = set()
        """Numbers that were handed out, or that must never be."""

    def take(self, now: float = -math.inf) -> int:
        if self._freed and self._freed[0][0] < now and self._dice.chance(self._reuse):
            return heapq.heappop(self._freed)[1]
        if len(self.issued) == self._size:
            raise ValueError("the network has run out of addresses: simulate fewer subscribers")
        while True:
            slot = self._dice.whole(0, self._size - 1) if self._scattered else next(self._slots)
            if (value := self._first + slot * self._stride) not in self.issued:
                self.issued.add(value)
                return value

    def give_back(self, value: int, now: float) -> None:
        heapq.heappush(self._freed, (now + self._quarantine, value))


@dataclass(frozen=True)
class Leg:
    """Where a session is served from `start` on."""

    start: float
    station: int
    """The access end of the tunnels: a base station, an SGSN or a visited network's gateway."""
    teid: int
    controller: int
    """The MME, SGSN, SMF or visited gateway that signals for the session."""
    context: int
    """The controller's own TEID or SEID for the session."""


@dataclass
class Session:
    index: int
    imsi: str
    address: int
    start: float
    end: float
    gateway: int
    teid: int
    context: int
    """The gateway's control TEID or SEID for the session."""
    apn: str
    roaming: bool
    legs: list[Leg] = field(default_factory=list)
    pinned: bool = False
    """It neither moves nor idles, so its first leg is its only one."""
    deleted: bool = True
    """Its end is signalled."""


class Network:
    def __init__(self, dice: Dice, core: str, subscribers: int) -> None:
        self.dice, self.core = dice, core
        infrastructure, phones = addresses.private_blocks(dice, 2)
        self.nodes = Pool(dice, infrastructure + dice.whole(1, 60000), 1 << 17)
        self._addresses = {
            False: Pool(dice, phones + 2, (1 << 18) - 4),
            True: Pool(dice, self.foreign(True) >> 32 << 32 | 1, 1 << 24, stride=256),
        }
        self._teids: dict[int, Pool] = {}
        self.gateways = [self.nodes.take() for _ in range(dice.count(1, 3))]
        self.controllers = [self.nodes.take() for _ in range(dice.count(1, 3))]
        self.stations = [self.nodes.take() for _ in range(dice.count(2, 4 + subscribers // 8))]
        self.partners = [self.foreign() for _ in range(dice.whole(2, 4))]
        apart = dice.chance(0.5)
        self.control_address = {at: self.nodes.take() if apart else at for at in self.gateways}
        self.restarts: dict[int, float] = {}
        self.plmn = f"{dice.whole(202, 748)}{dice.whole(1, 99):02}"
        self._imsis = Pool(dice, dice.whole(10**8, 8 * 10**9), 10**9)
        self._apns = ("internet", dice.pick(("internet", "ims", "iot.example", "corp.example")))
        self.ipv6_share = dice.pick((0, 0.05, 0.2, 0.6))
        self.roaming_share = dice.pick((0, 0, 0.05, 0.25))
        self.sessions: list[Session] = []
        self.style = self._draw_style()

    def _draw_style(self) -> Array:
        dice, style = self.dice, np.zeros(1, STYLE)
        style["epoch"] = dice.whole(1_600_000_000, 1_780_000_000) * 10**6 + dice.whole(0, 10**6)
        style["mtu"] = dice.pick((1500, 9000, 9000))
        if self.core == "5g":
            style["container"] = dice.pick([(1, 1)] * 6 + [(1, 0), (0, 0)])
        style["qfi"] = dice.pick((1, 1, 5, 9))
        style["numbered"] = dice.chance(0.6 if self.core == "3g" else 0.15)
        style["checksummed"], style["spread_ports"] = dice.chance(0.5), dice.chance(0.25)
        return style

    def foreign(self, ipv6: bool = False) -> int:
        return int(addresses.public(self.dice, 1, ipv6)[0])

    def teids(self, node: int, control: bool = False) -> Pool:
        key = -node if control else node
        if key not in self._teids:
            first = self.dice.count(1, 1 << 30)
            self._teids[key] = Pool(self.dice, first, (1 << 32) - first)
        return self._teids[key]

    def unused_address(self, ipv6: bool) -> int:
        """Return a subscriber's address that nobody has or will have."""
        return self._addresses[ipv6].take()

    def new_imsi(self) -> str:
        return f"{self.plmn}{self._imsis.take():010}"

    def leg(self, start: float, station: int, controller: int) -> Leg:
        teid, context = self.teids(station).take(start), self.teids(controller, True).take()
        return Leg(start, station, teid, controller, context)

    def attach(
        self,
        start: float = BEFORE_CAPTURE,
        end: float = math.inf,
        *,
        ipv6: bool | None = None,
        imsi: str | None = None,
        controller: int | None = None,
        reusable: bool = True,
    ) -> Session:
        """Add a session. Unless `reusable`, its TEID and address are not handed out again."""
        dice = self.dice
        pool = self._addresses[dice.chance(self.ipv6_share) if ipv6 is None else ipv6]
        gateway = dice.pick(self.gateways)
        roaming = controller is None and dice.chance(self.roaming_share)
        station = dice.pick(self.partners if roaming else self.stations)
        if controller is None:
            # A 5G roamer's home SMF still steers the home UPF; older cores signal across.
            controller = station if roaming and self.core != "5g" else dice.pick(self.controllers)
        session = Session(
            index=len(self.sessions),
            imsi=imsi or self.new_imsi(),
            address=pool.take(start),
            start=start,
            end=end,
            gateway=gateway,
            teid=self.teids(gateway).take(start),
            context=self.teids(gateway, True).take(),
            apn=dice.pick(self._apns),
            roaming=roaming,
            legs=[self.leg(start, station, controller)],
        )
        if reusable:
            pool.give_back(session.address, end)
            self.teids(gateway).give_back(session.teid, end)
        self.sessions.append(session)
        return session
