"""The balances of 1,000 projects, beside the usage of their accounts; and what refunds and grants add."""

import json
from datetime import date, timedelta
from pathlib import Path

from harness import Bench, Command, Timing

PROJECTS = 1000
ROUNDS = 50  # Each has its own dates, as grants do.
REFUNDS = 50_000
GRANTS = 2000
MOST_MIB = 512
COUNTER = (
    "ClusterName=bench Account={} UserName= Partition= UsageRaw/Norm/Efctv=0/0/0 "
    "GrpTRESMins=cpu=60000000(0),gres/gpu=600000(0) GrpTRESRunMins=cpu=N(0)\n"
)


def with_projects(bench: Bench, jobs: int, name: str) -> Path:
    store = bench.copy_of(bench.store(jobs), name)
    env = bench.environment(store)
    accounts = [f"project{number}" for number in range(PROJECTS)]
    limits = bench.work / "assoc_mgr.txt"
    limits.write_text("".join(map(COUNTER.format, accounts)))
    bench.run([bench.tresor, "import", limits], env)
    for turn in range(ROUNDS):
        start = date(2025, 1, 1) + timedelta(days=3 * turn)
        dates = ["--from", str(start), "--to", str(start + timedelta(days=300))]
        bench.run([bench.tresor, "bank", "adopt", "--account", ",".join(accounts[turn::ROUNDS]), *dates], env)
    return store


def at_most_in_memory(bench: Bench, name: str, ours: Timing, peer: Timing, times: int) -> None:
    ratio = ours.seconds / peer.seconds
    bench.report(name, ours, peer, ratio, f"{times}, {MOST_MIB} MiB", ratio <= times and ours.peak_mib <= MOST_MIB)


def post(bench: Bench, what: str, store: Path, *words: str) -> None:
    bench.run([bench.tool.with_name("bench-bank-tool"), what, store, *words], bench.environment(store))


def refunded_seconds(report: Timing) -> int:
    return sum(row["refunded_seconds"] for row in json.loads(report.output.read_text()))


def time_refunds(bench: Bench) -> None:
    plain = with_projects(bench, bench.jobs, "store-closed")
    bench.run([bench.tresor, "bank", "close", "--period", "2025-11"], bench.environment(plain))

    one = bench.copy_of(plain, "store-refunded")
    bench.run([bench.tresor, "bank", "refund", "--job", str(bench.jobs * 3 // 4)], bench.environment(one))
    statement: Command = [bench.tresor, "bank", "statement", "--period", "2025-12", "--by", "user", "--format", "json"]
    with_one, without = bench.time_in_turns((statement, one), (statement, plain), 5)
    if refunded_seconds(with_one) == 0:
        raise RuntimeError("the statement lacks the refund")
    at_most_in_memory(bench, "A statement by user after one old refund, to none", with_one, without, 2)

    many = bench.copy_of(plain, "store-refunded")
    every = max(bench.jobs // REFUNDS, 1)
    post(bench, "refunds", many, str(every))
    balance: Command = [bench.tresor, "bank", "balance", "--format", "json"]
    with_many, without = bench.time_in_turns((balance, many), (balance, plain), 21)
    if refunded_seconds(with_many) == 0:
        raise RuntimeError("the balances lack the refunds")
    at_most_in_memory(bench, f"Balances after {bench.jobs // every:,} refunds, to none", with_many, without, 2)


def time_grants(bench: Bench) -> None:
    def balance_with(grants: int) -> Timing:
        store = bench.copy_of(bench.store(bench.jobs), "store-grants")
        bench.run([bench.tresor, "bank", "open", "many", "--account", "project1"], bench.environment(store))
        post(bench, "grants", store, "many", str(grants))
        return bench.time_tresor(store, "bank", "balance", "--format", "json")

    few = balance_with(GRANTS)
    at_most_in_memory(bench, f"A balance of {10 * GRANTS:,} grants, to {GRANTS:,}", balance_with(10 * GRANTS), few, 12)


def time_balances(bench: Bench) -> None:
    jobs = 10 * bench.jobs
    store = with_projects(bench, jobs, "store-bank")
    usage = bench.time_tresor(store, "usage", "--by", "account", "--format", "json")
    used = {row["account"]: row["cpu_seconds"] for row in json.loads(usage.output.read_text())}
    balance = bench.time_tresor(store, "bank", "balance", "--format", "json")
    rows = json.loads(balance.output.read_text())
    if len(rows) != 2 * PROJECTS or rows[0]["used_seconds"] != used[rows[0]["project"]]:
        raise RuntimeError("the balances disagree with usage")
    bench.at_most(f"{PROJECTS:,} balances at {jobs:,} jobs, to usage by account", balance, usage, 3)


def run(bench: Bench) -> None:
    bench.section("The bank")
    time_balances(bench)
    time_refunds(bench)
    time_grants(bench)
