"""Each classic misconfiguration is found, doctor's advice is applied as printed, and the next job is recorded."""

import unittest

from lab import Lab, Tresor, wait_until


def setting_of(line):
    """What a line of slurm.conf replaces: its key, and for a partition its name too."""
    return line.split()[0] if line.startswith("PartitionName=") else line.partition("=")[0]


class Mending(unittest.TestCase):
    def run_job(self, lab):
        job = lab.submit("alice", "-p", "gpu", "--gres=gpu:a100:2", "--mem=2G", "--wrap=sleep 600")
        # Slurm can lose the account and submit line of a job that ends before slurmdbd has heard of it.
        lab.wait_for(job, "RUNNING")
        lab.run("scancel", job)
        lab.wait_for_all_jobs()
        return job

    def mend(self, option, check, recovered):
        lab = Lab.start(type(self), option)
        tresor = Tresor(lab)
        conf = lab.directory / "etc" / "slurm.conf"
        before = self.run_job(lab)
        tresor.import_dump()
        tresor.run("import", conf)
        self.assertEqual(tresor.run("doctor", "--strict", check=False).returncode, 1)
        findings = tresor.rows("doctor")
        self.assertEqual([(f["check"], f["jobs"]) for f in findings if f["severity"] == "error"], [(check, 1)])
        self.assertTrue(findings[0]["needs_restart"])

        advice = [line for finding in findings for line in finding["fix"].splitlines() if not line.startswith("#")]
        printed = [line.strip() for line in tresor.output("doctor").splitlines()]
        self.assertLessEqual(set(advice), set(printed))
        replaced = {setting_of(line) for line in advice}
        kept = [line for line in conf.read_text().splitlines() if setting_of(line) not in replaced]
        conf.write_text("\n".join(kept + advice) + "\n")
        lab.restart()
        wait_until(lambda: lab.output("sinfo", "-hn", "ga1", "-p", "gpu", "-o", "%t").strip() == "idle", "ga1 is back")

        after = self.run_job(lab)
        tresor.import_dump()
        tresor.run("import", conf)
        for job, sources in ((before, recovered), (after, ("recorded", "recorded"))):
            [row] = tresor.rows("jobs", "--job", job)
            self.assertEqual((row["gpus"], row["mem_mib"]), (2, 2048))
            self.assertEqual((row["gpus_source"], row["mem_source"]), sources)
        self.assertIn("gres/gpu:a100=2", lab.output("sacct", "-nPX", "-o", "AllocTRES", "-j", after))
        self.assertEqual([f["check"] for f in tresor.rows("doctor") if f["severity"] != "note"], [])

    def test_untracked_gpus(self):
        self.mend("--untracked-gpu", "gpu-not-tracked", ("submit-line", "recorded"))

    def test_untracked_memory(self):
        self.mend("--untracked-mem", "memory-not-tracked", ("recorded", "req-mem"))
