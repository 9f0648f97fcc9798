"""What checking each read costs, and a job with very many steps."""

from pathlib import Path

from harness import Bench, Command, Timing

MOST_MIB = 512
START = 1740787200
COLUMNS = "JobID|User|Account|State|Submit|Start|End|Elapsed|AllocTRES|NodeList|NTasks|TotalCPU|MaxRSS|JobName"


def compare_with_unchecked(bench: Bench, store: Path, name: str, words: Command, rounds: int) -> None:
    # Neither side goes through the launcher, whose start would count as checking.
    checked, unchecked = (bench.tresor.with_name(program) for program in ("tresor-engine", "tresor-unchecked"))
    ours, peer = bench.time_in_turns(([checked, *words], store), ([unchecked, *words], store), rounds)
    if ours.output.read_bytes() != peer.output.read_bytes():
        raise RuntimeError(f"{name}: the answer changes when reads are checked")
    bench.at_most(f"{name}, to unchecked reads", ours, peer, 1.1)


def job_with_steps(bench: Bench, steps: int) -> Path:
    path = bench.work / f"steps-{steps}.txt"
    with path.open("w") as file:
        print(COLUMNS, file=file)
        tres = "cpu=4,mem=8G,node=1|n001"
        print(f"7|ada|optics|COMPLETED|{START}|{START}|{START + steps}||{tres}||||sweep", file=file)
        for step in range(steps):
            times = f"{START + step}|{START + step}|{START + step + 1}|00:00:01"
            print(f"7.{step}||optics|COMPLETED|{times}|{tres}|4|00:03.{step % 1000:03}|{step + 1}K|solve", file=file)
    return path


def import_twice(bench: Bench, steps: int) -> tuple[Timing, Timing]:
    store = bench.work / "store-steps"
    command: Command = [bench.tresor, "import", job_with_steps(bench, steps)]
    first = bench.time(command, bench.environment(store), runs=3, before=lambda: bench.empty_store(store.name))
    again = bench.time(command, bench.environment(store), runs=3)
    stored = bench.run([bench.tresor, "sql", "SELECT count(*) FROM steps"], bench.environment(store))
    if int(stored.split()[-1]) != steps:
        raise RuntimeError(f"{steps} steps were imported, and the store has: {stored}")
    return first, again


def run(bench: Bench) -> None:
    bench.section("Checked reads")
    store = bench.store(bench.jobs)
    job = str(bench.jobs // 2)
    compare_with_unchecked(bench, store, "one job", ["job", job], 40)
    compare_with_unchecked(bench, store, "sacct -j of one job", ["sacct", "-j", job], 40)
    compare_with_unchecked(bench, store, "a year's usage by account", ["usage", "--by", "account"], 20)
    compare_with_unchecked(bench, store, "a month's jobs", ["jobs", "--period", "2025-06", "--format", "csv"], 10)
    compare_with_unchecked(bench, store, "every column of every job", ["sql", "SELECT max(COLUMNS(*)) FROM jobs"], 10)

    bench.section("One job with many steps")
    steps = bench.jobs // 25
    timings = zip(import_twice(bench, steps), import_twice(bench, 10 * steps), strict=True)
    for name, (small, large) in zip(("import", "second import"), timings, strict=True):
        ratio = large.seconds / small.seconds
        is_met = ratio <= 12 and large.peak_mib <= MOST_MIB
        bench.report(f"{name} of {10 * steps:,} steps, to a tenth", large, small, ratio, f"12, {MOST_MIB} MiB", is_met)
