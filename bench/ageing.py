"""A store after many small syncs, beside one that read the same jobs at once."""

import os
import time

from harness import Bench, mib_on_disk
from live_cluster import live_cluster

SYNCS = int(os.environ.get("BENCH_SYNCS", "10000"))
JOBS_PER_SYNC = 10
SYNCS_PER_PURGE = 100


def run(bench: Bench) -> None:
    lab = bench.lab()
    if lab is None:
        return
    aged, fresh = (bench.copy_of(bench.store(bench.jobs), name) for name in ("store-aged", "store-fresh"))
    with live_cluster(bench, lab, first_id=2 * bench.jobs) as cluster:
        print(f"\nAfter so many syncs of {JOBS_PER_SYNC} new jobs, on top of {bench.jobs:,}")
        start = time.perf_counter()
        for count in range(1, SYNCS + 1):
            cluster.advance(JOBS_PER_SYNC)
            bench.time(cluster.sync(aged), cluster.environment(aged), runs=1)
            if count % SYNCS_PER_PURGE == 0:
                cluster.purge()
            if count % (SYNCS // 5) == 0:
                each, start = (time.perf_counter() - start) / (SYNCS // 5), time.perf_counter()
                files = len(list((aged / "data").iterdir()))
                print(f"{count:>8,}: {mib_on_disk(aged):.1f} MiB in {files} files, {each:.3f} s a sync", flush=True)
        cluster.restore()
        bench.run(cluster.sync(fresh), cluster.environment(fresh))
        print(f"   fresh: {mib_on_disk(fresh):.1f} MiB in {len(list((fresh / 'data').iterdir()))} files")

        bench.section(f"After {SYNCS:,} syncs, beside a fresh store")
        for line in [
            "usage --by account",
            "usage --by day --from 2026-01-01",
            "utilization --by class --from 2026-01-01",
            f"sacct -j {cluster.next_id - 100}",
            "sacct -a -P -S 2026-01-01",
        ]:
            ours, theirs = (
                bench.time([bench.tresor, *line.split()], cluster.environment(store), runs=15, keep=f"{store.name}.txt")
                for store in (aged, fresh)
            )
            bench.at_most(line, ours, theirs, 1.2)
            if ours.output.read_bytes() != theirs.output.read_bytes():
                raise RuntimeError(f"{line}: the two stores differ")
        bench.run([bench.tresor, "verify"], cluster.environment(aged))
