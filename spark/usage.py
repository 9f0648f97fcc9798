"""Sums usage over one or more folders that `tresor export` wrote, and prints it as JSON.

spark-submit usage.py --by cluster,faculty --from 2025-03-01T00:00:00+01:00 site-a site-b
"""

import argparse
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession, functions

SCHEMA_VERSION = 1

# Each resource's usage, with the count of the jobs for which it is unknown.
RESOURCES = {
    "cpu_seconds": "cpu_unknown_jobs",
    "gpu_seconds": "gpu_unknown_jobs",
    "mem_mib_seconds": "mem_unknown_jobs",
    "node_seconds": "node_unknown_jobs",
    "billing_seconds": "billing_unknown_jobs",
}
SUMS = (*RESOURCES, "gpu_seconds_recovered", "mem_mib_seconds_recovered")
COUNTS = ("jobs", *RESOURCES.values(), "suspect_jobs")
FIGURES = (*COUNTS, *SUMS)

# An export leaves out a table without rows. For `jobs`, these are the columns that the first exports lacked.
DATED = "valid_from BIGINT, valid_to BIGINT"
SCHEMAS = {
    "jobs": "suspect STRING",
    "account_tree": f"account STRING, ancestor STRING, level BIGINT, {DATED}",
    "attributes": f"key STRING, name STRING, attribute STRING, value STRING, {DATED}",
    "renames": "old_login STRING, new_login STRING, time BIGINT",
}
ORIGIN = ["export_number", "cluster"]

# What the query reads of jobs. With all columns, Spark takes much longer to plan it.
JOB_COLUMNS = (
    *("record", "id", "job_id", "submit", "start", "elapsed", "state", "started", "suspect"),
    *("account", "user", "group", "qos", "wckey", "run_start", "run_end", "run_gaps", "run_seconds"),
    *("cpus", "gpus", "gpus_least", "mem_mib", "nodes", "billing", "recovered"),
)


@dataclass(frozen=True)
class Export:
    folder: str
    written_at: int
    tables: Sequence[str]
    has_free_text: bool


def read_manifest(spark: SparkSession, folder: str) -> Export:
    manifest = spark.read.json(f"{folder}/manifest.json", multiLine=True).collect()[0].asDict()
    if (version := manifest["schema_version"]) != SCHEMA_VERSION:
        raise SystemExit(f"{folder} has schema {version}, and this query is for schema {SCHEMA_VERSION}")
    return Export(folder, manifest.get("written_at", 0), manifest.get("tables", ["jobs"]), manifest["has_free_text"])


def define_tables(spark: SparkSession, exports: Sequence[Export], by: Sequence[str]) -> None:
    if not any("jobs" in export.tables for export in exports):
        raise SystemExit("the exports have no jobs")
    # Or a cluster named 007 would become the number 7.
    spark.conf.set("spark.sql.sources.partitionColumnTypeInference.enabled", "false")
    for name, schema in SCHEMAS.items():
        table = spark.createDataFrame([], f"export_number INT, cluster STRING, {schema}").limit(0)
        for number, export in enumerate(exports):
            if name in export.tables:
                rows = spark.read.parquet(f"{export.folder}/{name}").withColumn("export_number", functions.lit(number))
                if name == "jobs":
                    rows = rows.select([column for column in rows.columns if column in (*ORIGIN, *JOB_COLUMNS, *by)])
                table = rows.unionByName(table, allowMissingColumns=True)
        table.createOrReplaceTempView(name)


def join_dated(parts: DataFrame, dated: DataFrame, subject: str, column: str) -> DataFrame:
    """Adds `column`: the `value` that `dated` has for the part's subject, its `name`, at the part's moment."""
    dated = dated.select([dated[name].alias(f"dated_{name}") for name in dated.columns])
    holds = functions.expr(
        f"export_number = dated_export_number AND cluster = dated_cluster AND `{subject}` = dated_name "
        "AND dated_valid_from <= moment AND moment < dated_valid_to"
    )
    return parts.join(dated, holds, "left").withColumn(column, functions.col("dated_value")).drop(*dated.columns)


def with_path(spark: SparkSession, exports: Sequence[Export], parts: DataFrame) -> DataFrame:
    """Adds `path`: the accounts from root down to the job's own."""
    tree = spark.table("account_tree")
    for unplaced in spark.table("jobs").where("account IS NOT NULL").join(tree, ORIGIN, "anti").select(ORIGIN).take(1):
        folder = exports[unplaced["export_number"]].folder
        raise SystemExit(f"{folder} has no tree of accounts for the cluster {unplaced['cluster']}")
    path = functions.expr("transform(array_sort(collect_list(struct(level, ancestor))), step -> step.ancestor)")
    paths = tree.withColumnRenamed("account", "name").groupBy(*ORIGIN, "name", "valid_from", "valid_to")
    return join_dated(parts, paths.agg(path.alias("value")), "account", "path")


def with_attribute(
    spark: SparkSession, exports: Sequence[Export], parts: DataFrame, name: str, column: str
) -> DataFrame:
    for export in exports:
        if not export.has_free_text:
            raise SystemExit(f"{export.folder} was written without free text, so it has no values of {name}")
    values = spark.table("attributes").where(functions.col("attribute") == name)
    keys = sorted(row["key"] for row in values.select("key").distinct().collect())
    if "node" in keys:
        raise SystemExit(f"{name} belongs to nodes, and an export does not say what a job held on each node")
    # Sites may keep one attribute under different keys.
    for key in keys:
        subject = "wckey_name" if key == "wckey" else key
        parts = join_dated(parts, values.where(functions.col("key") == key), subject, f"{column}_{key}")
    return parts.withColumn(column, functions.coalesce(*(f"{column}_{key}" for key in keys)))


