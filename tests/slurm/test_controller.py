"""sync --scontrol and --log against a running controller."""

import unittest

from lab import Lab, Tresor, wait_until


class ControllerTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.lab = Lab.start(cls, "--untracked-gpu", "--boot-seconds", "3")

    def test_snapshots_and_the_log_add_what_the_database_lacks(self):
        lab, tresor = self.lab, Tresor(self.lab)
        log = lab.directory / "log" / "slurmctld.log"
        lab.run("scontrol", "update", "NodeName=eco1", "State=POWER_DOWN")
        wait_until(lambda: "POWERED_DOWN" in lab.output("scontrol", "show", "node", "eco1"), "eco1 is powered down")
        boots = lab.submit("alice", "-p", "eco", "-C", "quad&cache", "--wrap", "true")
        script = lab.directory / "jobs" / "gpus.sh"
        script.write_text("#!/bin/sh\n#SBATCH -p gpu --gres=gpu:2\nsleep 2\n")
        gpus = lab.submit("bob", "--comment", "x\nNodeName=forged CPUTot=1", str(script))
        lab.wait_for(boots, "RUNNING")
        tresor.sync("--scontrol", "--log", str(log))

        log.rename(log.with_name("slurmctld.log.1"))
        lab.run("scontrol", "reconfigure")
        lab.wait_for_all_jobs()
        tresor.sync("--database", lab.database_url, "--scontrol", "--log", str(log))

        jobs = {job["job_id"]: job for job in tresor.rows("jobs", "--fields", "all")}
        self.assertEqual(set(jobs), {boots, gpus})
        self.assertEqual(jobs[gpus]["gpus"], 2)
        self.assertEqual(jobs[boots]["features_used"], "knl,quad,cache")
        self.assertEqual((jobs[boots]["configuring_source"], jobs[boots]["configuring_charged"]), ("log", 0))
        self.assertGreaterEqual(jobs[boots]["configuring_seconds"], 3)
        nodes = tresor.rows("nodes", "--by", "change")
        self.assertEqual([node["node"] for node in nodes], ["c1", "c2", "eco1", "ga1", "gv1"])
