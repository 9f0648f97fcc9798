"""One year and ten years of a large site under a cap on memory, and a store after many small changes."""

import itertools
import os
import shlex
from pathlib import Path

from harness import Bench, Command, Timing

MEMORY_CAP_BYTES = 2 << 30
SMALL_IMPORTS = int(os.environ.get("BENCH_SMALL_IMPORTS", "10000"))
SMALL_IMPORT_JOBS = 20

# The question, and how many times as long it may take on ten times the history.
QUESTIONS = [
    ("usage by account, everything", "usage --by account", 12),
    ("usage by account, one month", "usage --by account --period 2025-11", 1.5),
    ("utilization by class, one month", "utilization --by class --period 2025-11", 1.5),
    ("the overview's usage by day, one month", "usage --by day --period 2025-11", 1.5),
    ("the overview's waits, one month", "waits --period 2025-11", 1.5),
    ("bank balance", "bank balance", 1.5),
    ("one job by id", "job 5000001", 1.5),
]


def capped(command: Command) -> Command:
    return ["prlimit", f"--data={MEMORY_CAP_BYTES}", *command]


def measure_history(bench: Bench, jobs: int, days: int) -> dict[str, Timing]:
    """The text goes through a pipe, because ten years of it would fill a disk."""
    store = bench.empty_store(f"store-scale-{days}")
    env = bench.environment(store)
    producer = shlex.join([str(bench.tool), "jobs", str(jobs), str(days)])
    consumer = shlex.join(map(str, capped([bench.tresor, "import", bench.configuration(jobs, days), "-"])))
    timings = {"import": bench.time(["bash", "-o", "pipefail", "-c", f"{producer} | {consumer}"], env, runs=1)}
    bench.run([bench.tresor, "bank", "open", "p", "--account", "project1"], env)
    bench.run([bench.tresor, "bank", "deposit", "p", "cpu=1000000", "--from", "2025-01-01"], env)
    for name, line, _ in QUESTIONS:
        timings[name] = bench.time(capped([bench.tresor, *line.split()]), env, runs=3)
    news = bench.work / "news.txt"
    numbers = itertools.count(68_000_000, 100)

    def write_news() -> None:
        first = next(numbers)
        row = "{}|user1|COMPLETED|2025-12-31T22:00:00|2025-12-31T22:00:00|2025-12-31T23:00:00|cpu=1\n"
        news.write_text(
            "JobID|User|State|Submit|Start|End|AllocTRES\n" + "".join(map(row.format, range(first, first + 100)))
        )

    timings["100 new jobs"] = bench.time(capped([bench.tresor, "import", news]), env, runs=3, before=write_news)
    print(f"  {jobs:,} jobs take {mib_on_disk(store) * 1e6 / jobs:.0f} MiB of disk per million")
    return timings


def mib_on_disk(store: Path) -> float:
    return sum(path.stat().st_size for path in store.rglob("*") if path.is_file()) / (1 << 20)


def measure_ageing(bench: Bench) -> None:
    """The last jobs of a history arrive a few at a time, as they do under a timer."""
    header, *rows = bench.text(bench.jobs).read_text().splitlines(keepends=True)
    first_late = len(rows) - SMALL_IMPORTS * SMALL_IMPORT_JOBS
    aged = bench.empty_store("store-aged")
    part = bench.work / "part.txt"
    part.write_text(header + "".join(rows[:first_late]))
    bench.run([bench.tresor, "import", bench.configuration(bench.jobs), part], bench.environment(aged))
    for start in range(first_late, len(rows), SMALL_IMPORT_JOBS):
        part.write_text(header + "".join(rows[start : start + SMALL_IMPORT_JOBS]))
        bench.time_tresor(aged, "import", part, runs=1)
    fresh = bench.store(bench.jobs)
    for name, line in [("a year by account", "usage --by account"), ("one late job", f"job {bench.jobs}")]:
        ours, theirs = (bench.time_tresor(store, *line.split(), runs=15) for store in (aged, fresh))
        bench.at_most(f"{name} after {SMALL_IMPORTS:,} small imports, to fresh", ours, theirs, 1.2)
    print(f"  that store takes {mib_on_disk(aged):.1f} MiB, and the fresh one {mib_on_disk(fresh):.1f} MiB")


def run(bench: Bench) -> None:
    bench.section(f"{100 * bench.jobs:,} jobs in ten years beside {10 * bench.jobs:,} in one, under a cap of 2 GiB")
    year = measure_history(bench, 10 * bench.jobs, 365)
    decade = measure_history(bench, 100 * bench.jobs, 3650)
    for name, _, times in [("import", "", 12), *QUESTIONS, ("100 new jobs", "", 1.5)]:
        bench.at_most(name, decade[name], year[name], times)
    measure_ageing(bench)