def with_login(spark: SparkSession, parts: DataFrame, column: str) -> DataFrame:
    """An export has the logins of the day it was written. This applies the renames that only newer exports know."""
    renames = spark.table("renames").groupBy("cluster", "old_login", "new_login")
    known = renames.agg(functions.min("time").alias("time"), functions.collect_set("export_number").alias("known_to"))
    in_order = functions.expr("array_sort(collect_list(struct(time, cluster, old_login, new_login, known_to)))")
    login = functions.expr(
        """aggregate(renames, user, (login, rename) -> if(
             rename.cluster = cluster AND rename.old_login = login AND coalesce(submit, 0) <= rename.time
               AND export_number < array_max(rename.known_to) AND NOT array_contains(rename.known_to, export_number),
             rename.new_login, login))"""
    )
    return parts.crossJoin(known.agg(in_order.alias("renames"))).withColumn(column, login)


def with_partitions(parts: DataFrame, column: str) -> DataFrame:
    """A job that lists several partitions is in each, and the first gets the usage."""
    parts = parts.select("*", functions.posexplode_outer(functions.split("partition", ",")).alias("place", column))
    return parts.withColumns({name: functions.expr(f"if(place > 0, 0, {name})") for name in SUMS})


def level_of(name: str) -> int | None:
    found = re.fullmatch(r"level(\d+)", name)
    return int(found[1]) if found else None


def with_dimension(
    spark: SparkSession, exports: Sequence[Export], parts: DataFrame, name: str, column: str
) -> DataFrame:
    if (level := level_of(name)) is not None:
        return parts.withColumn(column, functions.expr(f"path[least({level}, size(path) - 1)]"))
    attributes = {row["attribute"] for row in spark.table("attributes").select("attribute").distinct().collect()}
    if name in attributes:
        return with_attribute(spark, exports, parts, name, column)
    if name not in spark.table("jobs").columns:
        choices = ", ".join(["a column of jobs", "level1", "level2", *sorted(attributes)])
        raise SystemExit(f"cannot group by {name}. The choices are {choices}")
    if name == "partition":
        return with_partitions(parts, column)
    if name == "user":
        return with_login(spark, parts, column)
    return parts.withColumn(column, functions.col("wckey_name" if name == "wckey" else name))


def total(figure: str) -> Column:
    if figure not in RESOURCES:
        return functions.expr(f"coalesce(sum({figure}), 0)")
    # Unknown if some jobs lack the figure and none that started has it.
    lacking = f"sum({RESOURCES[figure]})"
    is_unknown = f"{lacking} > 0 AND {lacking} >= sum(started)"
    if figure == "gpu_seconds":  # Jobs that are known to have had some GPUs rule out a total of 0.
        is_unknown += " OR (coalesce(sum(gpu_seconds), 0) = 0 AND sum(least_gpu_seconds) > 0)"
    return functions.expr(f"if({is_unknown}, NULL, coalesce(sum({figure}), 0))")


def totals(parts: DataFrame, columns: Sequence[str]) -> DataFrame:
    """A job counts once in a row, however many of its parts are there."""
    jobs = parts.groupBy(*columns, *ORIGIN, "record").agg(
        *(functions.sum(name).alias(name) for name in SUMS),
        *(functions.max(name).alias(name) for name in (*COUNTS, "started")),
        functions.expr("sum(gpus_least * seconds)").alias("least_gpu_seconds"),
    )
    sums = jobs.groupBy(*columns).agg(*(total(figure).alias(figure) for figure in FIGURES))
    return sums.orderBy(*columns) if columns else sums


def usage(
    spark: SparkSession,
    folders: Sequence[str],
    by: Sequence[str],
    start: int | None,
    end: int | None,
    account: str | None = None,
) -> list[dict[str, Any]]:
    exports = sorted((read_manifest(spark, folder) for folder in folders), key=lambda export: export.written_at)
    define_tables(spark, exports, by)
    parts = spark.sql(Path(__file__).with_suffix(".sql").read_text(), args={"from_time": start, "to_time": end})
    if account is not None or any(level_of(name) is not None for name in by):
        parts = with_path(spark, exports, parts)
    if account not in (None, "root"):
        parts = parts.where(functions.array_contains("path", account))
    # An attribute's name may be any text, or that of a column.
    columns = [f"dimension_{place}" for place in range(len(by))]
    for name, column in zip(by, columns, strict=True):
        parts = with_dimension(spark, exports, parts, name, column)
    return [dict(zip([*by, *FIGURES], row, strict=True)) for row in totals(parts, columns).collect()]


def moment(text: str) -> int:
    time = datetime.fromisoformat(text)
    if time.tzinfo is None:
        raise argparse.ArgumentTypeError("sites differ in their zones, so give an offset, such as +01:00")
    return int(time.timestamp())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("exports", nargs="+", metavar="EXPORT")
    parser.add_argument(
        "--by",
        type=lambda text: text.lower().split(","),
        default=[],
        help="columns of jobs, attributes, or levels of the account tree such as level1",
    )
    parser.add_argument("--account", help="only the time that jobs ran in or below this account")
    parser.add_argument("--from", dest="start", type=moment, metavar="TIME")
    parser.add_argument("--to", dest="end", type=moment, metavar="TIME", help="exclusive")
    options = parser.parse_args()
    spark = SparkSession.builder.appName("tresor usage").getOrCreate()
    print(json.dumps(usage(spark, options.exports, options.by, options.start, options.end, options.account), indent=1))


if __name__ == "__main__":
    main()
