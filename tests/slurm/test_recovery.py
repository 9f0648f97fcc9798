"""Real jobs ask for GPUs in every way. With what Slurm recorded hidden, tresor recovers no wrong number."""

import re
import unittest
from collections import Counter

from lab import Lab, Tresor, wait_until

REQUESTS = (
    "--ntasks=1",
    "--gres=gpu",
    "--gres=gpu:0",
    "--gres=gpu:a100:3",
    "--gres=gpu:1,gpu:2",
    "--gres=gpu:1 -n20",
    "--gpus=3",
    "-G v100:1",
    "--gpus=4 --gres=gpu:2",
    "--gpus-per-node=2 -N2",
    "--gpus-per-node=1 --gres=gpu:2",
    "--gpus-per-task=1 -n3",
    "--gpus-per-task=1 -N2 --ntasks-per-node=2",
    "--gpus-per-task=1 -n3 --ntasks-per-node=2",
    "--gpus-per-socket=1 --sockets-per-node=2",
    "--ntasks-per-gpu=2 -n4",
    "--exclusive",
    "--exclusive --gres=gpu:1 -w ga1",
    "--exclusive=user --gres=gpu:1",
)


class Recovery(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.lab = lab = Lab.start(cls, "--set", "AccountingStoreFlags=job_script")
        cls.folder = lab.directory.parent
        jobs = []
        for number, request in enumerate(REQUESTS):
            script = cls.folder / f"job-{number}.sh"
            script.write_text(f"#!/bin/sh\n#SBATCH -p gpu {request}\ntrue\n")
            jobs.append(lab.submit("alice", "--hold", script))
            jobs.append(lab.submit("alice", "--hold", "-p", "gpu", *request.split(), "--wrap=true"))
        # Slurm can lose the script and submit line of a job that ends before slurmdbd has heard of it.
        lab.wait_for(jobs[-1], "PENDING")
        lab.run("scontrol", "release", ",".join(jobs))
        states = ("sacct", "-anPX", "-S1970-01-02", "-oState")
        wait_until(lambda: lab.output(*states).split() == ["COMPLETED"] * 2 * len(REQUESTS), "all jobs are done", 240)
        rows = (line.split("|") for line in lab.output("sacct", "-anPX", "-S1970-01-02", "-oJobID,AllocTRES").split())
        cls.truth = {job: sum(map(int, re.findall(r"gres/gpu=(\d+)", tres))) for job, tres in rows}

    def recover(self, text):
        """How many jobs each source gives, from the text and the nodes."""
        conf = (self.lab.directory / "etc" / "slurm.conf").read_text()
        (self.folder / "hidden.conf").write_text(re.sub(r"AccountingStorageTRES=.*|,GRES/gpu=\d+", "", conf))
        (self.folder / "hidden.txt").write_text(text)
        tresor = Tresor(self.lab)
        tresor.run("import", self.folder / "hidden.txt", self.folder / "hidden.conf")
        jobs = tresor.rows("jobs", "--fields", "job_id,gpus,gpus_source,gpus_least,gpus_most")
        self.assertEqual(len(jobs), 2 * len(REQUESTS))
        for job in jobs:
            least, most = (job["gpus_least"], job["gpus_most"]) if job["gpus"] is None else (job["gpus"],) * 2
            self.assertTrue(least <= self.truth[job["job_id"]] <= most, f"{job}, but had {self.truth[job['job_id']]}")
        return Counter(job["gpus_source"] for job in jobs)

    def test_submit_lines(self):
        fields = "JobID,Partition,State,Submit,Start,End,NodeList,AllocTRES,ReqTRES,JobName,SubmitLine"
        text = self.lab.output("sacct", "-aPX", "-S1970-01-02", "-o", fields)
        self.assertEqual(
            self.recover(text.replace("gres/gpu", "gres/x")), {"submit-line": 14, "whole-node": 2, None: 22}
        )

    def test_stored_scripts(self):
        dump = self.lab.dump(self.folder / "dump.sql").read_text(errors="replace")
        self.assertEqual(
            self.recover(dump.replace("'gres','gpu", "'gres','x")),
            {"submit-line": 14, "script": 14, "whole-node": 4, None: 6},
        )

    def test_snapshots(self):
        text = self.lab.output("scontrol", "show", "job")
        self.assertEqual(self.recover(text.replace("gres/gpu", "gres/x")), {"snapshot": 32, "whole-node": 4, None: 2})
