"""The reports of `aegis evaluate` and `aegis quality`."""

from pathlib import Path

from aegis_core.output.wording import Summary
from aegis_core.report.page import write_page

_MOST_CLASSES = 40  # in a confusion matrix that can still be read


def write_evaluation(folder: Path, summary: Summary) -> None:
    results = summary["results"].values()
    classes = dict.fromkeys(label for result in results for label in result["per_class"])
    write_page(folder, "evaluate.html", run=summary, classes=classes, most_classes=_MOST_CLASSES)


def write_assessment(folder: Path, summary: Summary) -> None:
    write_page(folder, "quality.html", run=summary)
