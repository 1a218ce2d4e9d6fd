"""The real Suricata, outside the tunnels and inside them."""

from aegis_core import hookimpl


@hookimpl
def aegis_experts() -> dict[str, str]:
    return {"suricata": "aegis_suricata.expert:Suricata"}
