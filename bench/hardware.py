"""Reports by hardware beside the plainest report, and on ten times the jobs and nodes."""

from harness import Bench

REPORTS = ["usage --by class", "utilization --by class", "utilization --by node", "features", "waits --by partition"]
BY_CLASS = REPORTS[:2]
YEAR = ("--period", "2025")


def run(bench: Bench) -> None:
    store = bench.store(bench.jobs)
    timings = {report: bench.time_tresor(store, *report.split(), *YEAR) for report in REPORTS}

    bench.section(f"A year of {bench.jobs:,} jobs by class, beside usage by account")
    by_account = bench.time_tresor(store, "usage", "--by", "account", *YEAR)
    for report in BY_CLASS:
        bench.at_most(report, timings[report], by_account, 5)

    # The generated cluster has nodes in proportion to its jobs.
    bench.section(f"{10 * bench.jobs:,} jobs on ten times the nodes, beside {bench.jobs:,}")
    large = bench.store(10 * bench.jobs)
    for report in REPORTS:
        bench.at_most(report, bench.time_tresor(large, *report.split(), *YEAR, runs=3), timings[report], 12)

    bench.section(f"All {10 * bench.jobs:,} jobs, beside usage by account")
    for report in ("utilization --by class", "waits --by partition"):
        pair = bench.time_in_turns(
            ([bench.tresor, *report.split()], large), ([bench.tresor, "usage", "--by", "account"], large), 9
        )
        bench.at_most(report, *pair, 2)
