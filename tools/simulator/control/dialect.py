"""What the control protocols of all cores have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

from simulator.network import Leg, Network, Session

Refusal = Literal["no_context", "no_user", "no_resources", "malformed"]


@dataclass(frozen=True)
class Message:
    kind: int
    context: int | None
    """The TEID or SEID in the header; None in messages between nodes."""
    elements: list[bytes]


class Exchange(NamedTuple):
    request: Message
    response: Message


class Dialect(ABC):
    """The procedures of one control protocol. One that it lacks gives None."""

    port: ClassVar[int]
    causes: ClassVar[dict[Refusal, int]]
    type_size: ClassVar[int]
    """The bytes of an element's type, which its length follows."""
    mandatory: ClassVar[tuple[int, ...]]
    """Types of elements that a request to create a session must have."""

    def __init__(self, network: Network) -> None:
        self.network = network

    @abstractmethod
    def encode(self, message: Message, sequence: int) -> bytes: ...

    @abstractmethod
    def cause(self, value: int) -> bytes: ...

    @abstractmethod
    def echo(self, asker_boot: int, answerer_boot: int) -> Exchange:
        """Check a path. Each node gives a number that grows when it restarts."""

    @abstractmethod
    def create(self, session: Session, leg: Leg) -> Exchange: ...

    @abstractmethod
    def modify(self, session: Session, leg: Leg, new_controller: bool = False) -> Exchange:
        """Send the downlink to this leg."""

    @abstractmethod
    def delete(self, session: Session, leg: Leg) -> Exchange: ...

    def creates_downlink(self, session: Session) -> bool:
        """Whether `create` announces the downlink tunnel, or leaves that to `modify`."""
        return False

    def suspend(self, session: Session, leg: Leg) -> Exchange | None:
        """Release the downlink tunnel of an idle subscriber."""
        return None

    def notify(self, session: Session, leg: Leg) -> Exchange | None:
        """Tell the controller that data waits for an idle subscriber."""
        return None

    def locate(self, imsi: str, asker: Leg) -> Exchange | None:
        """Ask the controller that serves a subscriber for the subscriber's context."""
        return None

    def refuse(self, request: Message, reason: Refusal) -> Exchange:
        return Exchange(request, Message(request.kind + 1, 0, [self.cause(self.causes[reason])]))


def tbcd(digits: str) -> bytes:
    """Pack digits two to a byte, the first in the low half."""
    return bytes.fromhex((digits + "f" * (len(digits) % 2))[::-1])[::-1]


def plmn(digits: str) -> bytes:
    return tbcd(f"{digits[:3]}f{digits[3:5]}")


def dotted_name(name: str) -> bytes:
    return b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
