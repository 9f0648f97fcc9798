"""tresor sacct against the real one: the same random command lines must give the same bytes and the same exit code."""

import os
import shlex
import unittest
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from zoneinfo import ZoneInfo

from lab import Lab, Tresor, wait_until
from sacct_lines import Line, Lines, comparable


def repeats_an_owner_option(line):
    """Slurm fails without a word if a second -u or -g names nobody new, where tresor answers."""
    spellings = (("-u", "--user", "--uid"), ("-g", "--group"))
    return any(sum(word in option for word in line.arguments) > 1 for option in spellings)


def answers(lab, tresor, line):
    zone = line.environment.get("TZ", lab.zone)
    clock = {}
    if lab.now:
        now = datetime.fromisoformat(lab.now).replace(tzinfo=ZoneInfo(lab.zone))
        clock = {"TRESOR_NOW": now.isoformat()}
    real = lab.run("sacct", *line.arguments, check=False, env=line.environment | {"LAB_TZ": zone})
    ours = tresor.run("sacct", *line.arguments, check=False, env=line.environment | clock)
    return [comparable(line, result.returncode, result.stdout) for result in (real, ours)]


class Comparison(unittest.TestCase):
    def compare(self, lab, lines):
        """Returns how many of the answers list a job."""
        tresor = Tresor(lab)
        tresor.import_dump()
        tresor.import_names()
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            results = list(pool.map(lambda line: answers(lab, tresor, line), lines))
        for line, ((real_code, real), (our_code, ours)) in zip(lines, results, strict=True):
            with self.subTest(shlex.join(line.arguments), **line.environment):
                self.assertEqual(real_code, our_code)
                for number, pair in enumerate(zip(real.split("\n"), ours.split("\n"), strict=False), 1):
                    self.assertEqual(*pair, f"line {number}")
                self.assertEqual(len(real), len(ours))
        return sum(real.count("\n") > 2 for (_, real), _ in results)

    def random_lines(self, lab, count, seed):
        now = datetime.fromisoformat(lab.now) if lab.now else datetime.now(ZoneInfo(lab.zone)).replace(tzinfo=None)
        lines = Lines(lambda *words: lab.output("sacct", *words), now, seed)
        return [line for line in (lines.line() for _ in range(count)) if not repeats_an_owner_option(line)]


class History(Comparison):
    def test_random_lines_across_a_clock_change(self):
        lab = Lab.with_history(
            self.__class__,
            "--days",
            "30",
            "--no-rollup",
            jobs=600,
            seed=7,
            now="2025-11-07T14:20:00",
            zone="America/New_York",
        )
        self.assertGreater(self.compare(lab, self.random_lines(lab, 250, seed=1)), 100)


class RealJobs(Comparison):
    def test_random_lines_on_jobs_that_really_ran(self):
        lab = Lab.start(self.__class__)
        lab.submit(
            "alice",
            "-J",
            'a "b"|é',
            "-n2",
            "--mem=1536",
            "--comment=x/y",
            "--wckey=sim",
            "--wrap=srun sleep 2; srun -n1 true",
        )
        lab.submit(
            "bob", "-p", "gpu", "--gres=gpu:a100:2", "-q", "bank", "--wrap=srun --cpu-freq=high sleep 2; exit 137"
        )
        lab.submit("bob", "-N2", "-n4", "-C", "ib&(intel|amd)", "--mem-per-cpu=500", "--wrap=srun -m cyclic sleep 2")
        lab.submit("carol", "--array=0-2%2", "--mem=100", "--wrap=kill -9 $$")
        lab.submit(
            "alice", "-p", "cpu", "-n1", "--wrap=srun --het-group=0,1 sleep 1", ":", "-p", "gpu", "-n1", "--time=5"
        )
        held = lab.submit("carol", "--hold", "--wrap=true")
        waiting = lab.submit("carol", "--array=1-40:3%2", "--begin=now+1hour", "--wrap=true")
        paused = lab.submit("bob", "-w", "c2", "--mem=100", "--wrap=srun sleep 60")
        requeued = lab.submit("alice", "-w", "c2", "--mem=100", "--requeue", "--wrap=sleep 60")
        lab.wait_for(requeued, "RUNNING")
        wait_until(lambda: f"{paused}.0" in lab.output("sacct", "-j", paused), "the step has started")
        lab.run("scontrol", "suspend", paused)
        lab.run("scontrol", "requeue", requeued)
        wait_until(lambda: lab.output("squeue", "-h", "-t", "R,CG") == "", "only waiting jobs are left")
        lab.wait_for(paused, "SUSPENDED")
        lab.wait_for(requeued, "PENDING")

        fields = "JobID%40,JobIDRaw,State,Submit,Eligible,Start,End,Elapsed,NodeList,AllocTRES%60,ReqCPUS,Flags,Reason"
        unfinished = [Line(["-D", "-o", fields, "-j", job], {}) for job in (held, waiting, requeued)]
        unfinished.append(Line(["-a", "-b", "-s", "S,PD"], {}))
        self.assertEqual(self.compare(lab, unfinished), len(unfinished))

        lab.run("scontrol", "resume", paused)
        lab.run("scancel", held, waiting, paused, requeued)
        lab.wait_for_all_jobs()
        # The clock runs between the two commands, so a time relative to it could fall on either side of a job's.
        lines = [
            line for line in self.random_lines(lab, 130, seed=2) if not any("now" in word for word in line.arguments)
        ]
        lines.append(Line(["-a", "-D", "-S", "2020-01-01", "--json"], {}))
        self.assertGreater(self.compare(lab, lines), 30)
