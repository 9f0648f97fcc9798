"""The drop-in commands, beside the real sacct and sreport on the same history."""

import filecmp
import json
import random
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from pathlib import Path

from harness import Bench, Environment, Timing, median_pair, sql
from server import serving_clients

YEAR = "start=2024-05-14 end=2025-05-14"
MONTH = "start=2025-03-01 end=2025-04-01"
MONTH_STARTS = [f"{2024 + month // 12}-{month % 12 + 1:02}-01" for month in range(5, 17)]
SAMPLES = 20
MOST_MIB = 512
SIX_FIELDS = "JobID,User,AllocNodes,AllocCPUS,Elapsed,AllocTRES"

# The name, the command, and how many times as fast as Slurm tresor should be.
QUERIES = [
    ("sacct: a year of jobs", f"sacct -a -X -P -o {SIX_FIELDS} -S 2024-05-14 -E 2025-05-14", 20),
    ("sacct: a month of every field", "sacct -a -P -o ALL -S 2025-03-01 -E 2025-04-01", 20),
    ("sacct: a day as JSON", "sacct -a --json -S 2025-03-12 -E 2025-03-13", 20),
    ("sreport: a year's cluster utilisation", f"sreport -T ALL cluster Utilization {YEAR}", 1),
    ("sreport: a month by account", f"sreport -T cpu,gres/gpu cluster AccountUtilizationByUser {MONTH}", 10),
    ("sreport: a year by account", f"sreport -T cpu,gres/gpu cluster AccountUtilizationByUser {YEAR}", 100),
    ("sreport: a year's top users", f"sreport user TopUsage {YEAR}", 100),
    ("sreport: a month's job sizes", f"sreport job SizesByAccount FlatView {MONTH}", 100),
]


def are_equal(ours: Path, theirs: Path, is_json: bool) -> bool:
    if is_json:
        return bool(json.loads(ours.read_bytes())["jobs"] == json.loads(theirs.read_bytes())["jobs"])
    return filecmp.cmp(ours, theirs, shallow=False)


def small_queries(bench: Bench, lab: Environment) -> list[tuple[str, list[str], int]]:
    """Each kind with its random commands, and how many times as fast as Slurm it should be from the store."""
    chance = random.Random(1)
    finished = "SELECT id_job FROM hist_job_table WHERE time_end > 0 AND job_db_inx >= {} ORDER BY job_db_inx LIMIT 1"
    jobs = [sql(bench, lab, finished.format(chance.randrange(bench.jobs * 9 // 10))).strip() for _ in range(SAMPLES)]
    users = sql(bench, lab, "SELECT DISTINCT user FROM hist_assoc_table WHERE user <> '' AND NOT deleted ORDER BY 1")
    months = [f"-S {first} -E {last}" for first, last in pairwise(MONTH_STARTS)]
    return [
        ("one job", [f"sacct -j {job}" for job in jobs], 3),
        (
            "one user's month",
            [f"sacct -u {user} -X {chance.choice(months)}" for user in chance.sample(users.split(), SAMPLES)],
            2,
        ),
    ]


def compare_small_queries(bench: Bench, lab: Environment, env: Environment) -> None:
    with serving_clients(bench, env) as server:
        for kind, lines, goal in small_queries(bench, lab):
            routes = {
                "from the store": (env, goal),
                "through the server": ({**env, "TRESOR_SERVER": server.address}, 5),
            }
            pairs: dict[str, list[tuple[Timing, Timing]]] = {route: [] for route in routes}
            for line in lines:
                theirs = bench.time(line.split(), lab, runs=3, keep="peer")
                for route, (own_env, _) in routes.items():
                    ours = bench.time([bench.tresor, *line.split()], own_env, runs=3)
                    pairs[route].append((ours, theirs))
                    if not are_equal(ours.output, theirs.output, is_json=False):
                        bench.missed.append(f"{line} differs {route}")
            for route, (_, times) in routes.items():
                bench.faster(f"sacct: {kind} {route}, median of {SAMPLES}", *median_pair(pairs[route]), times)


def run(bench: Bench) -> None:
    lab = bench.lab()
    if lab is None:
        print("\nThe comparison with Slurm needs root and the packages that 'make slurm-lab' installs.")
        return
    env = lab | {"TRESOR_STORE": str(bench.lab_store(lab))}
    bench.section(f"Beside the real Slurm, at {bench.jobs:,} jobs")
    for name, line, goal in QUERIES:
        words = line.split()
        theirs = bench.time(words, lab, runs=5 if goal <= 10 else 1, keep="peer")
        ours = bench.time([bench.tresor, *words], env, runs=5 if goal <= 10 else 3)
        bench.faster(name, ours, theirs, goal)
        if ours.peak_mib >= MOST_MIB:
            bench.missed.append(f"{name} takes {ours.peak_mib:.0f} MiB")
        # In a process of its own, because its memory would count towards the next commands'.
        with ProcessPoolExecutor(1) as pool:
            is_equal = pool.submit(are_equal, ours.output, theirs.output, "--json" in words).result()
        if not is_equal:
            print("  THE ANSWERS DIFFER")
            bench.missed.append(f"{name} differs")
    compare_small_queries(bench, lab, env)
