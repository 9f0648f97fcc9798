"""Seeded random sacct command lines that suit the jobs of a lab, and what counts as the same answer."""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

SAMPLED = "JobID JobIDRaw User UID Group GID Account AssocID Partition QOS WCKey JobName NodeList Reason TimelimitRaw"
SAMPLED += " NNodes NCPUS Submit Eligible Start End"
STATES = "PD R S CD CA F TO NF PR OOM RQ RS BF DL RV pending running Completed CANCELLED"
TIME_FORMATS = ("standard", "relative", "%s", "%Y%m%d%H%M", "%a %d %b %T %Z", "%FT%T%z", "%j", "plain")
SEPARATOR = "\x1f"


@dataclass
class Line:
    arguments: list[str]
    environment: dict[str, str]


def comparable(line: Line, code: int, output: str) -> tuple[int, str]:
    """Leaves out of JSON what describes the caller, and the memory address that 22.05 gives as a reservation's name."""
    if code != 0:
        return code, ""
    if "--json" in line.arguments:
        output = re.sub(r'^  "meta": \{$.*?^  \},$', "", output, flags=re.MULTILINE | re.DOTALL)
        output = re.sub(r'("reservation": \{\s+"id": \d+,\s+"name": )\d+', r"\g<1>0", output)
    return code, output


