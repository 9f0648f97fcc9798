"""What the benchmarks share: generated histories, the lab, timing, and the table of ratios."""

import os
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

Command = Sequence[str | Path]
Environment = Mapping[str, str]

LAB_NOW = "2025-05-14T10:30:00"
LAB_ZONE = "Europe/Berlin"


@dataclass(frozen=True)
class Timing:
    seconds: float  # The fastest run's wall time, process start included.
    peak_mib: float
    output: Path  # Holds the standard output until the next timing with the same `keep`.


def median_pair(pairs: Sequence[tuple[Timing, Timing]]) -> tuple[Timing, Timing]:
    """The one with the median ratio."""
    return sorted(pairs, key=lambda pair: pair[0].seconds / pair[1].seconds)[len(pairs) // 2]


@dataclass
class Bench:
    """A generated history is the cluster `bench` in UTC. It ends on 2026-01-01, and has users user0 to user2999 in
    the accounts project0 to project999, the partitions cpu and gpu, and its slurm.conf."""

    tresor: Path
    tool: Path
    work: Path  # Kept between runs, so that what is slow to make is made once.
    jobs: int  # The base size; some benchmarks also run at ten times that.
    lab_tools: Path
    lab_directory: Path
    missed: list[str] = field(default_factory=list)
    made: set[Path] = field(default_factory=set)
    started_lab: bool = False

    def environment(self, store: Path, **more: str) -> dict[str, str]:
        return os.environ | {"TRESOR_STORE": str(store), "TZ": "UTC", "TRESOR_NOW": "2026-01-01T00:00:00"} | more

    def run(self, command: Command, env: Environment | None = None) -> str:
        return subprocess.run(
            [str(word) for word in command], env=env, check=True, stdout=subprocess.PIPE
        ).stdout.decode()

    def time(
        self,
        command: Command,
        env: Environment | None = None,
        runs: int = 5,
        before: Callable[[], object] | None = None,
        keep: str = "output",
    ) -> Timing:
        """`before` runs ahead of each run, untimed."""
        output = self.work / keep
        fastest, peak_kib = float("inf"), 0
        for _ in range(runs):
            if before:
                before()
            with output.open("wb") as sink, tempfile.TemporaryFile() as errors:
                start = time.perf_counter()
                process = subprocess.Popen([str(word) for word in command], env=env, stdout=sink, stderr=errors)
                _, status, usage = os.wait4(process.pid, 0)
                fastest = min(fastest, time.perf_counter() - start)
                process.returncode = os.waitstatus_to_exitcode(status)
                if process.returncode != 0:
                    errors.seek(0)
                    raise RuntimeError(f"{shlex.join(map(str, command))}: {errors.read().decode(errors='replace')}")
            peak_kib = max(peak_kib, usage.ru_maxrss)
        return Timing(fastest, peak_kib / 1024, output)

    def time_tresor(self, store: Path, *words: str | Path, runs: int = 5) -> Timing:
        return self.time([self.tresor, *words], self.environment(store), runs)

    def time_in_turns(
        self, ours: tuple[Command, Path], peer: tuple[Command, Path], rounds: int
    ) -> tuple[Timing, Timing]:
        """Each side is a command and its store. They take turns, so that a change in the machine's load meets both.
        Gives the round with the median ratio, which varies much less than the ratio of the fastest runs."""
        pairs = [
            (
                self.time(ours[0], self.environment(ours[1]), runs=1),
                self.time(peer[0], self.environment(peer[1]), runs=1, keep="peer"),
            )
            for _ in range(rounds)
        ]
        return median_pair(pairs)

    def section(self, title: str) -> None:
        print(f"\n{title}\n{'':<58}{'tresor':>9}{'peer':>10}{'ratio':>8}  {'goal':<15}{'MiB':>5}", flush=True)

    def at_most(self, name: str, ours: Timing, peer: Timing, times: float) -> None:
        """The goal is to take at most so many times the peer's time."""
        ratio = ours.seconds / peer.seconds
        self.report(name, ours, peer, ratio, f"at most {times:g}", ratio <= times)

    def faster(self, name: str, ours: Timing, peer: Timing, times: float) -> None:
        """The goal is to be at least so many times as fast as the peer."""
        ratio = peer.seconds / ours.seconds
        self.report(name, ours, peer, ratio, f"{times:g} or faster", ratio >= times)

    def report(self, name: str, ours: Timing, peer: Timing, ratio: float, goal: str, is_met: bool) -> None:
        line = f"{name:<58}{ours.seconds:>8.3f}s{peer.seconds:>9.3f}s{ratio:>8.2f}  {goal:<15}{ours.peak_mib:>5.0f}"
        print(line + ("" if is_met else "  MISSED"), flush=True)
        if not is_met:
            self.missed.append(name)

    def text(self, jobs: int, days: int = 365) -> Path:
        """A generated history as sacct -P -X prints it."""
        path = self.work / f"jobs-{jobs}-{days}.txt"
        if not path.exists():
            with path.with_suffix(".new").open("wb") as file:
                subprocess.run([self.tool, "jobs", str(jobs), str(days)], stdout=file, check=True)
            path.with_suffix(".new").rename(path)
        return path

    def configuration(self, jobs: int, days: int = 365) -> Path:
        path = self.work / f"slurm-{jobs}-{days}.conf"
        path.write_text(self.run([self.tool, "conf", str(jobs), str(days)]))
        return path

    def empty_store(self, name: str) -> Path:
        shutil.rmtree(self.work / name, ignore_errors=True)
        return self.work / name

    def store(self, jobs: int, days: int = 365) -> Path:
        """A store of a generated history, made once in each run. Use copy_of() to change it."""
        store = self.work / f"store-{jobs}-{days}"
        if store not in self.made:
            files = (self.configuration(jobs, days), self.text(jobs, days))
            self.run([self.tresor, "import", *files], self.environment(self.empty_store(store.name)))
            self.made.add(store)
        return store

    def copy_of(self, store: Path, name: str) -> Path:
        """Data files never change, so the copy shares them."""
        copy = self.empty_store(name)
        shutil.copytree(store, copy, ignore=shutil.ignore_patterns("data"))
        shutil.copytree(store / "data", copy / "data", copy_function=os.link)
        return copy

    def lab(self) -> dict[str, str] | None:
        """The environment of a real slurmdbd with a year of `jobs` jobs, or None where none can run. It has Slurm's
        commands on the PATH, LAB_* variables, and tresor's zone, clock and database password."""
        script = self.lab_tools / "slurm-lab"
        if os.geteuid() != 0 or not script.exists() or not Path("/usr/sbin/slurmdbd").exists():
            return None
        if not self.started_lab:
            is_new = not self.lab_directory.exists()
            unfinished = self.lab_directory / "unfinished"
            if unfinished.exists():
                raise RuntimeError(f"the history in {self.lab_directory} was cut short; stop that lab and remove it")
            options = ["--db-only", "--cluster", "hist", "--now", LAB_NOW, "--db-memory", "6G"] if is_new else []
            subprocess.run([script, "up", self.lab_directory, *options], check=False, capture_output=True)
            if is_new:
                history = ["--jobs", str(self.jobs), "--days", "365", "--seed", "3"]
                unfinished.touch()
                self.run([self.lab_tools / "make-history", self.lab_directory, *history])
                unfinished.unlink()
            self.started_lab = True
        exports = shlex.split(self.run([script, "env", self.lab_directory]))
        env = os.environ | dict(word.split("=", 1) for word in exports if word != "export")
        env["PATH"] = f"{self.lab_directory / 'bin'}:{os.environ['PATH']}"
        env["LAB_DB_URL"] = "mysql://{LAB_DB_USER}@{LAB_DB_HOST}:{LAB_DB_PORT}/{LAB_DB_NAME}".format_map(env)
        return env | {"TZ": LAB_ZONE, "TRESOR_NOW": LAB_NOW, "TRESOR_DB_PASSWORD": env["LAB_DB_PASSWORD"]}

    def lab_store(self, lab: Environment) -> Path:
        """A store synced from the lab, made once in each run."""
        store = self.work / "store-lab"
        if store not in self.made:
            env = {**lab, "TRESOR_STORE": str(self.empty_store(store.name))}
            self.run([self.tresor, "sync", "--database", lab["LAB_DB_URL"]], env)
            self.made.add(store)
        names = [self.lab_directory / "etc" / name for name in ("passwd", "group")]
        self.run([self.tresor, "import", "--store", store, *names], lab)
        return store


def administrator(lab: Environment, program: str) -> list[str]:
    return [program, "--no-defaults", f"--socket={lab['LAB_DB_SOCKET']}", "--user=root"]


def sql(bench: Bench, lab: Environment, statements: str) -> str:
    return bench.run([*administrator(lab, "mariadb"), "-BN", lab["LAB_DB_NAME"], "--execute", statements])


def mib_on_disk(store: Path) -> float:
    return sum(path.stat().st_size for path in store.rglob("*") if path.is_file()) / (1 << 20)
