"""Runs benchmarks. Each figure is a ratio to a peer that is timed in the same run."""

import argparse
import importlib
import sys
from pathlib import Path

from harness import Bench

HERE = Path(__file__).resolve().parent
# A child starts with its parent's peak of memory, which the clients of "web" raise.
USUAL = [
    "core",
    "accounts",
    "organisation",
    "hardware",
    "fleet",
    "annual",
    "measured",
    "bank",
    "invoices",
    "store",
    "sync",
    "slurm",
    "clients",
    "web",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", default=USUAL, help="modules of this folder; large_site, scale and ageing only if named"
    )
    parser.add_argument("--bin", type=Path, required=True, help="the folder with tresor and bench-tool")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=1_000_000)
    parser.add_argument("--lab", type=Path, help="where the lab is kept between runs; all must be able to reach it")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(
        tresor=options.bin.resolve() / "tresor",
        tool=options.bin.resolve() / "bench-tool",
        work=options.work.resolve(),
        jobs=options.jobs,
        lab_tools=HERE.parent / "tests" / "lab",
        lab_directory=options.lab or Path(f"/var/tmp/tresor-bench-lab-{options.jobs}"),
    )
    try:
        for name in options.names:
            importlib.import_module(name).run(bench)
    finally:
        if bench.started_lab and not options.lab:
            bench.run([bench.lab_tools / "slurm-lab", "down", bench.lab_directory])
    print(f"\nMissed: {'; '.join(bench.missed)}" if bench.missed else "\nEvery goal is met.")
    sys.exit(1 if bench.missed else 0)


if __name__ == "__main__":
    main()
