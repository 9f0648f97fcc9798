"""Syncs from a simulated history, which is changed behind slurmdbd's back, and over connections that fail."""

import itertools
import socket
import threading
import unittest
from contextlib import contextmanager, suppress

from lab import BINARY, Lab, Tresor, run, wait_until
from listing import from_slurm, from_store

FIRST_SLUID = 2**64 - 2**40


@contextmanager
def failing_proxy(port, budget):
    """Yields a port that passes on one connection, and closes it after `budget` bytes of answers."""

    def forward(source, target, left):
        with suppress(OSError):
            while left > 0 and (data := source.recv(min(left, 65536))):
                target.sendall(data)
                left -= len(data)
            target.shutdown(socket.SHUT_RDWR)

    def serve():
        with listener.accept()[0] as client, socket.create_connection(("127.0.0.1", port)) as server:
            threading.Thread(target=forward, args=(client, server, 2**40), daemon=True).start()
            forward(server, client, budget)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1]


class HistoryTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.lab = Lab.with_history(cls, "--days", "30", jobs=200, seed=5, now="2025-04-03T10:30:00")
        cls.url = cls.lab.database_url

    def assert_follows(self, tresor):
        held = self.lab.sql("SELECT GROUP_CONCAT(id_job) FROM hist_job_table WHERE time_eligible = 0").strip()
        expected = from_slurm(self.lab, "-S", "2024-01-01") + (
            from_slurm(self.lab, "-j", held) if held != "NULL" else []
        )
        self.assertEqual(set(from_store(tresor)), set(expected))

    def refusal(self, tresor, *options, env=None):
        result = tresor.run("sync", *options, env=env, check=False)
        self.assertEqual(result.returncode, 1, result.stderr)
        return result.stderr

    def with_sacct(self, tresor, script):
        """An environment in which sacct is the script, and $REAL Slurm's own."""
        sacct = tresor.store.parent / "sacct"
        sacct.write_text(f"#!/bin/sh\nREAL={self.lab.directory}/bin/sacct\n{script}\n")
        sacct.chmod(0o755)
        return {"PATH": f"{sacct.parent}:{tresor.env['PATH']}"}

    def copy_job(self, numbers, key):
        """Copies the oldest job that completed, once for each number, with all its old times."""
        self.lab.sql(f"""
            CREATE TEMPORARY TABLE copies SELECT job.*, seq FROM seq_{numbers},
                (SELECT * FROM hist_job_table WHERE state = 3 ORDER BY job_db_inx LIMIT 1) job;
            UPDATE copies SET job_db_inx = {key}, id_job = 100000 + seq, id_array_job = 0, het_job_id = 0,
                id_array_task = 4294967294, het_job_offset = 4294967294;
            ALTER TABLE copies DROP seq;
            INSERT INTO hist_job_table SELECT * FROM copies""")

    def test_misses_no_change_in_the_database(self):
        lab = self.lab
        self.addCleanup(lab.sql, "DELETE FROM hist_job_table WHERE id_job > 100000")
        self.copy_job("1_to_4200", f"{FIRST_SLUID} + 2 * seq")
        tresor = Tresor(lab)
        tresor.sync()
        self.assert_follows(tresor)

        # The checksums that a first sync computes from its rows are those of the server.
        lab.sql("UPDATE hist_job_table SET priority = priority + 1 WHERE time_end = 0")
        said = tresor.sync("--database", self.url, "--verbose").stderr
        self.assertIn("Comparing 2 of 2 ranges", said)
        self.assertNotIn("jobs from row", said)

        self.copy_job("5000_to_5000", FIRST_SLUID + 101)
        lab.sql(f"""
            UPDATE hist_job_table SET tres_alloc = '1=7,4=1' WHERE job_db_inx = {FIRST_SLUID + 8400};
            UPDATE hist_job_table SET time_end = time_start, state = 3 WHERE state = 1 ORDER BY job_db_inx LIMIT 1;
            UPDATE hist_step_table SET state = 5 WHERE state = 3 ORDER BY job_db_inx LIMIT 1""")
        self.assertIn("1 new", tresor.sync().stdout)
        self.assert_follows(tresor)

        open_jobs = int(lab.sql("SELECT COUNT(*) FROM hist_job_table WHERE time_end = 0"))
        idle = f"0 new, 0 updated, {open_jobs} unchanged"
        wait_until(lambda: idle in tresor.sync().stdout, "a sync reads only the open jobs", seconds=20)

    def test_reads_a_job_with_more_steps_than_a_batch_holds(self):
        self.addCleanup(self.lab.sql, "DELETE FROM hist_step_table WHERE id_step >= 1000")
        self.lab.sql("""
            SET sql_mode = '';
            INSERT INTO hist_step_table (job_db_inx, id_step, state, time_start, time_end)
            SELECT job_db_inx, seq, 3, time_start, time_end FROM seq_1000_to_41999,
                (SELECT * FROM hist_job_table WHERE state = 3 ORDER BY job_db_inx LIMIT 1) job""")
        tresor = Tresor(self.lab)
        tresor.sync()
        self.assertEqual(tresor.rows("status")[0]["steps"], int(self.lab.sql("SELECT COUNT(*) FROM hist_step_table")))

    def test_keeps_up_with_accounts_events_and_rollups(self):
        lab = self.lab
        tresor = Tresor(lab)
        tresor.sync()
        lab.sql("""
            INSERT INTO hist_event_table (time_start, time_end, node_name, cluster_nodes, reason, state, tres)
                VALUES (1742900000, 1742903600, 'late', '', 'late', 1, '1=8')""")
        window = ("--from", "2025-03-22", "--to", "2025-04-03T09:00")
        report = ("sreport", "-t", "seconds", "cluster", "utilization", "start=2025-03-22", "end=2025-04-03")
        shown = [tresor.rows("reconcile", *window)]
        # A new pass of the rollup, more of the same pass, and a database restored from before it.
        for seconds, later in ((3600, 1), (60, 0), (-3660, -1)):
            lab.sql(f"""
                UPDATE hist_assoc_usage_hour_table
                    SET alloc_secs = alloc_secs + {seconds}, mod_time = mod_time + {later}
                    WHERE id_tres = 1 AND time_start BETWEEN 1742900000 AND 1743500000
                    ORDER BY time_start, id LIMIT 1""")
            tresor.sync()
            dumped = Tresor(lab)
            dumped.import_dump()
            shown.append(tresor.rows("reconcile", *window))
            self.assertEqual(shown[-1], dumped.rows("reconcile", *window))
            self.assertEqual(tresor.output(*report), dumped.output(*report))
            self.assertNotEqual(shown[-1], shown[-2])

    def test_survives_a_wrong_password_and_a_lost_connection(self):
        tresor = Tresor(self.lab)
        said = self.refusal(tresor, "--database", self.url, env={"TRESOR_DB_PASSWORD": "hunter2"})
        self.assertIn("Access denied", said)
        self.assertNotIn("hunter2", said)
        port = self.lab.env["LAB_DB_PORT"]
        for budget in (20_000, 200_000):
            with failing_proxy(int(port), budget) as proxy:
                said = self.refusal(tresor, "--database", self.url.replace(port, str(proxy)))
            self.assertIn("the next sync carries on", said)

        password = tresor.store.parent / "password"
        password.write_text(self.lab.env["LAB_DB_PASSWORD"] + "\n")
        options = ("--socket", self.lab.env["LAB_DB_SOCKET"], "--password-file", password)
        tresor.run("sync", "--database", "mysql://reader@localhost", *options, env={"TRESOR_DB_PASSWORD": ""})
        self.assert_follows(tresor)

    def test_survives_a_killed_sacct(self):
        tresor = Tresor(self.lab)
        dies = 'case "$*" in *--starttime*) $REAL "$@" | head -n 5; kill -9 $$;; *) $REAL "$@";; esac'
        self.assertIn("sacct was killed", self.refusal(tresor, "--sacct", env=self.with_sacct(tresor, dies)))
        tresor.sync("--sacct")
        self.assert_follows(tresor)
        self.assertIn("0 new, 0 updated", tresor.sync("--sacct").stdout)

    def test_survives_a_fault_at_every_write(self):
        tresor = Tresor(self.lab)
        tresor.sync()
        whole = tresor.output("usage", "--by", "account")
        for call in itertools.count(1):
            tresor = Tresor(self.lab)
            fault = {"FAULT": ("EIO", "kill", "ENOSPC", "kill")[call % 4], "FAULT_AT": str(call)}
            fault["LD_PRELOAD"] = str(BINARY.parent / "fault-injector.so")
            if "fault injected" not in tresor.run("sync", "--database", self.url, env=fault, check=False).stderr:
                break
            left = tresor.run("usage", "--by", "account", check=False).stdout
            self.assertIn(left, ("", whole), fault)
            tresor.sync()
            self.assertEqual(tresor.output("usage", "--by", "account"), whole, fault)
            tresor.run("verify")
        self.assertGreater(call, 10)

    def test_respects_the_longest_query(self):
        lab = self.lab
        with (lab.directory / "etc" / "slurmdbd.conf").open("a") as config:
            config.write("MaxQueryTimeRange=3-0\n")
        lab.restart("slurmdbd")
        too_wide = lab.run("as-user", "alice", "sacct", "-M", "hist", "-a", "-S", "2025-03-01", check=False)
        self.assertIn("Too wide", too_wide.stderr)

        tresor = Tresor(lab)
        as_alice = 'exec as-user alice env SLURM_TIME_FORMAT=%s SLURM_BITSTR_LEN=0 $REAL "$@"'
        tresor.run("sync", "--sacct", "--since", "2025-03-03", env=self.with_sacct(tresor, as_alice))
        self.assert_follows(tresor)

    def test_verifies_the_certificate(self):
        lab = self.lab
        tresor = Tresor(lab)
        etc = lab.directory / "etc"
        for name in ("server", "stranger"):
            files = ("-keyout", etc / f"{name}.key", "-out", etc / f"{name}.pem")
            names = ("-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1")
            run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *files, *names)
        self.assertRegex(self.refusal(tresor, "--database", self.url, "--tls-ca", etc / "server.pem"), "TLS|SSL")

        with (etc / "my.cnf").open("a") as config:
            config.write(f"ssl_cert={etc}/server.pem\nssl_key={etc}/server.key\n")
        lab.restart("mariadb", "slurmdbd")
        lab.sql("GRANT SELECT ON * TO private@'127.0.0.1' IDENTIFIED BY 'reader' REQUIRE SSL")
        url = self.url.replace("reader@", "private@")
        self.assertIn("certificate", self.refusal(tresor, "--database", url, "--tls-ca", etc / "stranger.pem"))
        tresor.run("sync", "--database", url, "--tls-ca", etc / "server.pem")
        self.assert_follows(tresor)
        tresor.sync("--database", url)
