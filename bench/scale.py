"""One year and ten years of a large site, under a cap on memory."""

import shlex
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Bench, Command, Environment, Timing, mib_on_disk
from live_cluster import live_cluster
from server import Question, serving

CAP: Command = ["prlimit", f"--data={2 << 30}"]
JOBS_PER_SYNC = 400  # Five minutes of 44 million jobs a year.
HIGHEST_ID = 67_000_000  # The generated ids start again after so many, as Slurm's do.

# How many times as long each may take on ten times the history.
IN_PROPORTION = 12
THE_SAME = 1.5
QUESTIONS = {
    "usage --by account": IN_PROPORTION,
    "utilization --by class": IN_PROPORTION,
    "waits --by partition": IN_PROPORTION,
    "usage --by account --period 2025-11": THE_SAME,
    "utilization --by class --period 2025-11": THE_SAME,
    "bank balance": THE_SAME,
    "job 400001": THE_SAME,
}
OVERVIEW: list[Question] = [
    *(
        (command, options | {"period": month})
        for month in ("2025-11", "2025-10")
        for command, options in [("usage", {}), ("utilization", {"by": "day"}), ("waits", {})]
    ),
    ("usage", {"by": "account", "period": "2025-11"}),
    ("waits", {"by": "partition", "period": "2025-11"}),
    ("bank balance", {}),
]


def time_overview(bench: Bench, store: Path) -> Timing:
    """Its questions come at once, six at a time as from a browser, to a server that has just started."""
    timings = []
    for _ in range(3):
        with serving(bench, store, CAP) as server, ThreadPoolExecutor(6) as pool:
            start = time.perf_counter()
            list(pool.map(server.get, OVERVIEW))
            timings.append(Timing(time.perf_counter() - start, server.peak_mib(), Path()))
    return min(timings, key=lambda timing: timing.seconds)


def time_sync(bench: Bench, lab: Environment, store: Path, jobs: int) -> Timing:
    timings = []
    with live_cluster(bench, lab, first_id=1000 + jobs % HIGHEST_ID) as cluster:
        for _ in range(30):
            cluster.advance(JOBS_PER_SYNC)
            timings.append(bench.time([*CAP, *cluster.sync(store)], cluster.environment(store), runs=1))
    print(f"  at {jobs:,} jobs the first sync took {timings[0].seconds:.2f} s")
    return sorted(timings, key=lambda timing: timing.seconds)[len(timings) // 2]


def measure_history(bench: Bench, jobs: int, days: int) -> dict[str, tuple[Timing, float]]:
    """The text goes through a pipe, because ten years of it would fill a disk."""
    store = bench.empty_store(f"store-scale-{days}")
    env = bench.environment(store)
    producer = shlex.join([str(bench.tool), "jobs", str(jobs), str(days)])
    consumer = shlex.join(map(str, [*CAP, bench.tresor, "import", bench.configuration(jobs, days), "-"]))
    imported = bench.time(["bash", "-o", "pipefail", "-c", f"{producer} | {consumer}"], env, runs=1)
    print(f"  {jobs:,} jobs take {mib_on_disk(store) * 1e6 / jobs:.0f} MiB of disk per million", flush=True)
    bench.run([bench.tresor, "bank", "open", "p", "--account", "project1"], env)
    bench.run([bench.tresor, "bank", "deposit", "p", "cpu=1000000", "--from", "2025-01-01"], env)

    timings: dict[str, tuple[Timing, float]] = {"import": (imported, IN_PROPORTION)}
    for line, goal in QUESTIONS.items():
        timings[line] = bench.time([*CAP, bench.tresor, *line.split()], env, runs=3 if goal == THE_SAME else 2), goal
    timings["the dashboard's overview of a month"] = time_overview(bench, store), THE_SAME
    if lab := bench.lab():
        synced = time_sync(bench, lab, bench.copy_of(store, "store-synced"), jobs)
        timings[f"a sync of {JOBS_PER_SYNC} new jobs, median of 30"] = synced, THE_SAME
    return timings


def run(bench: Bench) -> None:
    print()
    year = measure_history(bench, 10 * bench.jobs, 365)
    decade = measure_history(bench, 100 * bench.jobs, 3650)
    bench.section(f"{100 * bench.jobs:,} jobs in ten years beside {10 * bench.jobs:,} in one, under a cap of 2 GiB")
    for name, (timing, goal) in decade.items():
        bench.at_most(name, timing, year[name][0], goal)
