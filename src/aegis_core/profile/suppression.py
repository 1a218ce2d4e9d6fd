"""What a profile says is known to be harmless."""

from ipaddress import ip_network
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator


def _addresses(value: Any) -> str:
    ip_network(str(value))
    return str(value)


def _imsi(value: Any) -> str:
    if not (isinstance(value, str) and value.isascii() and value.isdigit() and len(value) <= 15):
        raise ValueError("write up to 15 digits, in quotes, which keep the leading zeros")
    return value


Addresses = Annotated[str, BeforeValidator(_addresses)]  # one, or a prefix


class Suppression(BaseModel):
    """Accusations that match every key given are dropped, and counted."""

    model_config = ConfigDict(extra="forbid")

    label: str | None = None
    check: str | None = None  # as an incident's findings name it, such as "sid 2001219"
    source: Addresses | None = None
    target: Addresses | None = None
    imsi: Annotated[str, BeforeValidator(_imsi)] | None = None
    reason: str = ""

    @model_validator(mode="after")
    def _is_narrow(self) -> Self:
        if not self.conditions:
            raise ValueError("it would suppress everything; give a label, check, address or IMSI")
        return self

    @property
    def conditions(self) -> dict[str, str]:
        return {key: value for key, value in self if value and key != "reason"}

    def __str__(self) -> str:
        terms = ", ".join(f"{key} {value}" for key, value in self.conditions.items())
        return f"{self.reason} ({terms})" if self.reason else terms
