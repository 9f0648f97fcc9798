"""A real Slurm runs jobs, and two stores follow it: one through the database and one through sacct."""

import unittest

from lab import Lab, Tresor, wait_until
from listing import from_slurm, from_store

EVERY_JOB = ",".join(str(job) for job in range(1, 40))


class LiveSyncTest(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.lab = Lab.start(cls, "--set", "AccountingStoreFlags=job_comment,job_script,job_env")
        cls.stores = {"database": Tresor(cls.lab), "sacct": Tresor(cls.lab)}

    def sync_and_compare(self):
        for way, tresor in self.stores.items():
            # Slurm may move on during a sync, so the comparison waits for one during which it stood still.
            def is_still(tresor=tresor, way=way):
                before = from_slurm(self.lab, "-j", EVERY_JOB)
                tresor.sync(*(["--sacct"] if way == "sacct" else []))
                self.expected = from_slurm(self.lab, "-j", EVERY_JOB)
                return before == self.expected

            wait_until(is_still, "Slurm stands still")
            with self.subTest(way=way):
                self.assertEqual(from_store(tresor), self.expected)

    def test_follows_jobs_while_they_run_and_after_they_end(self):
        lab = self.lab
        script = lab.directory / "jobs" / "train.sh"
        script.write_text("#!/bin/sh\n#SBATCH -p gpu --gres=gpu:a100:2\nexport KEY=hunter2\nsrun sleep 600\n")
        short = lab.submit("alice", "-J", 'a|b, "é"', "--comment=x|y", "--wrap=srun true; exit 3")
        gpu = lab.submit("alice", "--export=ALL,TOKEN=hunter2", str(script))
        suspended = lab.submit("bob", "-c2", "--wrap=srun sleep 600")
        requeued = lab.submit("carol", "--requeue", "--wrap=sleep 600")
        array = lab.submit("bob", "--array=1-41:2%2", "--wrap=sleep 600")
        held = lab.submit("carol", "--hold", "--wrap=true")
        for job in (gpu, suspended, requeued, f"{array}_3"):
            lab.wait_for(job, "RUNNING")
        lab.wait_for(short, "FAILED")
        lab.wait_for(held, "PENDING")
        lab.run("scontrol", "suspend", suspended)
        lab.wait_for(suspended, "SUSPENDED")
        self.sync_and_compare()

        lab.run("scontrol", "resume", suspended)
        lab.run("scontrol", "requeuehold", requeued)
        lab.run("sacctmgr", "-i", "add", "coordinator", "account=physics", "names=bob")
        lab.wait_for(suspended, "RUNNING")
        lab.wait_for(requeued, "PENDING")
        self.sync_and_compare()

        lab.run("scancel", gpu, suspended, requeued, array, held)
        lab.wait_for_all_jobs()
        lab.wait_for(held, "CANCELLED")
        lab.run("sacctmgr", "-i", "modify", "job", f"jobid={short}", "set", "comment=refunded")
        self.sync_and_compare()

        dumped = Tresor(lab)
        dumped.import_dump()
        usage = dumped.rows("usage", "--by", "user")
        self.assertGreater(usage[0]["gpu_seconds"], 0)
        for tresor in self.stores.values():
            self.assertEqual(tresor.rows("usage", "--by", "user"), usage)
        for tresor in (self.stores["database"], dumped):
            everything = tresor.output("jobs", "--steps", "--fields", "all", "--format", "json")
            self.assertIn("--gres=gpu:a100:2", everything)
            self.assertNotIn("KEY=hunter2", everything)

        before = from_slurm(lab, "-j", EVERY_JOB)
        lab.sql("DELETE FROM lab_step_table; DELETE FROM lab_job_table; DELETE FROM lab_suspend_table")
        self.stores["database"].sync()
        self.stores["sacct"].sync("--sacct")
        for tresor in self.stores.values():
            self.assertEqual(from_store(tresor), before, "what Slurm purges must stay")
