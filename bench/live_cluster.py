"""A database in slurmdbd's schema that gains jobs between syncs, as the continuation of a generated history."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from harness import Bench, Command, Environment, administrator, sql

DATABASE = "live_cluster"
TABLES = ("bench_job_table", "bench_step_table")
HISTORY_END = 1767225600
INTERVAL_SECONDS = 300

# Most jobs take minutes, some hours and a few days, so that a sync also changes earlier days and months.
LENGTH = "(1 + id_job % 997) * (CASE WHEN id_job % 101 = 0 THEN 400 WHEN id_job % 7 = 0 THEN 20 ELSE 1 END)"
START = """INSERT INTO bench_job_table (job_db_inx, id_job, account, id_user, `partition`, job_name, state, cpus_req,
  nodelist, nodes_alloc, tres_alloc, tres_req, time_submit, time_eligible, time_start)
SELECT seq, seq, CONCAT('project', seq % 1000), 10000 + seq % 3000, 'cpu', 'live', 1, 1, CONCAT('n0000', seq % 10), 1,
  '1=1,2=2000,4=1,5=1', '1=1,2=2000,4=1,5=1', {now} - 60, {now} - 60, {now} - 30 FROM seq_{first}_to_{last};"""
FINISH = f"""INSERT INTO bench_step_table (job_db_inx, id_step, step_name, state, nodelist, nodes_alloc, task_cnt,
  tres_alloc, time_start, time_end, user_sec)
SELECT job_db_inx, -5, 'batch', 3, nodelist, 1, 1, tres_alloc, time_start, time_start + {LENGTH}, 1
FROM bench_job_table WHERE time_end = 0 AND time_start + {LENGTH} <= {{now}};
UPDATE bench_job_table SET state = 3, time_end = time_start + {LENGTH}
WHERE time_end = 0 AND time_start + {LENGTH} <= {{now}};"""


@dataclass
class LiveCluster:
    bench: Bench
    lab: Environment
    client: subprocess.Popen[str]
    next_id: int
    now: int = HISTORY_END

    def advance(self, jobs: int) -> None:
        """Five minutes pass, in which so many jobs start."""
        self.now += INTERVAL_SECONDS
        self.execute((FINISH + START).format(now=self.now, first=self.next_id, last=self.next_id + jobs - 1))
        self.next_id += jobs

    def purge(self) -> None:
        """As slurmdbd's archiving does, to jobs that ended more than two hours ago."""
        for table in TABLES:
            old = f"FROM {table} WHERE time_end BETWEEN 1 AND {self.now - 7200}"
            self.execute(f"CREATE TABLE IF NOT EXISTS {table}_old LIKE {table};")
            self.execute(f"INSERT INTO {table}_old SELECT * {old}; DELETE {old};")

    def restore(self) -> None:
        for table in TABLES:
            self.execute(f"INSERT INTO {table} SELECT * FROM {table}_old;")

    def execute(self, statements: str) -> None:
        assert self.client.stdin is not None and self.client.stdout is not None
        print(statements, "SELECT 'done';", file=self.client.stdin, flush=True)
        if self.client.stdout.readline() != "done\n":
            raise RuntimeError(f"the database refused {statements}")

    def sync(self, store: Path) -> Command:
        url = f"{self.lab['LAB_DB_URL'].rpartition('/')[0]}/{DATABASE}"
        return [self.bench.tresor, "sync", "--store", store, "--database", url]

    def environment(self, store: Path) -> dict[str, str]:
        clock = datetime.fromtimestamp(self.now, UTC).strftime("%Y-%m-%dT%H:%M:%S")
        return self.bench.environment(store, TRESOR_NOW=clock, TRESOR_DB_PASSWORD=self.lab["TRESOR_DB_PASSWORD"])


@contextmanager
def live_cluster(bench: Bench, lab: Environment, first_id: int) -> Iterator[LiveCluster]:
    sql(bench, lab, f"CREATE OR REPLACE DATABASE {DATABASE}; GRANT SELECT ON {DATABASE}.* TO reader@'127.0.0.1'")
    for table in sql(bench, lab, "SHOW TABLES").split():
        sql(bench, lab, f"CREATE TABLE {DATABASE}.{table.replace('hist_', 'bench_')} LIKE {table}")
    for table in ("tres_table", "qos_table", "convert_version_table"):
        sql(bench, lab, f"INSERT INTO {DATABASE}.{table} SELECT * FROM {table}")
    words = [*administrator(lab, "mariadb"), "-BN", "--unbuffered", "--init-command=SET sql_mode = ''", DATABASE]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as client:
        yield LiveCluster(bench, lab, client, first_id)
    sql(bench, lab, f"DROP DATABASE {DATABASE}")
