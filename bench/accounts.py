"""Reports on a parent account, beside the same with a tenth of the sub-accounts."""

import json
from pathlib import Path

from harness import Bench

FEW = 3_000
MOST_MIB = 512
JOB = "COMPLETED|2025-06-02T08:00:00|2025-06-02T08:00:00|2025-06-02T09:00:00|cpu=1,mem=1G,node=1"
QUESTIONS = (
    "usage --account parent",
    "usage --account parent --by account --tree",
    "usage --where level1=parent",
    "waits --account parent",
    "jobs --account parent --sort end --limit 10",
)


def make_store(bench: Bench, accounts: int) -> Path:
    """Each sub-account has one job of a CPU hour, and so has one account beside the parent."""
    parents = {"parent": "root", "other": "root"} | {f"sub{number}": "parent" for number in range(accounts)}
    tree = bench.work / "accounts-tree.txt"
    tree.write_text(
        "Cluster|Account|User|ParentName\n" + "".join(f"alpha|{name}||{parent}\n" for name, parent in parents.items())
    )
    jobs = bench.work / "accounts-jobs.txt"
    jobs.write_text(
        "JobID|Cluster|User|Account|State|Submit|Start|End|AllocTRES\n"
        + "".join(f"{number}|alpha|ada|{name}|{JOB}\n" for number, name in enumerate(parents) if name != "parent")
    )
    store = bench.empty_store(f"store-accounts-{accounts}")
    bench.run([bench.tresor, "import", tree, jobs], bench.environment(store))
    answer = bench.run([bench.tresor, "usage", "--account", "parent", "--format", "json"], bench.environment(store))
    if json.loads(answer)[0]["cpu_seconds"] != 3600 * accounts:
        raise RuntimeError("the parent's usage is not that of its sub-accounts")
    return store


def run(bench: Bench) -> None:
    bench.section(f"{10 * FEW:,} sub-accounts beside {FEW:,}")
    few, many = make_store(bench, FEW), make_store(bench, 10 * FEW)
    for line in QUESTIONS:
        timing = bench.time_tresor(many, *line.split(), runs=3)
        bench.at_most(line, timing, bench.time_tresor(few, *line.split(), runs=3), 12)
        if timing.peak_mib > MOST_MIB:
            bench.missed.append(f"{line}, in {MOST_MIB} MiB")
