"""Every command on ten years of the lab's cluster, beside one year, under a cap on memory.

Both stores come from one `sync --database`, so they have every field, steps, arrays and rollups. The longer history is
a database of views, which repeat the lab's year with other job ids and earlier times. The years overlap by ten hours,
in which the nodes are overfull.
"""

import json
import shutil
from pathlib import Path

from harness import Bench, Environment, Timing, mib_on_disk, sql
from scale import CAP, IN_PROPORTION

DATABASE = "repeated_history"
YEAR_SECONDS = 365 * 86400
JOB_TABLES = ("hist_job_table", "hist_step_table", "hist_suspend_table")
TIMES = ("time_submit", "time_eligible", "time_start", "time_end", "mod_time")
JOB_IDS = ("id_job", "id_array_job", "het_job_id")
MONTH = "2025-03"

# Without a period, a command covers the whole history.
COMMANDS = (
    "status",
    "usage --by account",
    "usage --by faculty,month",
    "usage --by account --tree",
    "usage --by class,gpu_type",
    "utilization --by class",
    "utilization --by node",
    "waits --by partition",
    "stats --by account",
    "demand --by partition",
    "efficiency --by user",
    "advise",
    "capacity",
    "nodes",
    "features",
    "condo",
    "outages",
    "goodput",
    "cost --by account",
    "jobs --format csv",
    "jobs --sort cpu_seconds --limit 10",
    "job {job}",
    "seff {job}",
    "why {job}",
    "me --user ben",
    "bank balance",
    f"bank statement --period {MONTH} --by user",
    f"bank invoice --period {MONTH} --lines",
    "doctor",
    f"reconcile --period {MONTH}",
    "sacct -j {job}",
    "sacct -a -X -P -S 2010-01-01",
    "sreport cluster AccountUtilizationByUser start=2010-01-01 end=2025-05-14",
    "sreport cluster Utilization start=2010-01-01 end=2025-05-14",
    "report --period 2024 -o {output}.html",
    "sql {query}",
    "export {output}",
    "backup {output}",
    "verify",
)
QUERY = "SELECT state, count(*), sum(total_cpu_us) FROM steps GROUP BY ALL"


def view_of(bench: Bench, lab: Environment, table: str, years: int, stride: int) -> str:
    """Copy 0 is the oldest. Only the newest has unfinished jobs and open events."""
    source = f"{lab['LAB_DB_NAME']}.{table}"
    names = [line.split("\t")[0] for line in sql(bench, lab, f"SHOW COLUMNS FROM {table}").splitlines()]
    if "time_start" not in names:
        return f"SELECT * FROM {source}"
    has_jobs = table in JOB_TABLES
    copy = f"(s.seq DIV {stride})" if has_jobs else "s.seq"
    shift = f"({years - 1} - {copy}) * {YEAR_SECONDS}"
    values = {name: f"t.`{name}`" for name in names}
    values |= {name: f"IF(t.{name} BETWEEN 1 AND 4e9, t.{name} - {shift}, t.{name})" for name in TIMES if name in names}
    values |= {name: f"IF(t.{name} > 0, t.{name} + {copy} * 2 * {stride}, 0)" for name in JOB_IDS if name in names}
    rows = f"{DATABASE}.seq_0_to_{years - 1} s STRAIGHT_JOIN {source} t"
    if has_jobs:
        # The sequence has an index, so the server finds a range of keys without reading the rest.
        values["job_db_inx"] = "s.seq"
        rows = f"{DATABASE}.seq_0_to_{years * stride - 1} s STRAIGHT_JOIN {source} t ON t.job_db_inx = s.seq % {stride}"
        rows += f" WHERE s.seq < {years * stride}"  # A range that ends at the highest 64-bit number would be empty.
    if table == "hist_job_table":
        rows += f" AND (t.time_end > 0 OR {shift} = 0)"
    if table == "hist_event_table":
        end = sql(bench, lab, "SELECT MAX(time_end) FROM hist_job_table").strip()
        values["time_end"] = f"IF(t.time_end = 0 AND {shift} > 0, {end} - {shift}, {values['time_end']})"
    return f"SELECT {', '.join(f'{value} AS `{name}`' for name, value in values.items())} FROM {rows}"


