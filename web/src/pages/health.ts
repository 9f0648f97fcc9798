import { parameters } from "../address.ts";
import type { Column, Report, Row } from "../api.ts";
import { type Child, h } from "../dom.ts";
import { counted, formatTime, formatValue, numberIn, textIn } from "../format.ts";
import type { Page } from "../page.ts";
import { suspectLink } from "../view/notes.ts";
import { view } from "../view/view.ts";

const TONES: Record<string, string> = { error: "bad", warning: "warning" };

function finding(row: Row, showsCluster: boolean): HTMLElement {
  const [jobs, seconds] = [numberIn(row, "jobs"), numberIn(row, "cpu_seconds")];
  const reach = [
    showsCluster && `on ${row.cluster}`,
    row.since && `since ${formatTime(textIn(row, "since").slice(0, 10))}`,
    jobs && `${counted(jobs, "job")} affected`,
    seconds && `${formatValue(seconds, "usage")} CPU hours`,
  ].filter(Boolean);
  const title = textIn(row, "check")
    .replaceAll("-", " ")
    .replaceAll(/\b(gpu|cpu|qos|tres)(?=s?\b)/g, (word) => word.toUpperCase());
  return h(
    "article",
    { class: "finding" },
    h(
      "h3",
      {},
      h("span", { class: `badge ${TONES[textIn(row, "severity")] ?? ""}` }, textIn(row, "severity")),
      title.charAt(0).toUpperCase() + title.slice(1),
    ),
    h("p", {}, textIn(row, "evidence")),
    reach.length > 0 && h("p", { class: "summary" }, reach.join(" · ")),
    textIn(row, "check").startsWith("suspect") &&
      h(
        "a",
        { href: suspectLink({ command: "jobs", options: { cluster: textIn(row, "cluster") } }) },
        "Show the suspect records",
      ),
    h(
      "details",
      {},
      h("summary", {}, row.needs_restart ? "How to fix it (needs a restart)" : "How to fix it"),
      h("pre", {}, textIn(row, "fix")),
    ),
  );
}

function findings({ rows }: Report): HTMLElement {
  const showsCluster = new Set(rows.map((row) => row.cluster)).size > 1;
  return h("div", {}, ...rows.map((row) => finding(row, showsCluster)));
}

function findingCounts({ rows }: Report): string {
  const bySeverity = Map.groupBy(rows, (row) => textIn(row, "severity"));
  const counts = [...bySeverity].map(([severity, group]) => counted(group.length, severity));
  return `${new Intl.ListFormat("en-GB").format(counts)}, over all time.`;
}

function causesCell(row: Row, { key }: Column): Child {
  if (key === "unexplained_seconds" && row[key]) {
    return h("span", { class: "badge bad" }, formatValue(row[key], "usage"));
  }
  return key === "causes" && h("span", { title: textIn(row, "behind") }, textIn(row, key).replaceAll("_", " "));
}

function reconciliationVerdict({ rows }: Report): string {
  const unexplained = rows.filter((row) => row.unexplained_seconds).length;
  const differing = rows.filter((row) => row.jobs_seconds !== row.sreport_seconds).length;
  const count = `Of ${counted(rows.length, "total")}, ${differing || "none"} ${differing > 1 ? "differ" : "differs"} from Slurm’s own.`;
  if (unexplained > 0) {
    return `${count} ${unexplained} of the differences cannot be fully explained.`;
  }
  return differing > 0 ? `${count} Every difference has a known cause.` : count;
}

export const health: Page = {
  name: "health",
  title: "Health",
  description: "Whether Slurm records what these figures need, and whether its own totals agree.",
  icon: "health",
  needs: "doctor",
  filters: ["cluster"],
  render: (context) => [
    view(context, {
      title: "Findings",
      request: { command: "doctor", options: parameters(["cluster"]) },
      body: findings,
      summary: findingCounts,
      empty: "Nothing is wrong",
    }),
    context.session.commands.includes("reconcile") &&
      view(context, {
        title: "Reconciliation with Slurm",
        request: context.request("reconcile", { tres: "cpu,gres/gpu" }),
        cell: causesCell,
        order: "causes:desc",
        summary: reconciliationVerdict,
        empty: "Nothing to compare in this period",
      }),
  ],
};
