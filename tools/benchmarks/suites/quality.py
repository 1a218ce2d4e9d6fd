"""`quality` on a million rows by 80 columns, beside `pandas.read_csv`."""

import sys

from benchmarks.tables import flow_csv
from benchmarks.timing import Bench, at_most, verdict

READ = "import sys, pandas; pandas.read_csv(sys.argv[1])"
TWIN = "import sys, aegis_core; aegis_core.quality(sys.argv[1], quick=True)"


def run(bench: Bench) -> None:
    for rows in (10_000, int(1_000_000 * bench.scale)):
        table = flow_csv(bench.folder, rows, bench.seed)
        print(f"{rows:,} rows")
        reading = bench.time("pandas.read_csv", [sys.executable, "-c", READ, table])
        quick = bench.time("quality --quick", ["aegis", "quality", table, "--quick"])
        bench.time("Python quality, quick", [sys.executable, "-c", TWIN, table], 1)
        whole = bench.time("quality", ["aegis", "quality", table], 1)
        bench.time("repair", ["aegis", "repair", table, "-o", bench.folder / f"{rows}.parquet"], 1)
    at_most("the time of read_csv, for the quick checks", quick.seconds / reading.seconds, 3)
    print(f"    the whole command within two minutes ({verdict(whole.seconds < 120)})")
