"""Run a paper's study, and write its tables and plots. Run it again to resume."""

import argparse
import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import studies
from aegis_core import AegisError
from aegis_core.cli.messages import complain
from aegis_core.workers import Workers
from studies.harness.cells import Study
from studies.harness.options import whole_number
from studies.harness.report import REPORT


def main(arguments: Sequence[str] | None = None) -> int:
    modules = {each.name.replace("_", "-"): each.name for each in iter_modules(studies.__path__)}
    chooser = argparse.ArgumentParser(prog="tools/study", description=__doc__)
    chooser.add_argument("name", choices=sorted(modules.keys() - {"--main--", "harness"}))
    chooser.add_argument("rest", nargs=argparse.REMAINDER, help="see tools/study NAME --help")
    chosen = chooser.parse_args(arguments)
    module = import_module(f"studies.{modules[chosen.name]}")

    parser = argparse.ArgumentParser(f"tools/study {chosen.name}", description=module.__doc__)
    parser.add_argument("data", nargs="*", type=Path, metavar="DATA", help="your own data")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    parser.add_argument("--jobs", type=whole_number(1), default=1, help="trials to run at once")
    parser.add_argument("--cluster", metavar="ADDRESS", help="a dask.distributed scheduler")
    uncounted = {*vars(parser.parse_args(["-o", "."])), *getattr(module, "SWEPT", ())}
    if hasattr(module, "add_options"):
        module.add_options(parser)
    options = parser.parse_intermixed_args(chosen.rest)
    try:
        study = Study(
            chosen.name,
            options.output,
            options.data,
            options,
            Workers(options.jobs, options.cluster),
        )
        study.depend_on(
            {key: value for key, value in vars(options).items() if key not in uncounted}
        )
        module.run(study)
    except (AegisError, OSError) as error:
        if os.environ.get("AEGIS_DEBUG"):
            raise
        complain("error", str(error))
        return 2
    except KeyboardInterrupt:
        complain("note", "stopped; the same command resumes")
        return 130
    print(options.output / REPORT)
    return 0
