// The demo cluster behind a running server, and a browser to look at it.
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Browser, chromium } from "playwright-core";

export type Row = Record<string, string | number | boolean | null>;

const BINARY = process.env.TRESOR ?? "build/bin/tresor";

/** A store of its own, and the program that works on it. */
export class Site {
  readonly folder = mkdtempSync(join(tmpdir(), "tresor-web-"));
  readonly environment = {
    ...process.env,
    TRESOR_STORE: join(this.folder, "store"),
    TRESOR_SETTINGS: this.write("settings.toml", '[serve]\nuser_header = "X-User"\ntrusted_proxies = "127.0.0.1"\n'),
    TRESOR_NOW: "2025-05-14T10:45:00",
    TRESOR_TOKEN: "",
    TRESOR_PROXY_SECRET: "the-secret-of-the-proxy",
    TZ: "Europe/Berlin",
  };
  #server?: ChildProcess;

  write(name: string, content: string): string {
    writeFileSync(join(this.folder, name), content);
    return join(this.folder, name);
  }

  run(...words: string[]): string {
    return execFileSync(BINARY, words, { env: this.environment, encoding: "utf8", stdio: "pipe" });
  }

  /** Takes a command as the pages show it, if it has no quotes. */
  rows(line: string): Row[] {
    return JSON.parse(this.run(...line.replace(/^tresor /, "").split(" "), "--format", "json"));
  }

  importDemo(): void {
    const files = ["mysqldump.sql.gz", "slurm.conf", "passwd", "group"].map((name) => join("examples", name));
    this.run("import", "--as-of", "2025-05-14T10:30:00", ...files);
    for (const [project, ...amounts] of [
      ["chemistry", "cpu=600000", "gpu=9000"],
      ["physics", "cpu=400000"],
      ["genomics", "cpu=100000"],
    ] as const) {
      this.run("bank", "open", project, "--account", project);
      this.run("bank", "deposit", project, ...amounts, "--period", "2025");
    }
  }

  /** Gives the link that signs in. */
  async serve(): Promise<string> {
    const server = spawn(BINARY, ["serve", "--listen", "127.0.0.1:0"], { env: this.environment });
    this.#server = server;
    const [greeting] = await Promise.race([once(server.stdout, "data"), once(server, "exit")]);
    return /http\S+#token=\w+/.exec(String(greeting))?.[0] ?? Promise.reject(new Error("the server did not start"));
  }

  stop(): void {
    this.#server?.kill("SIGKILL");
    rmSync(this.folder, { recursive: true, force: true });
  }
}

export function launchBrowser(): Promise<Browser> {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath });
}
