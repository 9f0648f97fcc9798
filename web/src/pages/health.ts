import { chosen } from "../address.ts";
import type { Column, Report, Row } from "../api.ts";
import { card } from "../card.ts";
import { type Child, h } from "../dom.ts";
import { counted, formatAmount, formatTime, formatValue, numberIn, sentence, textIn } from "../format.ts";
import type { Page } from "../page.ts";

const TONES: Record<string, string> = { error: "bad", warning: "warning" };

function finding(row: Row, showsCluster: boolean): HTMLElement {
  const [jobs, seconds] = [numberIn(row, "jobs"), numberIn(row, "cpu_seconds")];
  const reach = [
    showsCluster && `on ${row.cluster}`,
    row.since && `since ${formatTime(textIn(row, "since").slice(0, 10))}`,
    jobs && `${counted(jobs, "job")} affected`,
    seconds && `${formatAmount(seconds / 3600)} CPU hours`,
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
      sentence(title).slice(0, -1),
    ),
    h("p", {}, textIn(row, "evidence")),
    reach.length > 0 && h("p", { class: "summary" }, sentence(reach.join(", "))),
    h(
      "details",
      {},
      h("summary", {}, row.needs_restart ? "How to mend it (needs a restart)" : "How to mend it"),
      h("pre", {}, textIn(row, "fix")),
    ),
  );
}

function presentFindings({ rows }: Report) {
  const counts = [...Map.groupBy(rows, (row) => textIn(row, "severity"))].map(([severity, group]) =>
    counted(group.length, severity),
  );
  const showsCluster = new Set(rows.map((row) => row.cluster)).size > 1;
  return {
    summary: `${new Intl.ListFormat("en-GB").format(counts)}, over all time.`,
    body: h("div", {}, ...rows.map((row) => finding(row, showsCluster))),
  };
}

function causesCell(row: Row, { key }: Column): Child {
  if (key === "unexplained_seconds" && row[key]) {
    return h("span", { class: "badge bad" }, formatValue(row[key], "usage"));
  }
  return key === "causes" && h("span", { title: textIn(row, "behind") }, textIn(row, key).replaceAll("_", " "));
}

function presentReconciliation({ rows }: Report) {
  const unexplained = rows.filter((row) => row.unexplained_seconds).length;
  const differing = rows.filter((row) => row.jobs_seconds !== row.sreport_seconds).length;
  const verdict =
    unexplained > 0
      ? `${unexplained} of the differences cannot be fully explained.`
      : differing > 0
        ? "Every difference has a known cause."
        : "";
  return {
    summary: `Of ${counted(rows.length, "total")}, ${differing || "none"} ${differing > 1 ? "differ" : "differs"} from Slurm’s own. ${verdict}`,
  };
}

export const health: Page = {
  name: "health",
  title: "Health",
  lead: "Whether Slurm records what these figures need, and whether its own totals agree.",
  needs: "doctor",
  filters: ["cluster"],
  render: (view) => [
    card({
      title: "Findings",
      question: { command: "doctor", options: chosen(["cluster"]) },
      empty: "Nothing is wrong",
      present: presentFindings,
    }),
    view.session.commands.includes("reconcile") &&
      card({
        title: "Reconciliation with Slurm",
        question: view.question("reconcile", { tres: "cpu,gres/gpu" }),
        table: { cell: causesCell, order: { key: "causes", isDescending: true } },
        empty: "Nothing to compare in this period",
        present: presentReconciliation,
      }),
  ],
};
