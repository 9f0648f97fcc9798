// Walks through each page in Chromium, and compares what it shows with what the command line prints.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, afterEach, test } from "node:test";
import type { BrowserContextOptions, Locator, Page } from "playwright-core";
import { launchBrowser, type Row, Site } from "./site.ts";

const HOSTILE_NAME = "<script>document.title='run'</script><img src=x onerror=alert(1)>";
const HOSTILE_ACCOUNT = "<img/src=x>";
const MARCH = "period=2025-03";

const site = new Site();
site.importDemo();
site.run(
  "import",
  site.write(
    "hostile.txt",
    `JobID|JobName|User|Account|Partition|State|Submit|Start|End|AllocTRES|NodeList
990001|${HOSTILE_NAME}|eve|${HOSTILE_ACCOUNT}|cpu|COMPLETED|2025-02-03T09:00:00|2025-02-03T10:00:00|2025-02-03T11:00:00|cpu=1,node=1|ca001
`,
  ),
);
const link = await site.serve();
const root = link.replace(/#.*/, "");
const browser = await launchBrowser();
const problems: string[] = [];

async function newPage(options: BrowserContextOptions = {}): Promise<Page> {
  const opened = await browser.newPage(options);
  opened.on("console", (message) => ["error", "warning"].includes(message.type()) && problems.push(message.text()));
  opened.on("pageerror", (error) => problems.push(error.message));
  opened.on("dialog", (dialog) => problems.push(`dialog: ${dialog.message()}`));
  opened.on(
    "request",
    (request) => request.url().includes("http://127.0.0.1:") || problems.push(`request: ${request.url()}`),
  );
  return opened;
}

const page = await newPage({ timezoneId: "Pacific/Auckland" });

/** Does something that leads to another view, and waits until all of that has loaded. */
async function arrive(action: () => Promise<unknown>, on = page): Promise<void> {
  await on.evaluate(() => document.querySelector("main")?.classList.add("left"));
  await action();
  await on.waitForFunction(() => document.querySelector("main:not(.left)") && !document.querySelector("[aria-busy]"));
}

function open(view: string, on = page): Promise<void> {
  return arrive(() => on.goto(`${root}#/${view}`), on);
}

function region(name: string, on = page): Locator {
  return on.getByRole("region", { name, exact: true });
}

function cells(card: Locator, key: string): Promise<string[]> {
  return card.locator(`tbody td[data-key="${key}"]`).allTextContents();
}

function hours(seconds: Row[string] | undefined, decimals: number): string {
  return (Number(seconds) / 3600).toLocaleString("en", {
    minimumFractionDigits: decimals,
    maximumFractionDigits: decimals,
  });
}

async function commandOf(card: Locator): Promise<string> {
  await card.getByRole("button", { name: "Show the command" }).click();
  return card.locator(".command code").innerText();
}

/** The card's table has the hours that its own command gives. */
async function assertMatchesCommand(card: Locator, key: string): Promise<void> {
  const expected = site.rows(await commandOf(card)).map((row) => hours(row[key], 1));
  const shown = await cells(card, key);
  assert.ok(shown.length > 0);
  assert.deepEqual(shown, expected.slice(0, 25));
}

async function download(card: Locator, button: string): Promise<Buffer> {
  const [file] = await Promise.all([page.waitForEvent("download"), card.getByRole("button", { name: button }).click()]);
  return readFileSync(await file.path());
}

afterEach(() => assert.deepEqual(problems.splice(0), []));
after(async () => {
  site.stop();
  await browser.close();
});

void test("the printed link signs in, and leaves no token in the address", async () => {
  await arrive(() => page.goto(link));
  assert.equal(page.url(), `${root}#/overview`);
  assert.match(
    await page.locator(".context").innerText(),
    /15 Apr – 14 May 2025\s+hist: data up to 14 May 2025, 10:30, 15\smin ago/,
  );
});

void test("the overview has the period's totals and their change", async () => {
  await open("overview?period=2025-04");
  const [april, march] = ["2025-04", "2025-03"].map((month) => site.rows(`usage --period ${month}`)[0]?.cpu_seconds);
  const change = (Math.abs(Number(april) / Number(march) - 1) * 100).toFixed(1);
  assert.equal(await region("CPU hours").locator(".value").innerText(), hours(april, 0));
  assert.equal(
    await region("CPU hours").locator(".detail").innerText(),
    `${Number(april) > Number(march) ? "▲" : "▼"} ${change}%\n${hours(march, 0)} before`,
  );
  const [gpus] = site.rows("utilization --period 2025-04 --tres gpu");
  assert.equal(
    await region("GPU utilisation").locator(".value").innerText(),
    `${(Number(gpus?.utilization) * 100).toFixed(1)}%`,
  );
  await assertMatchesCommand(region("Top accounts"), "cpu_seconds");
});

void test("a chart turns into a table, a CSV file and an image", async () => {
  const card = region("Top accounts");
  await card.getByRole("button", { name: "Show as a table" }).click();
  assert.deepEqual([await card.locator("table").isVisible(), await card.locator("canvas").isVisible()], [true, false]);
  const csv = site.run("usage", "--by", "account", "--period", "2025-04", "--format", "csv");
  assert.equal(String(await download(card, "Download CSV")), `\uFEFF${csv}`);
  const image = await download(card, "Download image");
  assert.deepEqual([image.toString("ascii", 1, 4), image.length > 20_000], ["PNG", true]);
});

void test("the period and the filters live in the address", async () => {
  await arrive(() => page.getByRole("button", { name: "Previous period" }).press("Enter"));
  assert.equal(await page.evaluate(() => document.activeElement?.ariaLabel), "Previous period");
  await page.getByRole("button", { name: "Filter" }).click();
  await page.getByRole("textbox", { name: "Partition" }).fill("gpu");
  await arrive(() => page.keyboard.press("Enter"));
  assert.equal(page.url(), `${root}#/overview?${MARCH}&partition=gpu`);
  await arrive(() => page.reload());
  assert.equal(
    await region("GPU hours").locator(".value").innerText(),
    hours(site.rows("usage --period 2025-03 --partition gpu")[0]?.gpu_seconds, 0),
  );
});

void test("usage drills down the tree to a user's jobs", async () => {
  await open(`usage?${MARCH}`);
  const follow = (name: string): Promise<void> =>
    arrive(() => region("Figures").getByRole("link", { name, exact: true }).click());
  await follow("science");
  await follow("physics");
  await follow("phys01");
  assert.equal(
    await page.getByRole("navigation", { name: "Accounts" }).textContent(),
    "All accountssciencephysicsphys01",
  );
  const users = site.rows("usage --period 2025-03 --account phys01 --by user --sort cpu");
  assert.deepEqual(
    await cells(region("Figures"), "cpu_seconds"),
    users.map((row) => hours(row.cpu_seconds, 1)),
  );
  await follow(String(users[0]?.user));
  assert.equal(await region("Jobs").locator(".summary").innerText(), `${users[0]?.jobs} jobs.`);
});

void test("hardware shows classes, nodes, stranded GPUs and features", async () => {
  await open(`hardware?${MARCH}&tres=gres/gpu`);
  await assertMatchesCommand(region("GPUs by class of node"), "allocated_seconds");
  await assertMatchesCommand(region("GPUs by node"), "allocated_seconds");
  await assertMatchesCommand(region("Stranded GPUs"), "stranded_seconds");
  await assertMatchesCommand(region("Features delivered"), "cpu_seconds");
  assert.match(await region("Boot time").innerText(), /Not recorded for this period/);
});

void test("jobs sort and page, and open one job's story", async () => {
  await open(`jobs?${MARCH}`);
  await arrive(() => page.getByRole("button", { name: "Sort by CPUs" }).click());
  await arrive(() => page.getByRole("button", { name: "Next rows" }).click());
  const expected = site.rows("jobs --period 2025-03 --sort cpus:desc --offset 50 --limit 50");
  assert.deepEqual(
    await cells(region("Jobs"), "job_id"),
    expected.map((row) => row.job_id),
  );

  const job = expected.find((row) => row.state === "COMPLETED");
  await arrive(() => page.getByRole("link", { name: String(job?.job_id), exact: true }).click());
  assert.equal(
    await region("Allocation and sources").locator('td[data-key="cpus"]:visible').innerText(),
    String(job?.cpus),
  );
  const steps = site.rows(`job ${job?.job_id}`).flatMap((row) => row.step ?? []);
  assert.deepEqual(await region("Steps").locator('td[data-key="step"]:visible').allTextContents(), steps);
  assert.match(await region("Timeline").locator(".summary").innerText(), /Running for/);
});

void test("names that look like markup stay text, and recovered values are marked", async () => {
  await open("jobs?period=2025-02");
  await page.getByRole("searchbox").fill("<script>");
  await arrive(() => page.keyboard.press("Enter"));
  assert.deepEqual(await cells(region("Jobs"), "name"), [HOSTILE_NAME]);
  assert.equal(await region("Jobs").locator('td[data-key="mem_mib"] :is(.unknown, .recovered)').count(), 1);
  await arrive(() => page.getByRole("link", { name: "990001" }).click());
  assert.equal(await region(HOSTILE_NAME).locator("h2").innerText(), HOSTILE_NAME);

  await open("overview?period=2025-02&user=eve");
  await region("Top accounts")
    .locator("canvas")
    .hover({ position: { x: 250, y: 14 } });
  assert.equal(await page.locator(".tip strong").innerText(), `${HOSTILE_ACCOUNT} · CPU hours`);
  assert.deepEqual([await page.title(), await page.locator("main :is(img, script)").count()], ["Overview · tresor", 0]);
});

void test("a project has its balance, forecast, members and statement", async () => {
  await open(`projects?${MARCH}`);
  await assertMatchesCommand(region("Balances"), "available_seconds");
  await arrive(() => region("Balances").getByRole("link", { name: "physics" }).click());
  assert.equal(
    await region("Available").locator(".value").innerText(),
    hours(site.rows("bank balance physics")[0]?.available_seconds, 0),
  );
  assert.match(await region("Burn-down").locator(".summary").innerText(), /At the pace of the last 30 days/);
  await assertMatchesCommand(region("Members"), "used_seconds");
  await assertMatchesCommand(region("Statement for March 2025"), "closing_seconds");
});

void test("health lists the findings and the reconciliation", async () => {
  await open(`health?${MARCH}`);
  const evidence = site.rows("doctor").map((row) => row.evidence);
  assert.deepEqual(await page.locator(".finding h3 + p").allTextContents(), evidence);
  const card = region("Reconciliation with Slurm");
  assert.match(
    await card.locator(".summary").innerText(),
    new RegExp(`^Of ${site.rows(await commandOf(card)).length} totals`),
  );
});

void test("an empty period and a lost server are said in words", async () => {
  await open("usage?period=2019");
  assert.match(await region("Figures").innerText(), /No jobs in this period/);
  await page.route("**/waits?*", (route) => route.abort());
  await open(`overview?${MARCH}`);
  assert.match(await region("Waits by partition").getByRole("alert").innerText(), /The server does not answer/);
  await page.unrouteAll();
  await page.getByRole("button", { name: "Try again" }).click();
  await region("Waits by partition").locator("canvas").waitFor();
  assert.ok(problems.splice(0).every((problem) => problem.includes("ERR_FAILED")));
});

void test("every page fits a phone, in the dark too", async () => {
  await page.setViewportSize({ width: 375, height: 700 });
  await page.getByRole("button", { name: "Switch between light and dark" }).click();
  assert.equal(await page.locator("html").getAttribute("data-theme"), "dark");
  for (const name of ["Usage", "Hardware", "Jobs", "Projects", "Health", "Overview"]) {
    await arrive(() => page.getByRole("link", { name, exact: true }).click());
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375, name);
  }
});

