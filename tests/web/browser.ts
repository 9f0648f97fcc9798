// Chromium, and the steps that every test takes in it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { after, afterEach } from "node:test";
import axe from "axe-core";
import { type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core";
import type { Site } from "./site.ts";

const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
export const browser = await chromium.launch({ executablePath });

/** What the pages logged or threw, and any request to another host. A test that expects some takes them out. */
export const problems: string[] = [];

afterEach(() => assert.deepEqual(problems.splice(0), []));
after(() => browser.close());
process.once("SIGTERM", () => process.exit(1));

export async function newPage(options: BrowserContextOptions = {}): Promise<Page> {
  const context = await browser.newContext({ timezoneId: "Pacific/Auckland", ...options });
  context.setDefaultTimeout(30_000);
  context.on("console", (message) => {
    // The browser logs a report that the store cannot answer, which the page then says in words.
    if (["error", "warning"].includes(message.type()) && !message.text().includes("status of 422")) {
      problems.push(message.text());
    }
  });
  context.on("weberror", (error) => problems.push(error.error().message));
  context.on("dialog", (dialog) => problems.push(`dialog: ${dialog.message()}`));
  context.on("request", (request) => request.url().includes("http://127.0.0.1:") || problems.push(request.url()));
  return context.newPage();
}

/** Serves the site, and gives a page that is signed in to it. */
export async function signedIn(site: Site): Promise<Page> {
  const page = await newPage();
  const link = await site.serve();
  await arrive(page, () => page.goto(link));
  return page;
}

/** Does something that leads to another view, and waits until all of that has loaded and is drawn. */
export async function arrive(page: Page, action: () => Promise<unknown>): Promise<void> {
  await page.evaluate(() => document.querySelector("main")?.classList.add("left"));
  await action();
  await page.waitForFunction(
    () =>
      document.querySelector("main:not(.left)") &&
      !document.querySelector("[aria-busy], .picture:not([hidden]) .chart:empty"),
  );
}

export function open(page: Page, view: string): Promise<void> {
  const address = page.url().replace(/#.*/, `#/${view}`);
  return arrive(page, () => (address === page.url() ? page.reload() : page.goto(address)));
}

export function region(page: Page, name: string): Locator {
  return page.getByRole("region", { name, exact: true });
}

export function cells(card: Locator, key: string): Promise<string[]> {
  return card.locator(`.table tbody td[data-key="${key}"]`).allTextContents();
}

export async function download(card: Locator, button: string): Promise<{ name: string; content: Buffer }> {
  const [file] = await Promise.all([
    card.page().waitForEvent("download"),
    card.getByRole("button", { name: button }).dispatchEvent("click"),
  ]);
  return { name: file.suggestedFilename(), content: readFileSync(await file.path()) };
}

export async function assertAccessible(page: Page): Promise<void> {
  if (!(await page.evaluate("'axe' in window"))) {
    await page.evaluate(axe.source);
  }
  const { violations }: axe.AxeResults = await page.evaluate("axe.run({ resultTypes: ['violations'] })");
  const found = violations.map(({ id, nodes }) => `${id}: ${nodes[0]?.html} ${nodes[0]?.failureSummary}`);
  assert.deepEqual(found, [], page.url());
}
