"""Sums usage over one or more folders that `tresor export` wrote, and prints it as JSON.

spark-submit usage.py --by cluster,account --from 2025-03-01T00:00:00+01:00 site-a site-b
"""

import argparse
import json
from collections.abc import Sequence
from datetime import datetime
from functools import reduce
from pathlib import Path
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession, functions

SCHEMA_VERSION = 1
FIGURES = (
    "jobs",
    "cpu_seconds",
    "gpu_seconds",
    "mem_mib_seconds",
    "billing_seconds",
    "gpu_seconds_recovered",
    "gpu_unknown_jobs",
)


def read_jobs(spark: SparkSession, export: str) -> DataFrame:
    version = spark.read.json(f"{export}/manifest.json", multiLine=True).collect()[0]["schema_version"]
    if version != SCHEMA_VERSION:
        raise SystemExit(f"{export} has schema {version}, and this query is for schema {SCHEMA_VERSION}")
    # Or a cluster named 007 would become the number 7.
    spark.conf.set("spark.sql.sources.partitionColumnTypeInference.enabled", "false")
    return spark.read.parquet(f"{export}/jobs")


def total(figure: str) -> Column:
    """Unknown if some jobs lack the figure and none that started has it."""
    is_unknown = f"count_if({figure} IS NULL) > 0 AND count_if({figure} IS NOT NULL AND started = 1) = 0"
    if figure == "gpu_seconds":  # Jobs that are known to have had some GPUs rule out a total of 0.
        is_unknown += " OR (sum(gpu_seconds) = 0 AND sum(gpus_least * seconds) > 0)"
    return functions.expr(f"if({is_unknown}, NULL, sum({figure}))")


def usage(
    spark: SparkSession, exports: Sequence[str], by: Sequence[str], start: int | None, end: int | None
) -> list[dict[str, Any]]:
    tables = [read_jobs(spark, export) for export in exports]
    reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), tables).createOrReplaceTempView("jobs")
    query = Path(__file__).with_suffix(".sql").read_text()
    jobs = spark.sql(query, args={"from_time": start, "to_time": end})
    sums = jobs.groupBy(*by).agg(*(total(figure).alias(figure) for figure in FIGURES))
    return [row.asDict() for row in (sums.orderBy(*by) if by else sums).collect()]


def moment(text: str) -> int:
    time = datetime.fromisoformat(text)
    if time.tzinfo is None:
        raise argparse.ArgumentTypeError("sites differ in their zones, so give an offset, such as +01:00")
    return int(time.timestamp())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("exports", nargs="+", metavar="EXPORT")
    parser.add_argument("--by", type=lambda text: text.split(","), default=[], help="columns of jobs")
    parser.add_argument("--from", dest="start", type=moment, metavar="TIME")
    parser.add_argument("--to", dest="end", type=moment, metavar="TIME", help="exclusive")
    options = parser.parse_args()
    spark = SparkSession.builder.appName("tresor usage").getOrCreate()
    print(json.dumps(usage(spark, options.exports, options.by, options.start, options.end), indent=1))


if __name__ == "__main__":
    main()
