"""The same listing of jobs and steps from Slurm's sacct and from a store, for comparing the two."""

import re
from datetime import datetime
from typing import Any

from lab import Lab, Tresor

STEP_FIELDS = {
    "job_id": "JobID",
    "name": "JobName",
    "state": "State",
    "start": "Start",
    "end": "End",
    "node_list": "NodeList",
    "tres_alloc": "AllocTRES",
    "exit_code": "ExitCode",
}
FIELDS = STEP_FIELDS | {
    "user": "User",
    "account": "Account",
    "qos": "QOS",
    "submit": "Submit",
    "comment": "Comment",
    "elapsed_seconds": "ElapsedRaw",
}


def comparable(rows: list[dict[str, Any]]) -> list[str]:
    lines = []
    for row in rows:
        row["state"] = row["state"].partition(" ")[0]
        row["tres_alloc"] = re.sub(r"energy=-2,|(?<=\d)M", "", row["tres_alloc"] or "")
        code, signal = row["exit_code"].split(":")
        row["exit_code"] = f"{int(code) % 128}:{signal}"  # sacct takes 128 off.
        if not row["end"]:
            row["elapsed_seconds"] = None  # It grows between the two listings.
        fields = STEP_FIELDS if "." in row["job_id"] else FIELDS
        lines.append(" | ".join(str(row[field] or "") for field in fields))
    return sorted(lines)


def from_slurm(lab: Lab, *selection: str) -> list[str]:
    options = ("-M", lab.cluster, "-a", "-D", "-nP", "--noconvert", "--delimiter=\t", "-o", ",".join(FIELDS.values()))
    output = lab.run("sacct", *options, *selection, env={"SLURM_TIME_FORMAT": "%s", "SLURM_BITSTR_LEN": "0"}).stdout
    cells = [re.sub(r"(?<=\t)(Unknown|None assigned|None|0)(?=\t|$)", "", line) for line in output.splitlines()]
    return comparable([dict(zip(FIELDS, line.split("\t"), strict=True)) for line in cells])


def from_store(tresor: Tresor) -> list[str]:
    rows = tresor.rows("jobs", "--steps", "--fields", ",".join(FIELDS))
    for row in rows:
        for field in ("submit", "start", "end"):
            row[field] = row[field] and int(datetime.fromisoformat(row[field]).timestamp())
    return comparable(rows)
