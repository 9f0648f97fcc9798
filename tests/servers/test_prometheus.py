"""Fills a real Prometheus with known samples, and checks what `tresor sync --prometheus` makes of them."""

import base64
import http.client
import http.server
import json
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support import BINARY, ROOT, ServerTest, free_port, output

PROMETHEUS = ROOT / "tests/lab/prometheus"
T0 = 1748851200  # 2025-06-02T08:00:00Z
HOUR = 3600
DAY = 24 * HOUR
GIB = 1 << 30
NOW = "2025-07-01T00:00:00"
SLUID = "s8FGJ4W3K2N100"
HEADER = "JobID|Cluster|User|Account|State|Submit|Start|End|NodeList|AllocTRES|SLUID\n"

Level = float | Callable[[int], float | None]


@dataclass
class Job:
    id: int
    nodes: str
    gpus: int = 1
    start: int = T0
    end: int = T0 + HOUR
    state: str = "COMPLETED"
    index: str = ""

    def row(self) -> str:
        nodes = 2 if "[" in self.nodes else 1
        tres = f"cpu={4 * nodes},gres/gpu={self.gpus},mem={16 * nodes}G,node={nodes}"
        times = f"{self.start}|{self.start}|{self.end}"
        return f"{self.id}|alpha|ada|bio|{self.state}|{times}|{self.nodes}|{tres}|{self.index}\n"


def series(name: str, level: Level, start: int = T0, end: int = T0 + HOUR, **labels: object) -> Iterator[str]:
    """A scrape every 30 seconds. A function gets the seconds since the start, and gives None for a gap."""
    written = ",".join(f'{key}="{value}"' for key, value in labels.items())
    for moment in range(start + 15, end, 30):
        value = level(moment - start) if callable(level) else level
        if value is not None:
            yield f"{name}{{{written}}} {value} {moment}\n"


def cgroup(job: object, node: str, busy: float, start: int = T0, end: int = T0 + HOUR, **more: object) -> Iterator[str]:
    labels: dict[str, Any] = {"cluster": "alpha", "instance": f"{node}:9306", "jobid": job} | more
    yield from series("cgroup_cpu_total_seconds", lambda t: busy * t, start, end, **labels)
    yield from series("cgroup_memory_rss_bytes", lambda t: GIB * (3 if t == 615 else 1), start, end, **labels)
    yield from series("cgroup_memory_shmem_bytes", lambda t: GIB * (2 if t == 915 else 1), start, end, **labels)


POWER_WITH_GAP: dict[str, Level] = {"a3": lambda t: None if 1800 <= t < HOUR else 200_000}


def nvidia(node: str, gpu: int, use: Level, start: int = T0, end: int = T0 + HOUR, **more: object) -> Iterator[str]:
    labels: dict[str, Any] = {"cluster": "alpha", "instance": f"{node}.example.org:9445", "minor_number": gpu} | more
    yield from series("nvidia_gpu_duty_cycle", use, start, end, **labels)
    yield from series("nvidia_gpu_memory_used_bytes", 2 * GIB, start, end, **labels)
    yield from series("nvidia_gpu_power_usage_milliwatts", POWER_WITH_GAP.get(node, 200_000), start, end, **labels)


def dcgm(job: int, gpu: int, use: Level, start: int = T0, end: int = T0 + HOUR, **more: object) -> Iterator[str]:
    labels: dict[str, Any] = {"hpc_job": job, "gpu": gpu, "instance": "192.0.2.7:9400"} | more
    yield from series("DCGM_FI_DEV_GPU_UTIL", use, start, end, **labels)
    yield from series("DCGM_FI_DEV_FB_USED", 4096, start, end, **labels)
    yield from series("DCGM_FI_DEV_POWER_USAGE", 300, start, end, **labels)


