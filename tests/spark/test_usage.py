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
# three whose times are impossible, and one without dates.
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
UNDATED = "JobID|Account|State|Elapsed|AllocTRES\n900|a|COMPLETED|01:00:00|cpu=8,mem=1G,node=1\n"


class SparkUsage(unittest.TestCase):
    @classmethod
    def tresor(cls, *words, stdin=""):
        env = os.environ | {"TRESOR_STORE": f"{cls.scratch}/store", "TZ": "Europe/Berlin"}
        command = [os.environ["TRESOR_BINARY"], *map(str, words)]
        return subprocess.run(command, env=env, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout

    @classmethod
    def setUpClass(cls):
        cls.scratch = cls.enterClassContext(tempfile.TemporaryDirectory())
        cls.tresor("import", "--as-of", "2025-05-14T10:30:00", ROOT / "examples" / "mysqldump.sql.gz")
        cls.tresor("import", "--cluster", "007", "-", stdin=OTHER_SITE)
        cls.tresor("import", "--cluster", "007", "-", stdin=UNDATED)
        cls.exports = [f"{cls.scratch}/hist", f"{cls.scratch}/other"]
        cls.tresor("export", "--cluster", "hist", "--pseudonymise", cls.exports[0])
        cls.tresor("export", "--cluster", "007", cls.exports[1])

        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        os.environ["PYSPARK_PYTHON"] = sys.executable
        settings = {
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.warehouse.dir": f"{cls.scratch}/warehouse",
        }
        cls.spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
        cls.addClassCleanup(cls.spark.stop)

    def compare(self, by, start=None, end=None, exports=None):
        window = ["--from", start, "--to", end] if start else []
        expected = json.loads(self.tresor("usage", "--by", ",".join(by), *window, "--format", "json"))
        times = [int(datetime.fromisoformat(time).timestamp()) if time else None for time in (start, end)]
        found = usage(self.spark, exports or self.exports, by, *times)

        def figures(rows):
            return {tuple(row[key] for key in by): [row[figure] for figure in FIGURES] for row in rows}

        self.assertTrue(expected)
        self.assertEqual(figures(found), figures(expected))

    def test_everything(self):
        self.compare(["cluster", "account"])

    def test_exports_that_overlap(self):
        exports = [*self.exports[1:], *self.exports[1:]]
        for month in range(1, 6):
            exports.append(f"{self.scratch}/month-{month}")
            self.tresor("export", "--cluster", "hist", "--period", f"2025-{month:02}", exports[-1])
        self.compare(["cluster", "account"], exports=exports)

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
