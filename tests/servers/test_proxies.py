"""The files of packaging/proxy, in a real nginx and a real Apache, each within a site that allows too much."""

import base64
import http.client
import json
import re
from pathlib import Path

from support import BINARY, ROOT, SERVERS, ServerTest, free_port, output

SECRET = "0123456789abcdef0123456789abcdef"
PASSWORD = "the password of every user"
USERS = ("ada", "root", "%72oot")

JOBS = b"""JobID|User|Account|State|Start|End|AllocTRES
1|ada|chem|COMPLETED|2025-01-02T10:00:00|2025-01-02T11:00:00|cpu=1,node=1
2|bob|phys|COMPLETED|2025-01-02T10:00:00|2025-01-02T11:00:00|cpu=2,node=1
"""

SETTINGS = '[serve]\nuser_header = "X-Remote-User"\ntrusted_proxies = ["127.0.0.1"]\nadmins = ["root"]\n'

NGINX_SITE = """
daemon off;
user nobody nogroup;
pid {folder}/nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path {folder}/nginx; proxy_temp_path {folder}/nginx; fastcgi_temp_path {folder}/nginx;
    scgi_temp_path {folder}/nginx; uwsgi_temp_path {folder}/nginx;
    server {{
        listen 127.0.0.1:{port};
        satisfy any;
        allow 127.0.0.1;
        location ~ \\.(js|css|json)$ {{ return 418; }}
        include {sample};
    }}
}}
"""

APACHE_MODULES = "mpm_event authn_core authn_file authz_core authz_user auth_basic alias headers proxy proxy_http"
APACHE_SITE = """
ServerName 127.0.0.1
Listen 127.0.0.1:{port}
PidFile {folder}/apache.pid
ErrorLog /dev/stderr
User nobody
Group nogroup
<Location />
    Require all granted
    AuthName tresor
    AuthUserFile {folder}/htpasswd
</Location>
Include {sample}
"""


class ProxiesTest(ServerTest):
    tresor_port: int
    ports: dict[str, int]

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        store = cls.folder / "store"
        output(BINARY, "--store", store, "import", "-", text=JOBS, environment=cls.environment())
        (store / "tresor.toml").write_text(SETTINGS)
        cls.tresor_port = free_port()
        serve = ("serve", "--listen", f"127.0.0.1:{cls.tresor_port}")
        cls.start(cls.tresor_port, BINARY, "--store", store, *serve, TRESOR_PROXY_SECRET=SECRET)

        passwords = cls.folder / "htpasswd"
        passwords.write_bytes(b"".join(output("htpasswd", "-nb", user, PASSWORD).strip() + b"\n" for user in USERS))
        passwords.chmod(0o644)
        cls.ports = {}

        cls.ports["nginx"] = free_port()
        site = cls.write_site("nginx", NGINX_SITE, ("/etc/nginx/tresor.htpasswd", str(passwords)))
        cls.start(cls.ports["nginx"], SERVERS / "bin/nginx", "-e", "stderr", "-c", site)

        cls.ports["apache"] = free_port()
        load = "LoadModule {0}_module /usr/lib/apache2/modules/mod_{0}.so\n"
        modules = "".join(map(load.format, APACHE_MODULES.split()))
        site = cls.write_site("apache", modules + APACHE_SITE, ("openid-connect", "Basic"))
        cls.start(cls.ports["apache"], "/usr/sbin/apache2", "-DFOREGROUND", "-d", cls.folder, "-f", site)

    @classmethod
    def write_site(cls, proxy: str, template: str, sign_in: tuple[str, str]) -> Path:
        """Installs the sample as the manual says, with the test's port and way of signing in."""
        text = (ROOT / f"packaging/proxy/{proxy}.conf").read_text()
        for old, new in (sign_in, (":8620", f":{cls.tresor_port}"), ("the value of TRESOR_PROXY_SECRET", SECRET)):
            assert old in text, old
            text = text.replace(old, new)
        sample = cls.folder / f"{proxy}-tresor.conf"
        sample.touch(0o600)
        sample.write_text(text)
        site = cls.folder / f"{proxy}.conf"
        site.write_text(template.format(folder=cls.folder, port=cls.ports[proxy], sample=sample))
        return site

    def get(self, port: int, path: str, login: str = "", headers: dict[str, str] | None = None) -> tuple[int, str]:
        sent = {"Authorization": "Basic " + base64.b64encode(login.encode()).decode()} if login else {}
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        self.addCleanup(connection.close)
        connection.request("GET", path, headers=sent | (headers or {}))
        response = connection.getresponse()
        return response.status, response.getheader("Location") or response.read().decode()

    def users_seen(self, port: int, user: str, headers: dict[str, str] | None = None) -> list[str]:
        status, body = self.get(port, "/tresor/api/v1/jobs", f"{user}:{PASSWORD}", headers)
        self.assertEqual(status, 200, body)
        return [job["user"] for job in json.loads(body)]

    def test_each_user_sees_their_own_jobs(self) -> None:
        for proxy, port in self.ports.items():
            with self.subTest(proxy):
                self.assertEqual(self.users_seen(port, "ada"), ["ada"])
                self.assertEqual(self.users_seen(port, "root"), ["ada", "bob"])

    def test_a_name_is_not_decoded(self) -> None:
        for proxy, port in self.ports.items():
            with self.subTest(proxy):
                self.assertEqual(self.users_seen(port, "%72oot"), [])
                session = json.loads(self.get(port, "/tresor/api/v1/session", f"%72oot:{PASSWORD}")[1])
                self.assertEqual((session["user"], session["role"]), ("%72oot", "user"))

    def test_the_browsers_own_header_is_replaced(self) -> None:
        for proxy, port in self.ports.items():
            for name in ("X-Remote-User", "x-remote-user", "X_Remote_User"):
                with self.subTest(proxy, header=name):
                    self.assertEqual(self.users_seen(port, "ada", {name: "root"}), ["ada"])

    def test_an_allowed_address_still_needs_the_password(self) -> None:
        for proxy, port in self.ports.items():
            for login in ("", "root:wrong"):
                with self.subTest(proxy, login=login):
                    self.assertEqual(self.get(port, "/tresor/api/v1/jobs", login)[0], 401)

    def test_the_pages_and_their_files_come_from_tresor(self) -> None:
        login = f"ada:{PASSWORD}"
        for proxy, port in self.ports.items():
            with self.subTest(proxy):
                self.assertRegex(self.get(port, "/tresor", login)[1], "/tresor/$")
                files = re.findall(r'(?:src|href)="([^"]+\.(?:js|css))"', self.get(port, "/tresor/", login)[1])
                self.assertTrue(files)
                for file in (*files, "api/v1/openapi.json"):
                    self.assertEqual(self.get(port, f"/tresor/{file}", login)[0], 200, file)

    def test_the_header_counts_for_nothing_past_the_proxy(self) -> None:
        self.assertEqual(self.get(self.tresor_port, "/api/v1/jobs", headers={"X-Remote-User": "root"})[0], 401)
