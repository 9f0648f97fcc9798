"""Against a real slurmctld, bank push sets a limit that enforces the budget, or refuses."""

import re
import unittest
from datetime import date, timedelta

from lab import Lab, Tresor, wait_until

HEADER = "Cluster|JobID|User|Account|QOS|State|Submit|Start|End|AllocTRES\n"


class Refusals(unittest.TestCase):
    lab: Lab

    @classmethod
    def setUpClass(cls) -> None:
        settings = (
            "AccountingStorageEnforce=associations,limits,qos,safe",
            "PriorityDecayHalfLife=0",
            "PriorityUsageResetPeriod=NONE",
        )
        cls.lab = Lab.start(cls, *(word for setting in settings for word in ("--set", setting)))

    def setUp(self) -> None:
        self.tresor = Tresor(self.lab)
        self.tresor.sync()

    def limits(self, kind: str, name: str) -> dict[str, tuple[int, int]]:
        """The limit and the counter of each TRES that has a limit, in minutes."""
        text = self.lab.output("scontrol", "-o", "show", "assoc_mgr", "flags=assoc,qos")
        start = rf"QOS={name}\(" if kind == "qos" else rf"ClusterName=\S+ Account={name} UserName= "
        record = re.findall(rf"^{start}.*? GrpTRESMins=(\S+)", text, re.MULTILINE)[0]
        entries = re.findall(r"([^,=]+)=(\d+)\((\d+)\)", record)
        return {tres: (int(limit), int(used)) for tres, limit, used in entries}

    def refusal(self, *words: str) -> str:
        result = self.tresor.run("bank", *words, check=False)
        self.assertEqual((result.returncode, result.stdout), (1, ""), result.stderr)
        return result.stderr

    def fund(self, kind: str, name: str, *deposit: str) -> None:
        self.tresor.run("bank", "open", name, f"--{kind}", name)
        self.tresor.run("bank", "deposit", name, *deposit)

    def add_qos(self, name: str, *settings: str) -> None:
        self.lab.run("sacctmgr", "-i", "add", "qos", name, "Flags=NoDecay", *settings)

    def attach_to_partition(self, qos: str) -> None:
        self.lab.run("scontrol", "update", "PartitionName=cpu", f"QoS={qos}")
        self.addCleanup(self.lab.run, "scontrol", "update", "PartitionName=cpu", "QoS=")

    def allow(self, account: str, qos: str) -> None:
        modify = ("sacctmgr", "-i", "modify", "account", account, "set")
        self.lab.run(*modify, f"QOS={qos}")
        self.addCleanup(self.lab.run, *modify, "QOS=normal,bank,half")

    def import_other_cluster(self, days_ago: int) -> None:
        start = date.today() - timedelta(days=25)
        file = self.tresor.store.parent / "far.txt"
        times = f"{start}T00:00:00|{start}T00:00:00|{start}T04:00:00"
        file.write_text(f"{HEADER}far|1|bob|physics|normal|COMPLETED|{times}|cpu=1\n")
        taken = str(date.today() - timedelta(days=days_ago)) if days_ago else "now"
        self.tresor.run("import", "--as-of", taken, file)

    def test_a_qos_that_slurm_lacks_gets_no_project(self) -> None:
        self.assertIn("--new", self.refusal("open", "typo", "--qos", "bnak"))

    def test_a_partitions_qos_is_refused(self) -> None:
        self.add_qos("attached")
        self.attach_to_partition("attached")
        self.fund("qos", "attached", "cpu=1")
        self.assertIn("QOS of the partition cpu", self.refusal("push", "--apply"))
        self.assertEqual(self.limits("qos", "attached"), {})

    def test_a_grant_that_starts_later_sets_no_limit_yet(self) -> None:
        self.add_qos("later")
        self.fund("qos", "later", "cpu=1")
        self.tresor.run("bank", "deposit", "later", "gpu=5", "--from", str(date.today() + timedelta(days=30)))
        self.tresor.run("bank", "push", "--apply")
        wait_until(lambda: self.limits("qos", "later") == {"cpu": (60, 0)}, "slurmctld has only the CPU limit")

    def test_a_project_on_two_clusters(self) -> None:
        self.allow("physics", "normal")
        self.import_other_cluster(days_ago=20)
        self.fund("account", "physics", "cpu=104", "--from", str(date.today() - timedelta(days=25)))
        self.assertIn("lacks jobs of far", self.refusal("push", "--apply"))

        self.import_other_cluster(days_ago=0)
        self.assertIn("[bank.shares]", self.refusal("push", "--apply"))
        (self.tresor.store / "tresor.toml").write_text("[bank.shares]\nlab = 3\nfar = 1\n")
        self.tresor.run("bank", "push", "--apply")
        self.addCleanup(self.lab.run, "sacctmgr", "-i", "modify", "account", "physics", "set", "GrpTRESMins=cpu=-1")
        wait_until(lambda: self.limits("account", "physics") == {"cpu": (75 * 60, 0)}, "slurmctld has its share")

    def test_a_qos_on_two_clusters_of_one_database_is_refused(self) -> None:
        self.lab.run("sacctmgr", "-i", "add", "cluster", "far")
        self.addCleanup(self.lab.run, "sacctmgr", "-i", "delete", "cluster", "far")
        self.import_other_cluster(days_ago=0)
        self.fund("qos", "half", "cpu=10")
        self.assertIn("one limit for both clusters", self.refusal("push", "--apply"))

    def test_a_qos_limit_hides_the_accounts(self) -> None:
        self.fund("account", "chemistry", "cpu=0")
        self.assertIn("can use the QOS bank", self.refusal("push", "--apply"))

        self.allow("chemistry", "normal")
        self.tresor.run("bank", "push", "--apply")
        wait_until(lambda: "cpu" in self.limits("account", "chemistry"), "slurmctld has the limit")
        self.addCleanup(self.lab.run, "sacctmgr", "-i", "modify", "account", "chemistry", "set", "GrpTRESMins=cpu=-1")
        job = self.lab.submit("carol", "-A", "chemistry", "-p", "cpu", "--time=1", "--wrap", "true")
        reason = ("squeue", "-ho", "%r", "-j", job)
        wait_until(lambda: "AssocGrpCPUMinutesLimit" in self.lab.output(*reason), "the job is held back")

        # Slurm does let the job past the account's limit, once its partition's QOS has one.
        self.add_qos("roomy", "GrpTRESMins=cpu=6000")
        self.attach_to_partition("roomy")
        self.assertIn("in the partition cpu", self.refusal("push", "--apply"))
        self.lab.wait_for(job, "COMPLETED")

    def test_adopting_on_a_partial_history_keeps_the_limit(self) -> None:
        self.add_qos("old", "GrpTRESMins=cpu=20")
        self.allow("chemistry", "normal,old")
        options = ("-A", "chemistry", "-p", "cpu", "-q", "old", "--time=1", "-c", "16")
        self.lab.wait_for(self.lab.submit("carol", *options, "--wrap", "sleep 12"), "COMPLETED")
        wait_until(lambda: self.limits("qos", "old")["cpu"][1] >= 3, "slurmctld has counted the job")
        used = self.limits("qos", "old")["cpu"][1]

        # The store gets the limit, and of the jobs only a later one.
        later = self.lab.submit("bob", "-A", "physics", "-p", "cpu", "--time=1", "--wrap", "true")
        self.lab.wait_for(later, "COMPLETED")
        self.tresor = Tresor(self.lab)
        jobs, limits = (self.tresor.store.parent / name for name in ("jobs.txt", "qos.txt"))
        jobs.write_text(self.lab.output("sacct", "-PX", "-j", later, "-o", HEADER.strip().replace("|", ",")))
        limits.write_text(self.lab.output("sacctmgr", "-P", "show", "qos"))
        self.tresor.run("import", "--as-of", "now", jobs, limits)
        self.tresor.run("bank", "adopt", "--qos", "old")
        self.assertEqual(self.tresor.rows("bank", "balance")[0]["available_seconds"], (20 - used) * 60)
        self.assertEqual(self.tresor.output("bank", "push"), "")
