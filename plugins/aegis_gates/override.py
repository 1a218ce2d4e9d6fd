"""The simplest fusion, to which the GTP-AEGIS paper found its own gate equal."""

from aegis_core import Decision
from aegis_gates.base import Weighing
from aegis_gates.jury import SIGNATURES, Jury


class SignatureOverride(Weighing):
    """A rule that fired; else the model."""

    def __init__(self, signatures: str | None = None, model: str | None = None) -> None:
        self.experts = tuple(name for name in (signatures, model) if name)
        self.signatures, self.model = signatures or SIGNATURES, model or "catboost"

    def weigh(self, jury: Jury) -> Decision:
        models = [(model, model.given) for model in jury.led_by(self.model)]
        return jury.first([*jury.accusations(), *models])
