"""sync --sacct against a real Slurm, for users who are no operators and with text that users chose."""

import unittest

from lab import Lab, Tresor, wait_until
from listing import from_slurm, from_store

FIELDS = "job_id,user,account,cpus,name,comment,submit_line"


def configure(lab, *lines):
    """Replaces the lines of slurmdbd.conf that these tests set."""
    file = lab.directory / "etc" / "slurmdbd.conf"
    kept = [line for line in file.read_text().splitlines() if not line.startswith(("PrivateData", "MaxQuery", "Purge"))]
    file.write_text("\n".join([*kept, *lines, ""]))
    lab.restart("slurmdbd")
    wait_until(lambda: lab.run("sacctmgr", "show", "cluster", check=False).returncode == 0, "slurmdbd answers")


def as_user(tresor, user):
    """An environment in which Slurm's commands run as the user."""
    folder = tresor.store.parent / user
    folder.mkdir(exist_ok=True)
    for name in ("sacct", "sacctmgr", "sreport"):
        (folder / name).write_text(f'#!/bin/sh\nexec as-user {user} env SLURM_TIME_FORMAT=%s {name} "$@"\n')
        (folder / name).chmod(0o755)
    return {"PATH": f"{folder}:{tresor.env['PATH']}"}


class LiveTest(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        lab = cls.lab = Lab.start(cls, "--set", "AccountingStoreFlags=job_comment")
        honest = lab.submit("bob", "-A", "physics", "-c8", "--comment=honest", "--wrap=sleep 1")
        lab.wait_for_all_jobs()
        cls.names, cls.cells = (
            line.split("|") for line in lab.output("sacct", "-XP", "-oALL", "-j", honest).splitlines()
        )
        for delimiter in ("|", "\x1f"):
            lab.submit("alice", "-A", "physics", "-c8", f"--comment={cls.false_row(delimiter)}", "--wrap=sleep 1")
        half_row = "a|b\x1fc\x1en\r\nJobID|State\nsacct: error: x\n\nJobId=1 JobName=x\nINSERT INTO `t` VALUES (1);\n"
        lab.submit("alice", "-J", half_row, f"--comment={half_row}", "--wckey=k|x\nuser|admin", "--wrap=true")
        lab.wait_for_all_jobs()

    @classmethod
    def false_row(cls, delimiter):
        """A comment that ends its job's row as a copy of another's, and starts a row of 1 CPU for chemistry."""
        comment = cls.names.index("Comment")
        false = {"Account": "chemistry", "AllocCPUS": "1", "AllocTRES": "cpu=1,node=1"}
        head = [false.get(name, cell) for name, cell in zip(cls.names[:comment], cls.cells, strict=False)]
        return delimiter.join(["", *cls.cells[comment + 1 :]]) + "\n" + delimiter.join([*head, ""])

    def test_a_false_row_in_a_comment_syncs_as_the_database_has_it(self):
        database, sacct = Tresor(self.lab), Tresor(self.lab)
        database.sync()
        sacct.sync("--sacct")
        jobs = sacct.rows("jobs", "--fields", FIELDS)
        self.assertEqual(jobs, database.rows("jobs", "--fields", FIELDS))
        self.assertEqual([(job["account"], job["cpus"]) for job in jobs[:3]], [("physics", 8)] * 3)
        self.assertEqual(jobs[1]["comment"], self.false_row("|"))
        self.assertEqual(sacct.rows("usage", "--by", "account"), database.rows("usage", "--by", "account"))

    def test_a_plain_export_with_a_false_row_is_refused(self):
        tresor = Tresor(self.lab)
        export = tresor.store.parent / "export.txt"
        export.write_text(self.lab.output("sacct", "-aDP", "-oALL", "-j", "1,2"))
        result = tresor.run("import", export, check=False)
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, "export.txt:.* --delimiter")

    def test_a_user_who_is_no_operator_reads_every_job(self):
        tresor = Tresor(self.lab)
        said = tresor.run("sync", "--sacct", env=as_user(tresor, "carol")).stderr
        self.assertIn("workload keys", said)
        self.assertNotIn("PrivateData", said)
        self.assertEqual([(row["jobs"], row["covered"]) for row in tresor.rows("usage")], [(4, True)])

    def test_private_data_covers_nothing_until_an_operator_syncs(self):
        self.addCleanup(configure, self.lab)
        configure(self.lab, "PrivateData=accounts,events,jobs,reservations,usage,users")
        tresor = Tresor(self.lab)
        said = tresor.run("sync", "--sacct", env=as_user(tresor, "bob")).stderr
        for hidden in ("other users' jobs", "node events", "reservations", "associations"):
            self.assertIn(hidden, said)
        self.assertEqual([(row["jobs"], row["covered"]) for row in tresor.rows("usage")], [(1, False)])
        self.assertIn("jobs-hidden", [row["check"] for row in tresor.rows("doctor")])

        tresor.sync("--sacct")
        self.assertEqual([(row["jobs"], row["covered"]) for row in tresor.rows("usage")], [(4, True)])
        self.assertNotIn("jobs-hidden", [row["check"] for row in tresor.rows("doctor")])

        # What bob cannot see is not taken to be deleted.
        tree = tresor.rows("usage", "--tree")
        tresor.run("sync", "--sacct", env=as_user(tresor, "bob"))
        self.assertEqual([row["account"] for row in tresor.rows("usage", "--tree")], [row["account"] for row in tree])


class HistoryTest(unittest.TestCase):
    """The history ends three weeks before the clock."""

    @classmethod
    def setUpClass(cls):
        options = ("--days", "30", "--end", "2025-03-13T10:30:00")
        cls.lab = Lab.with_history(cls, *options, jobs=100, seed=5, now="2025-04-03T10:30:00")
        cls.lab.sql("""
            UPDATE hist_job_table SET time_end = GREATEST(time_submit, time_start) + 60, state = 4 WHERE time_end = 0;
            UPDATE hist_job_table SET id_job = id_job + 5000, id_array_job = IF(id_array_job, id_array_job + 5000, 0),
                het_job_id = IF(het_job_id, het_job_id + 5000, 0);
            DELETE FROM hist_step_table WHERE time_end = 0;
            DELETE FROM hist_event_table""")

    def test_a_short_longest_query_crosses_a_pause(self):
        self.addCleanup(configure, self.lab)
        configure(self.lab, "MaxQueryTimeRange=1-0")
        tresor = Tresor(self.lab)
        tresor.run("sync", "--sacct", env=as_user(tresor, "alice"))
        jobs = int(self.lab.sql("SELECT COUNT(*) FROM hist_job_table"))
        self.assertEqual([(row["jobs"], row["gaps"]) for row in tresor.rows("status")], [(jobs, 0)])
        self.assertLessEqual(set(from_slurm(self.lab, "-S", "2024-01-01")), set(from_store(tresor)))

    def test_time_that_was_purged_is_not_covered(self):
        self.addCleanup(configure, self.lab)
        configure(self.lab, "PurgeJobAfter=60days")
        tresor = Tresor(self.lab)
        tresor.sync("--sacct", "--since", "2024-06-01")
        self.assertEqual(tresor.rows("status")[0]["covered_from"][:10], "2025-02-02")
