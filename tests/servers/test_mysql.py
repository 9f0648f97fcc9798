"""Syncs from a real MySQL 8, with and without TLS, through a relay that records what tresor sends."""

import contextlib
import getpass
import gzip
import re
import shlex
import socket
import subprocess
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

from support import BINARY, ROOT, SERVERS, ServerTest, Word, free_port, output

PASSWORD = "correct horse battery"
SAMPLE = ROOT / "examples/live/mysqldump.sql.gz"
REFUSAL = "has not proved who it is"


class SyncTest(ServerTest):
    def sync(self, user: str, port: int, *options: Word) -> subprocess.CompletedProcess[str]:
        self.store = Path(tempfile.mkdtemp(dir=self.folder))
        words = (BINARY, "--store", self.store, "sync", "--database", f"mysql://{user}@127.0.0.1:{port}", *options)
        environment = self.environment(TRESOR_DB_PASSWORD=PASSWORD)
        return subprocess.run(words, env=environment, capture_output=True, text=True, check=False, timeout=300)

    def serve_once(self, talk: Callable[[socket.socket], None]) -> tuple[int, threading.Thread]:
        """Returns a port on which `talk` gets the first connection."""
        listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        listener.settimeout(60)

        def accept() -> None:
            with contextlib.suppress(OSError), listener.accept()[0] as client:
                talk(client)

        thread = threading.Thread(target=accept, daemon=True)
        thread.start()
        return listener.getsockname()[1], thread


class MysqlTest(SyncTest):
    port: int
    data: Path
    sample_jobs: list[str]

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.port = free_port()
        cls.data = cls.folder / "data"
        server: tuple[Word, ...] = (
            *(SERVERS / "bin/mysqld", "--no-defaults", f"--datadir={cls.data}", f"--user={getpass.getuser()}"),
            *("--performance-schema=OFF", "--innodb-redo-log-capacity=8M", "--innodb-flush-method=nosync"),
        )
        output(*server, "--initialize-insecure")
        cls.start(
            cls.port,
            *(*server, "--bind-address=127.0.0.1", f"--port={cls.port}", f"--socket={cls.folder}/socket"),
            *("--mysqlx=OFF", "--skip-name-resolve", "--mysql-native-password=ON", "--sync-binlog=0"),
            *("--gtid-mode=ON", "--enforce-gtid-consistency=ON"),
        )
        accounts = {"sha2": "caching_sha2_password", "sha256": "sha256_password", "native": "mysql_native_password"}
        for user, plugin in accounts.items():
            cls.sql(f"CREATE USER {user} IDENTIFIED WITH {plugin} BY '{PASSWORD}'")
            cls.sql(f"GRANT SELECT ON slurm_acct_db.* TO {user}")

        # MariaDB wrote the dump, with a first line, defaults for text and routines that MySQL does not take.
        dump = gzip.decompress(SAMPLE.read_bytes()).decode(errors="surrogateescape")
        dump = re.sub(r"(?m)^/\*M!.*$", "", dump)
        dump = re.sub(r"((?:text|blob)(?: NOT NULL)?) DEFAULT '[^']*'", r"\1", dump)
        cls.sql("CREATE DATABASE slurm_acct_db; USE slurm_acct_db;\n" + dump)
        output(BINARY, "--store", cls.folder / "sample", "import", SAMPLE, environment=cls.environment())
        cls.sample_jobs = cls.completed_jobs(cls.folder / "sample")

    @classmethod
    def completed_jobs(cls, store: Path) -> list[str]:
        listing = ("jobs", "--state", "COMPLETED", "--fields", "job_id,user,start,end,cpus", "--format", "csv")
        return output(BINARY, "--store", store, *listing, environment=cls.environment()).decode().splitlines()

    @classmethod
    def sql(cls, statements: str) -> None:
        client = (SERVERS / "bin/mysql", "--no-defaults", f"--socket={cls.folder}/socket", "--user=root")
        output(*client, text=statements.encode(errors="surrogateescape"))

    def setUp(self) -> None:
        self.sql("FLUSH PRIVILEGES")  # Empties the cache that lets a known account sign in without its password.

    def without_tls(self) -> None:
        self.sql("SET GLOBAL tls_version = ''; ALTER INSTANCE RELOAD TLS NO ROLLBACK ON ERROR")
        self.addCleanup(self.sql, "SET GLOBAL tls_version = DEFAULT; ALTER INSTANCE RELOAD TLS")

    def fingerprint(self, certificate: str) -> str:
        """As the manual says to get it."""
        line = output("openssl", "x509", "-in", self.data / certificate, "-noout", "-fingerprint", "-sha256")
        return line.decode().strip().split("=")[1]

    def relayed_sync(self, user: str, *options: Word) -> subprocess.CompletedProcess[str]:
        """Also checks that the password is not among the bytes that tresor sent."""
        sent = bytearray()

        def copy(source: socket.socket, target: socket.socket, record: bytearray) -> None:
            with contextlib.suppress(OSError):
                while block := source.recv(65536):
                    record += block
                    target.sendall(block)
                target.shutdown(socket.SHUT_WR)

        def relay(client: socket.socket) -> None:
            with socket.create_connection(("127.0.0.1", self.port)) as server:
                for end in (client, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=copy, args=(server, client, bytearray()), daemon=True).start()
                copy(client, server, sent)

        port, thread = self.serve_once(relay)
        result = self.sync(user, port, *options)
        thread.join()
        self.assertNotIn(PASSWORD.encode(), sent)
        return result

    def assert_holds_sample(self, store: Path) -> None:
        self.assertGreater(len(self.sample_jobs), 10)
        self.assertEqual(self.completed_jobs(store), self.sample_jobs)

    def assert_synced(self, result: subprocess.CompletedProcess[str]) -> None:
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assert_holds_sample(self.store)

    def assert_refused(self, result: subprocess.CompletedProcess[str], cause: str) -> None:
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, cause)

    def test_unverified_tls_is_not_enough_for_the_password(self) -> None:
        for user in ("sha2", "sha256"):
            self.assert_refused(self.relayed_sync(user), REFUSAL)

    def test_a_challenge_needs_no_verified_server(self) -> None:
        self.assert_synced(self.relayed_sync("native"))

    def test_a_socket_or_verified_tls_will_do(self) -> None:
        self.assert_synced(self.sync("sha2", self.port, "--socket", self.folder / "socket"))
        self.assert_synced(self.relayed_sync("sha2", "--tls-ca", self.data / "ca.pem"))
        self.assert_synced(self.relayed_sync("sha256", "--tls-fingerprint", self.fingerprint("server-cert.pem")))

    def test_another_certificate_is_refused(self) -> None:
        self.assert_refused(self.relayed_sync("sha2", "--tls-fingerprint", self.fingerprint("ca.pem")), "TLS")
        self.assert_refused(self.relayed_sync("sha2", "--tls-ca", self.data / "client-cert.pem"), "TLS")

    def test_without_tls_the_password_needs_the_servers_key(self) -> None:
        self.without_tls()
        self.assert_refused(self.relayed_sync("sha2"), REFUSAL)
        self.assert_refused(self.relayed_sync("sha2", "--tls-ca", self.data / "ca.pem"), "SSL is required")
        fingerprint = self.fingerprint("server-cert.pem")
        self.assert_refused(self.relayed_sync("sha2", "--tls-fingerprint", fingerprint), "SSL is required")
        self.assert_refused(self.sync("sha2", self.port, "--server-public-key", "/dev/null"), "public key")
        for user in ("sha2", "sha256"):
            self.assert_synced(self.relayed_sync(user, "--server-public-key", self.data / "public_key.pem"))

    def test_the_manuals_dump_needs_only_select(self) -> None:
        manual = "".join(page.read_text() for page in sorted(ROOT.glob("docs/**/*.md")))
        commands = re.findall(r"(?m)^mysqldump (.*?) \|", manual)
        self.assertTrue(commands)
        for command in commands:
            login = ("--no-defaults", f"--socket={self.folder}/socket", "--user=native")
            environment = self.environment(MYSQL_PWD=PASSWORD)
            dump = output(SERVERS / "bin/mysqldump", *login, *shlex.split(command), environment=environment)
            store = Path(tempfile.mkdtemp(dir=self.folder))
            output(BINARY, "--store", store, "import", "-", text=dump, environment=self.environment())
            self.assert_holds_sample(store)