def sync_years(bench: Bench, lab: Environment, store: Path, years: int) -> Timing:
    stride = int(sql(bench, lab, "SELECT MAX(job_db_inx) + 1 FROM hist_job_table"))
    sql(bench, lab, f"CREATE OR REPLACE DATABASE {DATABASE}; GRANT SELECT ON {DATABASE}.* TO reader@'127.0.0.1'")
    for table in sql(bench, lab, "SHOW TABLES").split():
        sql(bench, lab, f"CREATE VIEW {DATABASE}.{table} AS {view_of(bench, lab, table, years, stride)}")
    url = f"{lab['LAB_DB_URL'].rpartition('/')[0]}/{DATABASE}"
    timing = bench.time([*CAP, bench.tresor, "sync", "--store", store, "--database", url], lab, runs=1)
    sql(bench, lab, f"DROP DATABASE {DATABASE}")
    return timing


def add_organisation_and_bank(bench: Bench, env: Environment, first_year: int) -> None:
    """Each account of users is a project with a payer, and a tenth of them have moved, at different times."""

    def tresor(*words: str | Path) -> str:
        return bench.time([bench.tresor, *words], env, runs=1).output.read_text()  # Hides its notes.

    def accounts(*options: str) -> list[str]:
        rows = json.loads(tresor("usage", "--by", "account", "--period", MONTH, "--format", "json", *options))
        return [row["account"] for row in rows if row["account"]]

    tresor("import", *(bench.lab_directory / "etc" / name for name in ("passwd", "group")))
    projects, faculties = accounts(), accounts("--level", "1")
    start = f"{first_year}-06-01"
    for faculty in faculties:
        tresor("org", "set", "account", faculty, f"faculty={faculty}")
    for number, project in enumerate(projects[::10]):
        moved = f"{first_year + 1 + number % (2025 - first_year)}-{1 + number % 4:02}-{1 + number % 28:02}"
        tresor("org", "set", "account", project, f"parent={faculties[number % len(faculties)]}", "--from", moved)
    nodes = [row["node"] for row in json.loads(tresor("nodes", "--format", "json"))]
    tresor("org", "set", "node", ",".join(nodes), "hourly_cost=1.5")
    tresor("org", "set", "node", ",".join(nodes[::10]), f"owner={projects[0]}")
    sheet = bench.work / "round.csv"
    grants = (
        f"{project},{project},{year}-06-01,{year + 1}-06-01,5000000,20000\n"
        for project in projects
        for year in range(first_year, 2025)
    )
    sheet.write_text("project,account,from,to,cpu,gpu\n" + "".join(grants))
    tresor("bank", "rate", "money", "cpu=0.0137", "gpu=0.85", "--from", start)
    tresor("bank", "import", "--new", sheet)
    for project in projects:
        tresor("bank", "terms", project, "--payer", f"Payer of {project}", "--from", start)


def measure_years(bench: Bench, lab: Environment, years: int) -> dict[str, Timing]:
    store = bench.empty_store(f"store-site-{years}")
    env = {**lab, "TRESOR_STORE": str(store)}
    bench.run([bench.tresor, "import", bench.lab_directory / "history" / "hist" / "slurm.conf"], env)
    timings = {"the first sync": sync_years(bench, lab, store, years)}
    (status,) = json.loads(bench.run([bench.tresor, "status", "--format", "json"], env))
    if status["jobs"] < 0.99 * years * bench.jobs:
        raise RuntimeError(f"{years} years have only {status['jobs']} jobs")
    print(f"  {status['jobs']:,} jobs and {status['steps']:,} steps take {mib_on_disk(store):.0f} MiB", flush=True)
    add_organisation_and_bank(bench, env, 2025 - years)
    output = bench.work / "site-output"
    for line in COMMANDS:
        words = [word.format(job=bench.jobs // 2 + 1, output=output, query=QUERY) for word in line.split()]

        def run_once(words: list[str] = words) -> Timing:
            shutil.rmtree(output, ignore_errors=True)
            return bench.time([*CAP, bench.tresor, *words], env, runs=1)

        first = run_once()
        repeats = (run_once() for _ in range(2 if first.seconds < 2 else 0))
        timings[line] = min([first, *repeats], key=lambda timing: timing.seconds)
    shutil.rmtree(output, ignore_errors=True)
    return timings


def run(bench: Bench) -> None:
    lab = bench.lab()
    if lab is None:
        return
    print()
    year, decade = (measure_years(bench, lab, years) for years in (1, 10))
    bench.section(f"{10 * bench.jobs:,} synced jobs beside {bench.jobs:,}, under a cap of 2 GiB")
    for name, timing in decade.items():
        bench.at_most(name[:57], timing, year[name], IN_PROPORTION)
    for name in ("utilization --by class", "waits --by partition"):
        bench.at_most(f"{name}, to usage --by account", decade[name], decade["usage --by account"], 2)
