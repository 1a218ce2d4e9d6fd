"""GTP features, tunnel state, and the checks that rest on it."""

from aegis_core import hookimpl


@hookimpl
def aegis_extractors() -> dict[str, str]:
    return {
        "fragments": "aegis_gtp.fragments:Fragments",
        "gtp": "aegis_gtp.features:PacketFeatures",
        "tunnel": "aegis_gtp.state.extractor:Tunnels",
    }


@hookimpl
def aegis_experts() -> dict[str, str]:
    return {
        "fragment_checks": "aegis_gtp.checks.fragments:FragmentChecks",
        "protocol_checks": "aegis_gtp.checks.protocol:ProtocolChecks",
        "signalling_checks": "aegis_gtp.checks.signalling:SignallingChecks",
        "tunnel_checks": "aegis_gtp.checks.tunnels:TunnelChecks",
    }
