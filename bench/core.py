"""Import and usage, beside plain DuckDB."""

import json

from harness import Bench, Command, Timing, median_pair

COPY = "COPY (FROM read_csv('{}', delim='|', quote='', header=true, all_varchar=true)) TO '{}'"
SUM = """SELECT account, count(*), sum(cpus * run_seconds), sum(gpus * run_seconds), sum(mem_mib * run_seconds),
sum(billing * run_seconds) FROM read_parquet('{}/data/*-jobs.parquet', union_by_name=true)
WHERE run_start < 1767225600 AND run_end > 1735689600 GROUP BY account ORDER BY account"""
KEYS = ("account", "jobs", "cpu_seconds", "gpu_seconds", "mem_mib_seconds", "billing_seconds")


def measure(bench: Bench, jobs: int, import_goal: float) -> tuple[Timing, Timing]:
    text = bench.text(jobs)
    store = bench.work / f"store-{jobs}-365"
    command: Command = [bench.tresor, "import", bench.configuration(jobs), text]
    copy: Command = [bench.tool, "sql", COPY.format(text, bench.work / "copy.parquet")]
    pairs = [
        (bench.time(command, bench.environment(bench.empty_store(store.name)), runs=1), bench.time(copy, runs=1))
        for _ in range(3)
    ]
    imported, copied = median_pair(pairs)
    bench.made.add(store)
    bench.at_most(f"import {jobs:,} jobs, to DuckDB's copy", imported, copied, import_goal)

    question: Command = [bench.tresor, "usage", "--by", "account", "--period", "2025", "--format", "json"]
    usage, summed = bench.time_in_turns((question, store), ([bench.tool, "sql", SUM.format(store)], store), 9)
    ours = ["|".join(str(row[key]) for key in KEYS) for row in json.loads(usage.output.read_text())]
    if ours != summed.output.read_text().splitlines():
        raise RuntimeError("usage and DuckDB's sum disagree")
    bench.at_most(f"a year's usage by account at {jobs:,}, to DuckDB's sum", usage, summed, 2)
    return imported, usage


def run(bench: Bench) -> None:
    bench.section("Import and usage")
    small = measure(bench, bench.jobs, 2)
    large = measure(bench, 10 * bench.jobs, 1.5)
    bench.at_most("import of ten times the jobs, to the smaller", large[0], small[0], 12)
    bench.at_most("usage of ten times the jobs, to the smaller", large[1], small[1], 12)
