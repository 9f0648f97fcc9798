"""A real Slurm with MariaDB on loopback, and the built tresor, for tests.

TRESOR_BINARY names the program. A lab needs root.
"""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / "tests" / "lab"
BINARY = Path(os.environ.get("TRESOR_BINARY", ROOT / "build" / "bin" / "tresor"))

Result = subprocess.CompletedProcess[str]


def run(*words: str | Path, env: Mapping[str, str] | None = None, check: bool = True, stdin: str = "") -> Result:
    """With `check`, a failure raises AssertionError with what the program said."""
    command = [str(word) for word in words]
    result = subprocess.run(
        command, env=env, input=stdin, capture_output=True, text=True, errors="surrogateescape", check=False
    )
    if check and result.returncode != 0:
        raise AssertionError(f"{shlex.join(command)} exited with {result.returncode}: {result.stderr}")
    return result


def wait_until(condition: Callable[[], object], what: str, seconds: float = 240) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting until {what}")
        time.sleep(0.3)


def scratch_directory(owner: type[unittest.TestCase]) -> Path:
    """Removed after the class's tests. Everyone may read it, because jobs run as the lab's users."""
    directory = Path(tempfile.mkdtemp(prefix="tresor-"))
    directory.chmod(0o755)
    owner.addClassCleanup(shutil.rmtree, directory)
    return directory


class Lab:
    """A lab that is up. In setUpClass: `cls.lab = Lab.start(cls)` or `Lab.with_history(cls, jobs=2000, seed=1)`."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        exports = run(TOOLS / "slurm-lab", "env", directory).stdout
        self.env = os.environ | dict(word.split("=", 1) for word in shlex.split(exports) if word != "export")
        self.env["PATH"] = f"{directory / 'bin'}:{os.environ['PATH']}"
        self.cluster = self.env["LAB_CLUSTER"]
        self.zone = self.env["LAB_ZONE"]
        self.now = self.env["LAB_NOW"]  # Empty unless the clock is frozen.
        self.database_url = "mysql://{LAB_DB_USER}@{LAB_DB_HOST}:{LAB_DB_PORT}/{LAB_DB_NAME}".format_map(self.env)

    @classmethod
    def start(cls, owner: type[unittest.TestCase], *options: str) -> "Lab":
        """Takes the options of `slurm-lab up`. The lab goes down after the class's tests."""
        directory = scratch_directory(owner) / "lab"
        run(TOOLS / "slurm-lab", "up", directory, *options)
        owner.addClassCleanup(run, TOOLS / "slurm-lab", "down", directory)
        return cls(directory)

    @classmethod
    def with_history(
        cls,
        owner: type[unittest.TestCase],
        *options: str,
        jobs: int,
        seed: int,
        now: str = "2025-05-14T10:30:00",
        zone: str = "Europe/Berlin",
    ) -> "Lab":
        """slurmdbd alone, with a frozen clock and a simulated cluster `hist`. Takes more options of make-history."""
        lab = cls.start(owner, "--db-only", "--cluster", "hist", "--now", now, "--tz", zone)
        run(TOOLS / "make-history", lab.directory, "--jobs", str(jobs), "--seed", str(seed), *options)
        return lab

    def run(self, *words: str | Path, check: bool = True, env: Mapping[str, str] | None = None) -> Result:
        """Runs one of Slurm's commands, as root."""
        return run(*words, env=self.env | dict(env or {}), check=check)

    def output(self, *words: str | Path) -> str:
        return self.run(*words).stdout

    def submit(self, user: str, *options: str) -> str:
        """Runs sbatch as alice, bob or carol, and returns the job's id."""
        return self.output("as-user", user, "sbatch", "--parsable", *options).strip()

    def state(self, job: str) -> str:
        """As slurmdbd has it, or "" before it knows the job."""
        return self.output("sacct", "-nPX", "-o", "State", "-j", job).strip().partition(" ")[0]

    def wait_for(self, job: str, *states: str) -> None:
        wait_until(lambda: self.state(job) in states, f"job {job} is {' or '.join(states)}")

    def wait_for_all_jobs(self) -> None:
        """Until the queue is empty and slurmdbd has every end."""
        wait_until(lambda: not self.output("squeue", "--noheader"), "the queue is empty")
        ends = ("sacct", "-a", "-nP", "-D", "-S", "1970-01-02", "-o", "End")
        wait_until(lambda: "Unknown" not in self.output(*ends), "slurmdbd has every job's end")

    def sql(self, statements: str) -> str:
        """As the database's administrator."""
        client = ("mariadb", "--no-defaults", f"--socket={self.env['LAB_DB_SOCKET']}", "--user=root")
        return run(*client, "--batch", "--skip-column-names", self.env["LAB_DB_NAME"], stdin=statements).stdout

    def dump(self, file: Path, *options: str) -> Path:
        client = ("mariadb-dump", "--no-defaults", f"--socket={self.env['LAB_DB_SOCKET']}", "--user=root")
        run(*client, "--single-transaction", f"--result-file={file}", self.env["LAB_DB_NAME"], *options)
        return file

    def restart(self, *daemons: str) -> None:
        run(TOOLS / "slurm-lab", "restart", self.directory, *daemons)


class Tresor:
    """The binary with an empty store of its own, and the lab's zone, clock, commands and database password."""

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.store = Path(tempfile.mkdtemp(dir=lab.directory.parent)) / "store"
        self.env = lab.env | {
            "TRESOR_STORE": str(self.store),
            "TRESOR_DB_PASSWORD": lab.env["LAB_DB_PASSWORD"],
            "TZ": lab.zone,
        }
        if lab.now:
            self.env["TRESOR_NOW"] = lab.now

    def run(self, *words: str | Path, check: bool = True, env: Mapping[str, str] | None = None) -> Result:
        return run(BINARY, *words, env=self.env | dict(env or {}), check=check)

    def output(self, *words: str | Path) -> str:
        return self.run(*words).stdout

    def rows(self, *words: str) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = json.loads(self.output(*words, "--format", "json"))
        return rows

    def import_names(self) -> None:
        self.run("import", self.lab.directory / "etc" / "passwd", self.lab.directory / "etc" / "group")

    def import_dump(self) -> None:
        self.run("import", self.lab.dump(self.store.parent / "dump.sql"))

    def sync(self, *options: str) -> Result:
        """From the database, unless the options say otherwise."""
        return self.run("sync", *(options or ("--database", self.lab.database_url)))
