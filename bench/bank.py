"""The balances of 1,000 projects, beside the usage of their accounts."""

import json
from datetime import date, timedelta

from harness import Bench

PROJECTS = 1000
ROUNDS = 50  # Each has its own dates, as grants do.
COUNTER = (
    "ClusterName=bench Account={} UserName= Partition= UsageRaw/Norm/Efctv=0/0/0 "
    "GrpTRESMins=cpu=60000000(0),gres/gpu=600000(0) GrpTRESRunMins=cpu=N(0)\n"
)


def run(bench: Bench) -> None:
    jobs = 10 * bench.jobs
    store = bench.copy_of(bench.store(jobs), "store-bank")
    env = bench.environment(store)
    accounts = [f"project{number}" for number in range(PROJECTS)]
    limits = bench.work / "assoc_mgr.txt"
    limits.write_text("".join(map(COUNTER.format, accounts)))
    bench.run([bench.tresor, "import", limits], env)
    for turn in range(ROUNDS):
        start = date(2025, 1, 1) + timedelta(days=3 * turn)
        dates = ["--from", str(start), "--to", str(start + timedelta(days=300))]
        bench.run([bench.tresor, "bank", "adopt", "--account", ",".join(accounts[turn::ROUNDS]), *dates], env)

    bench.section("The bank")
    usage = bench.time_tresor(store, "usage", "--by", "account", "--format", "json")
    used = {row["account"]: row["cpu_seconds"] for row in json.loads(usage.output.read_text())}
    balance = bench.time_tresor(store, "bank", "balance", "--format", "json")
    rows = json.loads(balance.output.read_text())
    if len(rows) != 2 * PROJECTS or rows[0]["used_seconds"] != used[rows[0]["project"]]:
        raise RuntimeError("the balances disagree with usage")
    bench.at_most(f"{PROJECTS:,} balances at {jobs:,} jobs, to usage by account", balance, usage, 3)
