"""A real slurmctld enforces what the bank pushes."""

import re
import unittest

from lab import Lab, Tresor, wait_until


class Enforcement(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.lab = Lab.start(cls, "--set", "AccountingStorageEnforce=associations,limits,qos,safe")

    def setUp(self):
        self.tresor = Tresor(self.lab)
        self.tresor.sync()

    def limits(self, qos):
        """The limit and the counter of each TRES that has a limit, in minutes."""
        text = self.lab.output("scontrol", "-o", "show", "assoc_mgr", "flags=qos", f"qos={qos}")
        entries = re.findall(r"([^,=]+)=(\d+)\((\d+)\)", re.search(r"GrpTRESMins=(\S+)", text)[1])
        return {tres: (int(limit), int(used)) for tres, limit, used in entries}

    def test_a_gpu_job_waits_for_a_deposit(self):
        self.tresor.run("bank", "open", "p1", "--qos", "bank")
        self.tresor.run("bank", "deposit", "p1", "gpu=1")
        self.tresor.run("bank", "push")
        self.assertEqual(self.limits("bank")["gres/gpu"], (600, 0))
        self.tresor.run("bank", "push", "--apply")
        wait_until(lambda: self.limits("bank") == {"cpu": (6000, 0), "gres/gpu": (60, 0)}, "slurmctld has the limit")

        options = ("-p", "gpu", "-q", "bank", "--gres=gpu:2", "--time=45")
        self.assertEqual(self.tresor.run("bank", "quote", *options, check=False).returncode, 1)
        job = self.lab.submit("alice", *options, "--wrap", "sleep 2")
        wait_until(lambda: "QOSGrpGRESMinutes" in self.lab.output("squeue", "-ho", "%r", "-j", job), "it is held back")
        self.lab.wait_for(job, "PENDING")
        self.tresor.sync()
        self.assertEqual(self.tresor.rows("bank", "balance")[0]["queued_seconds"], 90 * 60)

        self.tresor.run("bank", "deposit", "p1", "gpu=1")
        self.tresor.run("bank", "push", "--apply")
        self.lab.wait_for(job, "COMPLETED")
        self.tresor.sync()
        elapsed = int(self.lab.output("sacct", "-nPX", "-o", "ElapsedRaw", "-j", job))
        self.assertEqual(self.tresor.rows("bank", "balance")[0]["available_seconds"], 7200 - 2 * elapsed)
        self.tresor.run("bank", "push", "--apply")
        wait_until(lambda: self.limits("bank")["gres/gpu"] == (119, 0), "Slurm's room is the bank's")
        self.assertEqual(self.tresor.output("bank", "push"), "")

    def test_a_decaying_counter_is_refused(self):
        self.tresor.run("bank", "open", "p2", "--account", "physics")
        self.tresor.run("bank", "deposit", "p2", "cpu=10")
        result = self.tresor.run("bank", "push", "--apply", check=False)
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertIn("PriorityDecayHalfLife", result.stderr)

    def test_an_adopted_limit_needs_no_push(self):
        self.lab.run("sacctmgr", "-i", "modify", "qos", "half", "set", "GrpTRESMins=cpu=600,mem=2048000")
        wait_until(lambda: "cpu" in self.limits("half"), "slurmctld has the limit")
        self.tresor.sync()
        self.tresor.run("bank", "adopt", "--qos", "half")
        balance = self.tresor.rows("bank", "balance")
        self.assertEqual([row["available_seconds"] for row in balance], [2 * 600 * 60, 2 * 2000 * 60])
        self.assertEqual(self.tresor.output("bank", "push"), "")