class ClearTextTest(SyncTest):
    """MySQL's own plugins for PAM and LDAP are not in its free edition, so a stand-in asks as they do."""

    def sent_when_asked_for(self, plugin: bytes, in_greeting: bool) -> bytes:
        sent = bytearray()

        def packet(number: int, body: bytes) -> bytes:
            return len(body).to_bytes(3, "little") + bytes([number]) + body

        def ask(client: socket.socket) -> None:
            # Protocol 4.1 with secure connections and plugins, and without TLS.
            capabilities = b"\x09\x82" + b"\x21\x02\x00" + b"\x08\x00"
            default = plugin if in_greeting else b"mysql_native_password"
            start = b"\x0a8.0.40\0" + bytes(4) + b"a" * 8 + b"\0"
            client.sendall(packet(0, start + capabilities + b"\x15" + bytes(10) + b"b" * 12 + b"\0" + default + b"\0"))
            sent.extend(client.recv(4096))
            client.sendall(packet(2, b"\xfe" + plugin + b"\0\x05Password: "))
            sent.extend(client.recv(4096))

        port, thread = self.serve_once(ask)
        result = self.sync("reader", port)
        thread.join()
        self.assertEqual(result.returncode, 1)
        self.assertIn(REFUSAL, result.stderr)
        return bytes(sent)

    def test_a_server_that_asks_for_the_password_does_not_get_it(self) -> None:
        for plugin in (b"mysql_clear_password", b"dialog", b"mysql_old_password"):
            for in_greeting in (False, True):
                with self.subTest(plugin=plugin, in_greeting=in_greeting):
                    sent = self.sent_when_asked_for(plugin, in_greeting)
                    self.assertIn(b"reader", sent)
                    self.assertNotIn(PASSWORD.encode(), sent)