def history() -> Iterator[tuple[Job, list[Iterator[str]]]]:
    later, last = T0 + HOUR, T0 + 2 * HOUR
    # Jobstats' exporters. A step's series and those of another cluster's job 1 must not count.
    yield (
        Job(1, "a[1-2]", gpus=4),
        [
            *(cgroup(1, node, 2) for node in ("a1", "a2")),
            cgroup(1, "a1", 4, step=0),
            nvidia("a1", 0, lambda t: 100 if t < 1800 else 80, jobid=1),
            *(nvidia(node, gpu, use, jobid=1) for node, gpu, use in (("a1", 1, 0), ("a2", 0, 30), ("a2", 3, 40))),
            nvidia("a1", 2, 99, jobid=1, cluster="beta"),
        ],
    )
    # An older exporter names the job in a gauge. Two jobs have the GPU in turn.
    gauge: dict[str, Any] = {"cluster": "alpha", "instance": "a3.example.org:9445", "minor_number": 0}
    yield Job(2, "a3"), [nvidia("a3", 0, lambda t: 20 if t < HOUR else 70, end=last)]
    yield (
        Job(3, "a3", start=later, end=last),
        [series("nvidia_gpu_jobId", lambda t: 2 if t < HOUR else 3, end=last, **gauge)],
    )
    # dcgm-exporter keeps the label after the job's end.
    yield Job(4, "b1"), [dcgm(4, 0, lambda t: 60 if t < HOUR else 0, end=last, Hostname="b1")]
    yield Job(5, "b2"), [dcgm(5, 0, lambda t: 80 if t < 1800 else None, hostname="b2")]
    # Two MIG instances of one card, whose usual metric is a false 0. The third has no other.
    for job, instance, active in ((6, 7, 0.5), (7, 8, 0.25)):
        labels: dict[str, Any] = {"Hostname": "b3", "GPU_I_ID": instance}
        engine = series("DCGM_FI_PROF_GR_ENGINE_ACTIVE", active, hpc_job=job, gpu=0, **labels)
        yield Job(job, "b3"), [dcgm(job, 0, 0, **labels), engine]
    yield Job(8, "b3"), [dcgm(8, 1, 0, Hostname="b3", GPU_I_ID=1)]
    # A job is requeued to another node, while its first GPU keeps the label.
    yield Job(9, "b4", state="REQUEUED"), [dcgm(9, 0, lambda t: 10 if t < HOUR else 0, end=last, Hostname="b4")]
    yield Job(9, "b5", start=later, end=last), [dcgm(9, 0, 90, later, last, Hostname="b5")]
    yield Job(10, "b6"), []
    yield Job(11, "a4", gpus=0, index=SLUID), [cgroup(SLUID, "a4", 1)]
    # The CPU counter stops half-way.
    yield Job(12, "a5", gpus=0), [cgroup(12, "a5", 4, end=T0 + 1800)]
    # Id 4 is used again, and then comes a job each day.
    for day, job in enumerate([4, *range(100, 120)], start=1):
        start, end = T0 + day * DAY, T0 + day * DAY + HOUR
        yield Job(job, "b1", start=start, end=end), [dcgm(job, 0, day, start, end, Hostname="b1")]


MEANS = [0.4, 0.2, 0.7, 0.6, 0.01, 0.8, 0.5, 0.25, None, 0.1, 0.9, None, None, None, *(n / 100 for n in range(2, 22))]


class Proxy(http.server.HTTPServer):
    """Passes requests on to Prometheus. `before_query` runs ahead of each query, with its number."""

    def __init__(self, port: int, authorization: str | None = None) -> None:
        super().__init__(("127.0.0.1", 0), Forwarder)
        self.port, self.authorization, self.queries = port, authorization, 0
        self.before_query: Callable[[int], None] = lambda number: None


class Forwarder(http.server.BaseHTTPRequestHandler):
    server: Proxy

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Authorization") != self.server.authorization:
            self.send_error(401)
            return
        if body:
            self.server.queries += 1
            self.server.before_query(self.server.queries)
        upstream = http.client.HTTPConnection("127.0.0.1", self.server.port)
        try:
            upstream.request(self.command, self.path, body, dict(self.headers))
            answer = upstream.getresponse()
            content = answer.read()
        except OSError:
            return
        finally:
            upstream.close()
        self.send_response(answer.status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_: object) -> None:
        pass