void test("signing out asks for the token, and refuses a wrong one", async () => {
  await arrive(() => page.getByRole("button", { name: "Sign out" }).click());
  const enter = (token: string): Promise<void> =>
    arrive(() =>
      page
        .getByLabel("Token")
        .fill(token)
        .then(() => page.keyboard.press("Enter")),
    );
  await enter("guess");
  assert.match(await page.getByRole("alert").innerText(), /not, or no longer, the right one/);
  await enter(link.replace(/.*=/, ""));
  assert.equal(await page.locator("h1").innerText(), "Overview");
  assert.ok(problems.splice(0).every((problem) => problem.includes("401")));
});

void test("a user behind the proxy gets their own figures and fewer pages", async () => {
  const own = await newPage({
    extraHTTPHeaders: { "X-User": "ada", "X-Tresor-Proxy-Secret": site.environment.TRESOR_PROXY_SECRET },
  });
  await open("overview?period=all", own);
  assert.deepEqual(await own.locator("aside nav a").allTextContents(), ["Overview", "Usage", "Jobs", "Projects"]);
  assert.equal(
    await region("CPU hours", own).locator(".value").innerText(),
    hours(site.rows("usage --user ada")[0]?.cpu_seconds, 0),
  );
  await open("projects", own);
  assert.deepEqual(await cells(region("Balances", own), "project"), ["chemistry", "chemistry"]);
});

