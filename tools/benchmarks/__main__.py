"""Time Aegis beside its peers, as whole processes, on simulated data from a fresh seed."""

import argparse
import os
import secrets
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from tempfile import TemporaryDirectory

from benchmarks import suites
from benchmarks.timing import Bench


def main() -> None:
    names = [module.name for module in iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="tools/benchmark", description=__doc__)
    parser.add_argument("suites", nargs="*", default=names, help=f"default: {' '.join(names)}")
    parser.add_argument("--scale", type=float, default=1, help="shrink or grow every input")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**9), help="default: fresh")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(names):
        parser.error(f"no suite is named {min(unknown)}")

    print(f"seed {options.seed}, {os.cpu_count()} cores")
    with TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), options.seed, options.repeats, options.scale)
        for name in options.suites:
            print(f"\n{name}")
            import_module(f"{suites.__name__}.{name}").run(bench)


if __name__ == "__main__":  # Dask's workers import this module
    main()
