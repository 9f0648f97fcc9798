"""A first sync beside mariadb-dump, and a sync with nothing new beside one on a tenth of the history."""

import time

from harness import Bench, Environment, Timing, administrator, mib_on_disk, sql

TENTH = "tenth_of_history"
MOST_MIB_ON_DISK = 280


def copy_last_tenth(bench: Bench, lab: Environment) -> None:
    """The copy has every unfinished job, so the two differ only in their past."""
    count = int(sql(bench, lab, "SELECT COUNT(*) FROM hist_job_table"))
    last_tenth = f"SELECT job_db_inx, time_submit FROM hist_job_table ORDER BY 1 LIMIT 1 OFFSET {count * 9 // 10}"
    key, submit = sql(bench, lab, last_tenth).split()
    conditions: dict[str | tuple[str, ...], str] = {
        "_job_table": f"job_db_inx >= {key} OR time_end = 0",
        ("_step_table", "_suspend_table"): f"job_db_inx IN (SELECT job_db_inx FROM {TENTH}.hist_job_table)",
        ("_hour_table", "_day_table", "_month_table"): f"time_start >= {submit}",
    }
    sql(bench, lab, f"CREATE OR REPLACE DATABASE {TENTH}; GRANT SELECT ON {TENTH}.* TO reader@'127.0.0.1'")
    for table in sorted(sql(bench, lab, "SHOW TABLES").split()):
        condition = next((text for ending, text in conditions.items() if table.endswith(ending)), "TRUE")
        copy = f"{TENTH}.{table}"
        sql(bench, lab, f"CREATE TABLE {copy} LIKE {table}; INSERT INTO {copy} SELECT * FROM {table} WHERE {condition}")
    time.sleep(3)  # A sync trusts no update_time younger than two seconds.


def run(bench: Bench) -> None:
    lab = bench.lab()
    if lab is None:
        return

    def sync(url: str, store: str, runs: int) -> Timing:
        return bench.time([bench.tresor, "sync", "--store", bench.work / store, "--database", url], lab, runs)

    bench.section("Sync from the database")
    # A sync trusts update_time once the server shows one. A live slurmdbd writes every hour, but this one never does.
    sql(bench, lab, "; ".join(f"UPDATE hist_last_ran_table SET hourly_rollup = hourly_rollup {by} 1" for by in "+-"))
    dump = [*administrator(lab, "mariadb-dump"), "--single-transaction", "--result-file=/dev/null", lab["LAB_DB_NAME"]]
    whole = lab["LAB_DB_URL"]
    dumped = bench.time(dump, runs=2)  # The first run fills the server's cache, for both.
    first = sync(whole, bench.empty_store("store-lab").name, runs=1)
    bench.made.add(bench.work / "store-lab")
    bench.at_most("a first sync, to mariadb-dump", first, dumped, 1.5)
    mib = mib_on_disk(bench.work / "store-lab") * 1e6 / bench.jobs
    print(f"  A million synced jobs take {mib:.0f} MiB of disk; the goal is at most {MOST_MIB_ON_DISK}.")
    if mib > MOST_MIB_ON_DISK:
        bench.missed.append("the disk of a synced store")

    copy_last_tenth(bench, lab)
    tenth = f"{whole.rpartition('/')[0]}/{TENTH}"
    sync(tenth, bench.empty_store("sync-tenth").name, runs=1)
    idle, idle_tenth = sync(whole, "store-lab", runs=5), sync(tenth, "sync-tenth", runs=5)
    bench.at_most("nothing new, to the same on a tenth of the history", idle, idle_tenth, 1.5)
    sql(bench, lab, f"DROP DATABASE {TENTH}")