void test("a new store says how to start, and a bare export shows what it lacks", async (context) => {
  const bare = new Site();
  context.after(() => bare.stop());
  const first = await newPage();
  const address = await bare.serve();
  await arrive(() => first.goto(address), first);
  assert.match(await first.locator("main").innerText(), /No jobs have been imported yet/);

  const job = "7|ada|chem|COMPLETED|2025-02-03T09:00:00|2025-02-03T10:00:00|2025-02-03T12:00:00|cpu=6,node=1";
  bare.run("import", bare.write("jobs.txt", `JobID|User|Account|State|Submit|Start|End|AllocTRES\n${job}\n`));
  await arrive(() => first.reload(), first);
  assert.equal(await region("CPU hours", first).locator(".value").innerText(), "12");
  assert.equal(await region("GPU hours", first).locator(".value").innerText(), "unknown");
  for (const [name, text] of [
    ["Usage", /chem has the largest share/],
    ["Hardware", /The nodes are not known yet.*Not available.*Constraints/s],
    ["Projects", /No budgets yet/],
  ] as const) {
    await arrive(() => first.getByRole("link", { name, exact: true }).click(), first);
    assert.match(await first.locator("main").innerText(), text);
  }
  // The browser logs the refusal of the report on features, which this export cannot answer.
  assert.deepEqual(
    problems.splice(0).map((problem) => problem.includes("422")),
    [true],
  );
});