class Lines:
    def __init__(self, sacct: Callable[..., str], now: datetime, seed: int) -> None:
        """`sacct` runs the real command and returns its output."""
        self.random = random.Random(seed)
        self.now = now
        self.fields = sacct("--helpformat").split()
        names = SAMPLED.split()
        listing = sacct("-anPXD", "-S", "1971-01-01", f"--delimiter={SEPARATOR}", "-o", ",".join(names))
        self.jobs = [dict(zip(names, row.split(SEPARATOR), strict=True)) for row in listing.splitlines()]
        ids = [job["JobIDRaw"] for job in self.jobs]
        self.unusual = [job for job in self.jobs if not job["JobID"].isdigit() or ids.count(job["JobIDRaw"]) > 1]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def job(self) -> dict[str, str]:
        return self.random.choice(self.unusual if self.unusual and self.chance(0.3) else self.jobs)

    def moment(self, job: dict[str, str]) -> datetime:
        """At or near one of the job's own times, since the rules differ at their edges."""
        times = [job[name] for name in ("Submit", "Eligible", "Start", "End") if job[name][0].isdigit()]
        reach = self.random.choice((0, 0, 1, 20, 4000, 200_000))
        return datetime.fromisoformat(self.random.choice(times)) + timedelta(seconds=self.random.randint(-reach, reach))

    def spell(self, moment: datetime) -> str:
        if self.chance(0.1):
            return f"now{int((moment - self.now).total_seconds()):+}"
        forms = ("%Y-%m-%d", "%Y-%m-%dT%H:%M", "%m%d%y", "%m/%d-%H:%M", "%m.%d.%y-%H:%M:%S", "%m%d", "%F %I:%M%p")
        return moment.strftime(self.random.choice(forms) if self.chance(0.3) else "%Y-%m-%dT%H:%M:%S")

    def window(self, job: dict[str, str]) -> list[str]:
        start, end = sorted((self.moment(job), self.moment(job if self.chance(0.6) else self.job())))
        if self.chance(0.06):
            words = ("today", "midnight", "noon", "teatime", "now-3days", "now-2weeks", "now-90minutes", "08:15", "now")
            return ["-S", self.random.choice(words)]
        options = ["-S", self.spell(start)] if self.chance(0.9) else []
        return options + (["-E", self.spell(end)] if self.chance(0.85) else [])

    def job_id(self, job: dict[str, str]) -> str:
        printed = job["JobID"].partition("_[")[0]
        number = self.random.choice((printed, job["JobIDRaw"], re.split("[_+]", printed)[0]))
        return number + self.random.choice(("", "", "", "", ".0", ".1", ".batch", ".extern"))

    def filter(self, job: dict[str, str]) -> list[str]:
        pick = self.random.choice

        def some(*fields: str) -> str:
            values = [record[pick(fields)] for record in (job, self.job(), self.job())[: pick((1, 1, 2, 3))]]
            return ",".join(re.sub(r"[,'\"\\]", "", value) or "none" for value in values)

        def any_case(text: str) -> str:
            return text.upper() if self.chance(0.15) else text

        def count(field: str) -> str:
            return job[field] + pick(("", f"-{int(job[field]) * 2 + 1}"))

        choices: list[Callable[[], list[str]]] = [
            lambda: [pick(("-u", "--user", "--uid")), some("User", "UID")],
            lambda: [pick(("-g", "--group")), some("Group", "GID")],
            lambda: ["-A", any_case(some("Account"))],
            lambda: ["-x", some("AssocID")],
            lambda: ["-r", any_case(some("Partition"))],
            lambda: ["-q", any_case(some("QOS"))],
            lambda: ["-W", any_case(some("WCKey"))],
            lambda: ["--name=" + any_case(some("JobName"))],
            lambda: ["--reason=" + any_case(some("Reason"))],
            lambda: ["-N", job["NodeList"] if re.fullmatch(r"[\w\[\],-]+", job["NodeList"]) else "c1"],
            lambda: ["-i", count("NNodes")],
            lambda: ["-I", count("NCPUS")],
            lambda: ["-k", job["TimelimitRaw"] if job["TimelimitRaw"].isdigit() else "UNLIMITED"],
            lambda: ["-k", pick(("10", "1:00:00")), "-K", pick(("4:00:00", "1-0", "UNLIMITED"))],
            lambda: ["-C", pick(("a100", "INTEL", "rome,ib", "v1_0", "avx"))],
            lambda: ["-F", pick(("SchedMain", "SchedBackfill,SchedSubmit", "schedsubmit"))],
        ]
        return pick(choices)()

    def format(self) -> str:
        def entry() -> str:
            name = "ALL" if self.chance(0.01) else self.random.choice(self.fields)
            name = name[: self.random.randint(3, 12)] if self.chance(0.1) else name
            width = f"%{self.random.choice((-30, -12, -3, 1, 2, 5, 9, 18, 40))}" if self.chance(0.25) else ""
            return (name.lower() if self.chance(0.3) else name) + width

        timing = ("JobID", "Start", "End", "Elapsed", "Suspended", "TotalCPU") if self.chance(0.5) else ()
        return ",".join((*timing, *(entry() for _ in range(self.random.randint(1, 12)))))

    def selection(self) -> list[str]:
        job = self.job()
        by_id = self.chance(0.25)
        words = self.window(job) if self.chance(0.4 if by_id else 0.97) else []
        if by_id:
            words += ["-j", ",".join(self.job_id(one) for one in (job, job, self.job())[: self.random.randint(1, 3)])]
            if self.chance(0.25):
                words.append("--whole-hetjob" + self.random.choice(("", "=yes", "=no")))
        if self.chance(0.3):
            words += ["-s", ",".join(self.random.sample(STATES.split(), self.random.randint(1, 4)))]
        for _ in range(self.random.choice((0, 0, 1, 1, 2))):
            words += self.filter(job)
        return words + [
            flag for flag, odds in (("-a", 0.3), ("-X", 0.35), ("-D", 0.3), ("-T", 0.3)) if self.chance(odds)
        ]

    def line(self) -> Line:
        words, environment = self.selection(), {}
        pick = self.random.choice
        if self.chance(0.08):
            return Line([*words, "--json"], {})
        words += pick((["-o", self.format()],) * 12 + (["-b"], ["--long"], ["-b", "--format=" + self.format()], [], []))
        words += pick(([], [], ["-P"], ["-p"], ["-nP"], ["-n"], ["-P", "--delimiter=;;"], ["--parsable2"]))
        words += pick(([],) * 5 + (["--noconvert"], [f"--units={pick('KMGTPg')}"], ["--units=M", "--noconvert"]))
        if "Planned" in self.fields:
            words += [option for option in ("--array", "--expand-patterns") if self.chance(0.2)]
        for name, values, odds in (
            ("SLURM_TIME_FORMAT", TIME_FORMATS, 0.2),
            ("SACCT_FORMAT", (self.format(),), 0.2),
            ("SLURM_BITSTR_LEN", ("0", "6", "20"), 0.1),
            ("TZ", ("UTC", "Asia/Kolkata", "America/Los_Angeles", "Australia/Lord_Howe"), 0.1),
        ):
            if self.chance(odds):
                environment[name] = pick(values)
        return Line(words, environment)
