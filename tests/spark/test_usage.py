"""Apache Spark, run on loopback over an export, gives tresor's totals to the second."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from datetime import datetime
from pathlib import Path

from pyspark.sql import SparkSession

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "spark"))
from usage import FIGURES, usage  # noqa: E402

# What the sample history lacks: recovered and unknown GPUs, a job that never started beside those, a revoked one,
# and three whose times are impossible.
OTHER_SITE = """\
JobID|Account|State|Submit|Start|End|Elapsed|AllocTRES|SubmitLine
1|a|COMPLETED|2025-03-29T22:00:00|2025-03-29T22:00:00|2025-03-30T05:00:00|06:00:00|cpu=4,mem=1G,node=1|srun -G2 x
2|a|COMPLETED|2025-03-29T22:00:00|2025-03-29T23:00:00|2025-03-30T01:00:00|02:00:00|cpu=2,mem=1G,node=1|sbatch y
3|b|COMPLETED|2025-03-29T22:00:00|2025-03-29T23:00:00|2025-03-30T01:00:00|02:00:00|cpu=2,mem=1G,node=1|sbatch y
4|b|CANCELLED|2025-03-29T22:00:00|None|2025-03-29T23:00:00|00:00:00||sbatch y
5|a|REVOKED|2025-03-29T22:00:00|None|2025-03-29T23:00:00|00:00:00||sbatch y
6|a|COMPLETED|2025-03-29T22:00:00|1970-01-02T00:00:00|2025-03-30T01:00:00|9999-00:00:00|cpu=2,mem=1G,node=1|srun -G1 x
7|c|COMPLETED|2025-03-29T22:00:00|2025-03-29T23:00:00|2052-03-30T01:00:00|9862-02:00:00|cpu=2,mem=1G,node=1|srun -G1 x
8|a|COMPLETED|2025-03-29T22:00:00|2025-03-29T23:00:00|2025-03-30T01:00:00|90:00:00|cpu=2,mem=1G,node=1|srun -G1 x
"""

# Moved accounts, dated attributes of each key, a renamed user, every suspect cause, and a job without dates.
DATED_SITE = ROOT / "tests/data/dated-site"


class SparkUsage(unittest.TestCase):
    now = "2025-05-14T10:30:00"

    @classmethod
    def export(cls, name, *options):
        cls.tresor("export", f"{cls.scratch}/{name}", *options)
        return f"{cls.scratch}/{name}"

    @classmethod
    def tresor(cls, *words, stdin=""):
        env = os.environ | {"TRESOR_STORE": f"{cls.scratch}/store", "TZ": "Europe/Berlin", "TRESOR_NOW": cls.now}
        command = [os.environ["TRESOR_BINARY"], *map(str, words)]
        return subprocess.run(command, env=env, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout

    @classmethod
    def setUpClass(cls):
        cls.scratch = cls.enterClassContext(tempfile.TemporaryDirectory())
        cls.tresor("import", "--cluster", "other", "-", stdin=OTHER_SITE)
        cls.without_tree = cls.export("without-tree")
        cls.tresor("import", "--as-of", cls.now, ROOT / "examples/mysqldump.sql.gz")
        cls.tresor("import", "--as-of", "2025-03-01", DATED_SITE / "associations.txt")
        files = ("jobs.txt", "undated.txt", "suspended.sql", "passwd", "group")
        cls.tresor("import", "--as-of", "2025-04-20T06:00:00", *(DATED_SITE / name for name in files))
        cls.before_renames = cls.export("before-renames", "--cluster", "007", "--to", "2025-04-02")
        cls.tresor("import", "--as-of", "2025-04-01T10:00:00", DATED_SITE / "associations-later.txt")
        for sheet in ("accounts", "users", "groups", "wckeys", "qos", "faculties"):
            cls.tresor("org", "import", "--cluster", "007", DATED_SITE / f"{sheet}.csv")
        cls.tresor("org", "import", ROOT / "examples/faculties.csv")
        cls.tresor(
            "org", "set", "account", "chem02", "parent=physics", "--from", "2025-03-05T11:22:33", "--cluster", "hist"
        )
        cls.tresor("org", "set", "node", "ga001", "owner=physics")
        cls.now = "2025-05-14T10:31:00"
        cls.exports = [cls.export(name, "--cluster", name) for name in ("hist", "007", "other")]

        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        os.environ["PYSPARK_PYTHON"] = sys.executable
        settings = {
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.shuffle.partitions": "2",
            # For so few rows, compiling code and planning again take longer than the work.
            "spark.sql.adaptive.enabled": "false",
            "spark.sql.codegen.wholeStage": "false",
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
            "spark.sql.warehouse.dir": f"{cls.scratch}/warehouse",
        }
        cls.spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
        cls.addClassCleanup(cls.spark.stop)

    def compare(self, by, start=None, end=None, exports=None, account=None, options=()):
        options = [
            *options,
            *(["--from", start, "--to", end] if start else []),
            *(["--account", account] if account else []),
        ]
        grouping = ["--by", ",".join(by)] if by else []
        expected = json.loads(self.tresor("usage", *grouping, *options, "--format", "json"))
        times = [int(datetime.fromisoformat(time).timestamp()) if time else None for time in (start, end)]
        found = usage(self.spark, exports or self.exports, by, *times, account)

        def figures(rows):
            return {tuple(row[key] for key in by): [row[figure] for figure in FIGURES] for row in rows}

        self.assertTrue(expected)
        self.assertEqual(figures(found), figures(expected))

    def test_everything(self):
        self.compare(["cluster", "account", "suspect", "partition", "wckey"])

    def test_levels_follow_moves(self):
        self.compare(["cluster", "level1", "level2", "level3"])

    def test_attributes_of_accounts(self):
        self.compare(["faculty", "funder", "dean"])

    def test_attributes_of_users_groups_workload_keys_and_qos(self):
        self.compare(["user", "group", "status", "department", "programme", "priority"])

    def test_an_account_in_a_window_with_moves(self):
        day = ("2025-03-31T23:30:00+02:00", "2025-04-02T12:00:00+02:00")
        self.compare([], *day, exports=self.exports[:2], account="engineering")

    def test_pseudonyms_keep_the_tree(self):
        hidden = self.export("hidden", "--cluster", "007", "--pseudonymise")
        self.compare(["level1"], exports=[hidden], options=["--cluster", "007"])
        with self.assertRaisesRegex(SystemExit, "without free text"):
            usage(self.spark, [hidden, *self.exports], ["faculty"], None, None)

    def test_a_rename_reaches_older_exports(self):
        later = self.export("after-renames", "--cluster", "007", "--from", "2025-04-02")
        start, end = "2025-01-01T00:00:00+01:00", "2025-05-01T00:00:00+02:00"
        self.compare(
            ["cluster", "user"], start, end, exports=[later, self.before_renames], options=["--cluster", "007"]
        )

    def test_refuses_what_the_exports_cannot_tell(self):
        for by, message in (("level1", "no tree of accounts"), ("owner", "belongs to nodes"), ("facutly", "faculty")):
            with self.assertRaisesRegex(SystemExit, message):
                usage(self.spark, [self.without_tree, self.exports[0]], [by], None, None)

    def test_exports_that_overlap(self):
        exports = [*self.exports[1:], *self.exports[1:]]
        exports += [
            self.export(f"month-{month}", "--cluster", "hist", "--period", f"2025-{month:02}") for month in range(1, 6)
        ]
        self.compare(["cluster", "faculty"], exports=exports)

    def test_the_day_of_a_clock_change(self):
        self.compare(["cluster", "account"], "2025-03-30T00:00:00+01:00", "2025-03-31T00:00:00+02:00")

    def test_a_window_that_starts_within_a_suspension(self):
        query = "SELECT min(run_gaps) AS gaps FROM jobs WHERE cluster = 'hist'"
        gap = json.loads(self.tresor("sql", query, "--format", "json"))[0]["gaps"].split(",")[0]
        middle = sum(map(int, gap.split("-"))) // 2
        start, end = (datetime.fromtimestamp(time).astimezone().isoformat() for time in (middle, middle + 40 * 86400))
        self.compare(["cluster", "partition"], start, end)


if __name__ == "__main__":
    unittest.main(warnings="ignore")  # PySpark leaves its sockets to the garbage collector.