class PrometheusTest(ServerTest):
    port: int

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        jobs = list(history())
        (cls.folder / "jobs.txt").write_text(HEADER + "".join(job.row() for job, _ in jobs))
        samples = "".join(line for _, groups in jobs for group in groups for line in group)
        renamed = "".join(series("busy_ratio", 0.35, slurm_job=10, node="b6", card=0, site="north"))
        (cls.folder / "samples.txt").write_text(samples + renamed + "# EOF\n")
        output(PROMETHEUS, "fill", cls.folder / "data", cls.folder / "samples.txt")
        cls.port = free_port()
        cls.serve(cls.port)

    @classmethod
    def serve(cls, port: int, *flags: str, data: str = "data") -> subprocess.Popen[bytes]:
        copy = cls.folder / f"data-{port}"
        if not copy.exists():
            output("cp", "-r", cls.folder / data, copy)
        log = cls.folder / f"{port}.log"
        with log.open("w") as file:
            process = subprocess.Popen([PROMETHEUS, "serve", copy, str(port), *flags], stdout=file, stderr=file)
        cls.addClassCleanup(process.wait, 120)
        cls.addClassCleanup(process.kill)
        deadline = time.monotonic() + 120
        while "Server is ready" not in log.read_text():
            if process.poll() is not None or time.monotonic() > deadline:
                raise AssertionError(f"Prometheus did not start: {log.read_text()}")
            time.sleep(0.05)
        return process

    def setUp(self) -> None:
        self.store = self.folder / self.id()
        self.assertEqual(self.tresor("import", "--as-of", NOW, self.folder / "jobs.txt").returncode, 0)

    def tresor(self, *words: str | Path) -> subprocess.CompletedProcess[str]:
        environment = self.environment(TRESOR_STORE=str(self.store), TRESOR_NOW=NOW, TZ="UTC")
        return subprocess.run([BINARY, *words], env=environment, capture_output=True, text=True, check=False)

    def sync(self, port: int, *options: str | Path, origin: str = "http://127.0.0.1") -> str:
        result = self.tresor("sync", "--prometheus", f"{origin}:{port}", *options)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout + result.stderr

    def rows(self, *words: str) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = json.loads(self.tresor(*words, "--format", "json").stdout)
        return rows

    def means(self) -> list[float | None]:
        rows = self.rows("jobs", "--fields", "gpu_mean_efficiency", "--sort", "raw_id,start")
        return [row["gpu_mean_efficiency"] and round(row["gpu_mean_efficiency"], 6) for row in rows]

    def check(self, job: int, **expected: object) -> None:
        (row,) = self.rows("efficiency", "--job", str(job), "--period", "2025-06-02")
        self.assertEqual({key: row[key] for key in expected}, expected, f"job {job}")

    def proxy(self, port: int, authorization: str | None = None) -> Proxy:
        proxy = Proxy(port, authorization)
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        self.addCleanup(proxy.server_close)
        self.addCleanup(proxy.shutdown)
        return proxy

    def test_known_samples_give_the_known_figures(self) -> None:
        self.assertIn("Measured: 32 jobs, and 2 without samples", self.sync(self.port))
        self.assertEqual(self.means(), MEANS)
        self.check(1, cpu_efficiency=0.5, mem_peak_mib=8192, gpus_unused=1, gpu_seconds_used=5760)
        self.check(1, gpu_mem_peak_mib=8192, energy_joules=4 * 200 * HOUR, measurement_source="prometheus")
        self.check(4, gpu_mem_peak_mib=4096, energy_joules=300 * HOUR, gpu_measured_share=1, cpu_efficiency=None)
        self.check(5, gpu_seconds_measured=1815, gpu_seconds_used=1452, gpus_unused=0)
        self.check(6, energy_joules=150 * HOUR)
        self.check(8, gpus_unused=None, gpu_measured_share=0)
        self.check(10, measurement_source=None)
        self.check(11, cpu_efficiency=0.25)
        self.check(12, cpu_efficiency=None, mem_peak_mib=None)
        (card,) = self.rows("usage", "--job", "6,7", "--tres", "energy")
        self.assertEqual(card["energy_joules"], 300 * HOUR)
        # Job 5 has a gap in its use, and none in its power. Job 2 has one in its power alone.
        shares = self.rows("jobs", "--job", "2,5", "--fields", "gpu_energy_share", "--sort", "raw_id")
        self.assertEqual([round(row["gpu_energy_share"], 2) for row in shares], [0.5, 1])
        self.assertIn(
            "GPU energy of 1 job is a lower bound", self.tresor("usage", "--tres", "energy", "--job", "2,5").stderr
        )

    def test_a_killed_server_loses_nothing(self) -> None:
        port = free_port()
        server = self.serve(port)
        proxy = self.proxy(port)

        def kill(query: int) -> None:
            if query == 5:
                server.kill()
                server.wait()

        proxy.before_query = kill
        failed = self.tresor("sync", "--prometheus", f"http://127.0.0.1:{proxy.server_port}")
        self.assertEqual(failed.returncode, 1)
        self.assertIn("the next sync goes on", failed.stderr)
        partial = self.means()
        self.assertEqual([mean for mean, right in zip(partial, MEANS, strict=True) if mean not in (None, right)], [])
        self.assertEqual((partial[0], partial[-1]), (0.4, None))
        missing = sum(mean != right for mean, right in zip(partial, MEANS, strict=True))

        self.serve(port)
        self.assertIn(f"Measured: {missing} jobs, and 0 without", self.sync(proxy.server_port))
        self.assertEqual(self.means(), MEANS)
        queries = proxy.queries
        self.assertIn("Measured: 0 jobs, and 0 without", self.sync(proxy.server_port))
        self.assertEqual(proxy.queries, queries)

    def test_a_low_limit_on_samples_changes_nothing(self) -> None:
        port = free_port()
        self.serve(port, "--query.max-samples=400")
        self.sync(port)
        self.assertEqual(self.means(), MEANS)
        self.check(1, cpu_efficiency=0.5, mem_peak_mib=8192, energy_joules=4 * 200 * HOUR)
        self.check(6, energy_joules=150 * HOUR)

    def test_summaries_outlive_the_samples_and_a_new_import(self) -> None:
        self.sync(self.port)
        rest = self.folder / "rest.txt"
        rest.write_text("".join(dcgm(4, 0, 5, T0 + 3000, T0 + HOUR, Hostname="b1")) + "# EOF\n")
        output(PROMETHEUS, "fill", self.folder / "rest", rest)
        port = free_port()
        self.serve(port, data="rest")
        self.assertIn("Measured: 1 job,", self.sync(port, "--full"))
        self.assertIn("34 unchanged", self.tresor("import", self.folder / "jobs.txt").stdout)
        self.assertEqual(self.means(), MEANS)

    def test_names_and_labels_are_settings(self) -> None:
        self.sync(self.port)
        (self.store / "tresor.toml").write_text(
            '[prometheus]\ncluster_label = "site"\nclusters = { alpha = "north" }\n[prometheus.dcgm]\n'
            'gpu_use = { name = "busy_ratio", scale = 100 }\n'
            'job_label = "slurm_job"\nnode_label = "node"\ngpu_label = "card"\n'
        )
        self.sync(self.port)
        self.check(10, gpu_mean_efficiency=0.35)
        self.check(4, gpu_mean_efficiency=0.6)

    def test_a_token_or_a_password_comes_from_a_file(self) -> None:
        secret = self.folder / "secret"
        secret.write_text("s3cret\r\n")
        port = self.proxy(self.port, "Bearer s3cret").server_port
        self.assertIn("--token-file", self.tresor("sync", "--prometheus", f"http://127.0.0.1:{port}").stderr)
        self.sync(port, "--token-file", secret, "--since", "2025-06-20")
        self.assertEqual((self.means()[0], self.means()[-1]), (None, MEANS[-1]))
        port = self.proxy(self.port, "Basic " + base64.b64encode(b"ada:s3cret").decode()).server_port
        self.sync(port, "--password-file", secret, origin="http://ada@127.0.0.1")
        self.assertEqual(self.means(), MEANS)

    def test_a_certificate_is_verified(self) -> None:
        key, certificate, web = (self.folder / name for name in ("key.pem", "certificate.pem", "web.yml"))
        subject = ("-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1")
        curve = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1")
        output("openssl", "req", "-x509", *curve, "-nodes", *subject, "-keyout", key, "-out", certificate)
        web.write_text(json.dumps({"tls_server_config": {"cert_file": str(certificate), "key_file": str(key)}}))
        port = free_port()
        self.serve(port, f"--web.config.file={web}")
        self.assertIn("--tls-ca", self.tresor("sync", "--prometheus", f"https://127.0.0.1:{port}").stderr)
        self.sync(port, "--tls-ca", certificate, origin="https://127.0.0.1")
        self.assertEqual(self.means(), MEANS)
