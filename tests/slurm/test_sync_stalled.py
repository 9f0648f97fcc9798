"""A database that has stood still for days, as a stalled replica does."""

import unittest

from lab import Lab, Tresor

LATER = {"TRESOR_NOW": "2025-04-08T10:30:00"}


class StalledTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.lab = Lab.with_history(cls, "--days", "30", jobs=600, seed=5, now="2025-04-03T10:30:00")
        cls.ways = (("--database", cls.lab.database_url), ("--sacct",))

    def test_running_jobs_count_up_to_the_last_sign_of_life(self):
        running_cpus = int(
            self.lab.sql("""
                SELECT SUM(SUBSTRING_INDEX(SUBSTRING(tres_alloc, 3), ',', 1)) FROM hist_job_table
                WHERE time_start > 0 AND time_end = 0""")
        )
        self.assertGreater(running_cpus, 0)
        for way in self.ways:
            with self.subTest(way=way[0]):
                tresor = Tresor(self.lab)
                self.assertNotIn("sign of life", tresor.sync(*way).stderr)
                known = tresor.rows("usage")[0]["cpu_seconds"]
                tresor.run("bank", "open", "p", "--qos", "normal")
                tresor.run("bank", "deposit", "p", "cpu=100000")

                tresor.env |= LATER
                self.assertIn("no sign of life", tresor.sync(*way).stderr)
                status = tresor.rows("status")[0]
                self.assertTrue(status["stale"])
                self.assertTrue("2025-04-03T10:30" <= status["as_of"] <= "2025-04-03T12:31", status["as_of"])
                self.assertEqual(status["covered_to"], status["as_of"])
                self.assertLessEqual(tresor.rows("usage")[0]["cpu_seconds"], known + 7200 * running_cpus)
                self.assertIn("is stale", tresor.run("usage").stderr)
                self.assertIn("database-stalled", [row["check"] for row in tresor.rows("doctor")])
                push = tresor.run("bank", "push", check=False)
                self.assertEqual((push.returncode, push.stdout), (1, ""))
                self.assertRegex(push.stderr, "stale|ago|old")

    def test_a_sync_with_the_clock_ahead_freezes_nothing(self):
        job = self.lab.sql("SELECT MIN(id_job) FROM hist_job_table WHERE state = 1 AND time_end = 0").strip()
        row = f"id_job = {job} AND time_end IN (0, 1743668000)"
        for way in self.ways:
            with self.subTest(way=way[0]):
                tresor = Tresor(self.lab)
                tresor.run("sync", *way, env={"TRESOR_NOW": "2025-05-03T10:30:00"})
                self.lab.sql(f"UPDATE hist_job_table SET state = 3, time_end = 1743668000 WHERE {row}")
                tresor.sync(*way)
                self.lab.sql(f"UPDATE hist_job_table SET state = 1, time_end = 0 WHERE {row}")
                self.assertEqual(tresor.rows("jobs", "--job", job, "--fields", "state")[-1]["state"], "COMPLETED")
                self.assertNotIn("database-stalled", [row["check"] for row in tresor.rows("doctor")])
                tresor.env |= LATER
                self.assertTrue(tresor.rows("status")[0]["stale"])

    def test_an_idle_cluster_is_not_stale(self):
        lab = Lab.with_history(type(self), "--days", "30", jobs=100, seed=1, now="2025-04-03T10:30:00")
        lab.sql("""
            DELETE FROM hist_job_table WHERE time_end = 0 OR time_end > 1743580000;
            DELETE FROM hist_event_table WHERE node_name <> ''""")
        for way in (("--database", lab.database_url), ("--sacct",)):
            with self.subTest(way=way[0]):
                tresor = Tresor(lab)
                tresor.sync(*way)
                self.assertEqual(tresor.rows("status")[0]["age_seconds"], 0)