void test("a total that lacks some jobs is not compared", async (context) => {
  const partial = new Site();
  context.after(() => partial.stop());
  const jobs = `JobID|User|Account|State|Submit|Start|End|AllocTRES|SubmitLine
1|a|x|COMPLETED|2025-01-01T00:00:00|2025-01-01T00:00:00|2025-01-01T01:00:00|cpu=1,node=1|srun -G1 x
2|a|x|COMPLETED|2025-01-10T00:00:00|2025-01-10T00:00:00|2025-01-20T00:00:00|cpu=1,node=1|sbatch y
3|a|x|COMPLETED|2025-02-01T00:00:00|2025-02-01T00:00:00|2025-03-01T00:00:00|cpu=1,gres/gpu=1,node=1|sbatch y
`;
  partial.run("import", partial.write("jobs.txt", jobs));
  const own = await newPage();
  const address = await partial.serve();
  await arrive(() => own.goto(address), own);
  await arrive(() => own.goto(address.replace(/#.*/, "#/overview?period=2025-02")), own);
  assert.match(await region("CPU hours", own).locator(".detail").innerText(), /178\.8%/);
  assert.match(await region("GPU hours", own).locator(".detail").innerText(), /Not compared/);
});

void test("the printed report needs no other file", async () => {
  const report = await browser.newPage();
  const requests: string[] = [];
  report.on("request", (request) => requests.push(request.url()));
  await report.setContent(site.run("report", "--period", "2025-02"));
  const cpuHours = hours(site.rows("usage --period 2025-02")[0]?.cpu_seconds, 0);
  assert.equal(await report.locator("dt:text-is('CPU hours') + dd").innerText(), cpuHours);
  assert.deepEqual(requests, []);
});
