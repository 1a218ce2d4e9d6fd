"""The study of the GTP-AEGIS paper, on simulated captures or on your own labelled ones."""

from argparse import ArgumentParser
from pathlib import Path

from studies.harness import Study
from studies.harness.options import whole_number

SWEPT = ("seeds", "shares")


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--labels", type=Path, metavar="FILE", help="for your captures, as for `aegis train`")
    add("--unseen", action="append", default=[], metavar="LABEL", help="never train on this class")
    add("--captures", type=whole_number(2), default=40, help="how many to simulate (40)")
    add("--per-class", type=whole_number(10), default=3000, help="packets (3000; the paper: 6000)")
    add("--seeds", type=whole_number(2), default=10, help="trials at each share (10)")
    add(
        "--shares",
        type=whole_number(1, 100),
        nargs="+",
        default=[1, *range(2, 21, 2)],
        metavar="PERCENT",
        help="of the training packets (1 2 4 … 20)",
    )
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="change she-cb's profile")


def run(study: Study) -> None:
    from studies.gtp_aegis.experiments import Experiments
    from studies.gtp_aegis.gathering import gather
    from studies.gtp_aegis.reporting import write_report

    write_report(study.report, Experiments(study, gather(study)))
