import { change, FILTERS, linkTo, linkWith, parameter } from "../address.ts";
import { ask, type Options, type Report, type Row, type Session } from "../api.ts";
import { card, load } from "../card.ts";
import { amountsOf, overTime, ranking, type Series } from "../charts.ts";
import { type Child, h, select } from "../dom.ts";
import {
  along,
  amount,
  CPU_HOURS,
  JOBS,
  type Measure,
  MEASURES,
  nameIn,
  ranked,
  seriesOf,
  shownClusters,
  timeLabels,
} from "../figures.ts";
import { formatAmount, formatPercent, ratio, sum } from "../format.ts";
import type { Page, View } from "../page.ts";
import type { TimeUnit } from "../period.ts";

type Dimension = Session["dimensions"][number];

const COLOURED = 6;
const RANKED = 12;
const UNITS: TimeUnit[] = ["hour", "day", "week", "month"];

/** One step further down: from an account to those below it, then to its users, then to their jobs. */
function drillLink(dimension: Dimension, row: Row | undefined): string | undefined {
  const value = row?.[dimension.key];
  if (typeof value !== "string" || value === "" || !FILTERS.some((name) => name === dimension.name)) {
    return undefined;
  }
  if (dimension.name === "user") {
    return linkTo("jobs", { user: value });
  }
  return linkWith({
    [dimension.name]: value,
    by: dimension.name === "account" && value === parameter("account") ? "user" : undefined,
  });
}

export function usageOverTime(view: View, measure: Measure, dimension: Dimension, options: Options = {}): HTMLElement {
  const present = (report: Report) => {
    const labels = timeLabels(view, report);
    const groups = ranked(report.rows, dimension.key, measure.key).filter(([, rows]) => sum(rows, measure.key) !== 0);
    const shown = groups.length > COLOURED + 1 ? COLOURED : groups.length;
    const series: Series[] = groups
      .slice(0, shown)
      .map(([name, rows]) => seriesOf(name, along(labels, rows, view.unit), measure));
    if (groups.length > shown) {
      const rest = groups.slice(shown).flatMap(([, rows]) => rows);
      series.push({
        ...seriesOf(`${groups.length - shown} others`, along(labels, rest, view.unit), measure),
        colour: "other",
      });
    }
    const [total, recovered] = [amount(report.rows, measure), amount(report.rows, measure, "_recovered")];
    const hatched = recovered
      ? ` Hatched are ${formatAmount(recovered)} that Slurm did not record, recovered from other evidence.`
      : "";
    return {
      summary:
        measure === JOBS
          ? `A job counts in each ${view.unit} in which it ran.`
          : `${total === null ? "Unknown" : formatAmount(total)} in all.${hatched}`,
      chart: total === null ? undefined : overTime("bars", labels, series, amountsOf(measure.label)),
    };
  };
  return card({
    title: `${measure.label} by ${view.unit}`,
    question: view.question("usage", { by: `${view.unit},${dimension.name}`, ...options }),
    present,
  });
}

function breakdown(view: View, measure: Measure, dimension: Dimension, options: Options): HTMLElement[] {
  const question = view.question("usage", { by: dimension.name, ...options });
  const present = (report: Report) => {
    const top = ranked(report.rows, dimension.key, measure.key).slice(0, RANKED);
    const share = ratio(sum(top[0]?.[1] ?? [], measure.key), sum(report.rows, measure.key));
    const cut = report.rows.length > RANKED ? ` These are the first ${RANKED} of ${report.rows.length}.` : "";
    const chart = ranking(
      top.map(([name]) => name),
      [
        seriesOf(
          measure.label,
          top.map(([, rows]) => rows),
          measure,
        ),
      ],
      amountsOf(measure.label),
    );
    return {
      summary: share === null ? undefined : `${top[0]?.[0]} has the largest share, ${formatPercent(share)}.${cut}`,
      chart: { ...chart, link: (_: string, index: number) => drillLink(dimension, top[index]?.[1][0]) },
    };
  };
  const cell = (row: Row, { key }: { key: string }): Child => {
    const href = key === dimension.key && drillLink(dimension, row);
    return href && h("a", { href }, nameIn(row, key));
  };
  const keys = [dimension.key, ...new Set(["jobs", "cpu_seconds", "gpu_seconds", measure.key])];
  return [
    card({ title: `Shares by ${dimension.name}`, question, isHalf: true, present }),
    card({
      title: "Figures",
      question,
      isHalf: true,
      table: { keys, cell, order: { key: measure.key, isDescending: true } },
    }),
  ];
}

function choices(view: View, measure: Measure, dimension: Dimension): HTMLElement {
  return h(
    "div",
    { class: "choices" },
    select(
      "Show",
      MEASURES.map(({ name, label }) => [name, label]),
      measure.name,
      (name) => change({ show: name }),
    ),
    select(
      "Split by",
      view.session.dimensions.map(({ name, heading }) => [name, heading]),
      dimension.name,
      (by) => change({ by }),
    ),
    select(
      "For each",
      UNITS.map((unit) => [unit, unit]),
      view.unit,
      (each) => change({ each }),
    ),
  );
}

function crumbs(path: string[]): HTMLElement {
  const step = (account: string | undefined): HTMLElement =>
    account === path.at(-1)
      ? h("b", {}, account ?? "All accounts")
      : h("a", { href: linkWith({ account, by: undefined }) }, account ?? "All accounts");
  return h("nav", { class: "crumbs", "aria-label": "Accounts" }, ...[undefined, ...path].map(step));
}

/** The accounts from the top down to the one filtered by, and whether any with usage are below it. */
async function placeInTree(view: View): Promise<{ path: string[]; isLeaf: boolean; isFlat: boolean }> {
  const account = parameter("account");
  if (account?.includes(",") || !shownClusters(view.session).some((cluster) => cluster.has_account_tree)) {
    return { path: account ? [account] : [], isLeaf: account !== undefined && !account.includes(","), isFlat: true };
  }
  const { rows } = await ask(view.question("usage", { by: "account", tree: true }));
  const parents = new Map(rows.map((row) => [row.account, row.parent]));
  const path: string[] = [];
  for (let step: Row[string] = account; typeof step === "string" && step !== "root"; step = parents.get(step)) {
    path.unshift(step);
  }
  return { path, isLeaf: parents.has(account) && !rows.some((row) => row.parent === account), isFlat: false };
}

export const usage: Page = {
  name: "usage",
  title: "Usage",
  lead: "Who used what. Select an account to go down to its users and their jobs.",
  needs: "usage",
  filters: FILTERS,
  render: (whole) => [
    load(h("div", { class: "cards" }), async () => {
      const view = { ...whole, unit: UNITS.find((unit) => unit === parameter("each")) ?? whole.unit };
      const { path, isLeaf, isFlat } = await placeInTree(view);
      const measure = MEASURES.find(({ name }) => name === parameter("show")) ?? CPU_HOURS;
      const by = parameter("by") ?? (isLeaf ? "user" : "account");
      const dimension = view.session.dimensions.find(({ name }) => name === by) ?? { name: by, key: by, heading: by };
      const options = { level: by === "account" && !isFlat ? String(path.length + 1) : undefined };
      return [
        choices(view, measure, dimension),
        path.length > 0 && crumbs(path),
        usageOverTime(view, measure, dimension, options),
        ...breakdown(view, measure, dimension, options),
      ];
    }),
  ],
};
