import { change, parameter } from "../address.ts";
import { ask, type Report, type Row } from "../api.ts";
import { card, load } from "../card.ts";
import { amountsOf, durationsUpTo, heatMap, overTime, PERCENT, ranking } from "../charts.ts";
import { h, placeholder, select } from "../dom.ts";
import {
  along,
  amount,
  CPU_HOURS,
  GPU_HOURS,
  groupBy,
  hasNodes,
  nameIn,
  ranked,
  RESOURCES,
  seriesOf,
  timeLabels,
} from "../figures.ts";
import {
  counted,
  DAY_MS,
  formatAmount,
  formatDuration,
  formatPercent,
  numberIn,
  ratio,
  sum,
  textIn,
} from "../format.ts";
import type { Page, View } from "../page.ts";
import type { TimeUnit } from "../period.ts";

const TOP = 10;
const MOST_CELLS = 30_000;
const NO_CAPACITY = "No node had this resource in this period";
const STATES = [
  ["allocated_seconds", "Allocated", "series-1"],
  ["down_seconds", "Down", "series-6"],
  ["planned_down_seconds", "Planned down", "series-2"],
  ["idle_seconds", "Idle", "idle"],
] as const;

function shareOf(rows: Row[], key: string): number | null {
  return ratio(sum(rows, key), sum(rows, "capacity_seconds"));
}

function classes(view: View, tres: string, noun: string): HTMLElement {
  const present = (report: Report) => {
    const used = (rows: Row[]): number => shareOf(rows, "allocated_seconds") ?? -1;
    const groups = [...groupBy(report.rows, "class")].toSorted((left, right) => used(right[1]) - used(left[1]));
    const known = groups
      .filter(([, rows]) => used(rows) >= 0)
      .map(([name, rows]) => `${name}, at ${formatPercent(used(rows))}`);
    const series = STATES.map(([key, name, colour]) => ({
      name,
      colour,
      values: groups.map(([, rows]) => shareOf(rows, key)),
    }));
    return {
      summary: known.length > 1 ? `The busiest class was ${known[0]}, and the quietest ${known.at(-1)}.` : undefined,
      chart: ranking(
        groups.map(([name]) => name),
        series,
        PERCENT,
      ),
    };
  };
  return card({
    title: `${noun} by class of node`,
    question: view.question("utilization", { by: "class", tres }),
    empty: NO_CAPACITY,
    present,
  });
}

/** A large cluster gets a longer unit, or the map would have more cells than the screen has points. */
function mapUnit(view: View, nodes: number): TimeUnit {
  const days = (view.covered.to - view.covered.from) / DAY_MS;
  const counts: [TimeUnit, number][] = [
    ["hour", days * 24],
    ["day", days],
    ["week", days / 7],
  ];
  return counts.find(([, periods]) => periods <= 200 && periods * nodes <= MOST_CELLS)?.[0] ?? "month";
}

function nodeMap(view: View, tres: string, noun: string, unit: TimeUnit): HTMLElement {
  const present = (report: Report) => {
    const labels = timeLabels(view, report, unit);
    const isMixed = groupBy(report.rows, "cluster").size > 1;
    const nodes = Map.groupBy(report.rows, (row) => `${isMixed ? `${row.cluster}:` : ""}${row.node}`);
    const columns = new Map(labels.map((label, index) => [label, index]));
    const cells = [...nodes.values()].flatMap((rows, node) =>
      rows.flatMap((row): [number, number, number][] => {
        const share = numberIn(row, "utilization");
        return share === null ? [] : [[columns.get(textIn(row, unit)) ?? 0, node, share]];
      }),
    );
    return {
      summary: `The share of each node that jobs held, for each ${unit}. A blank is unknown.`,
      chart: heatMap(labels, [...nodes.keys()], cells),
    };
  };
  return card({
    title: `${noun} by node`,
    question: view.question("utilization", { by: `node,${unit}`, tres }),
    empty: NO_CAPACITY,
    present,
  });
}

function stranded(view: View): HTMLElement {
  const measure = { ...GPU_HOURS, key: "stranded_seconds" };
  const present = (report: Report) => {
    const labels = timeLabels(view, report);
    const [hours, share] = [
      amount(report.rows, measure),
      ratio(sum(report.rows, measure.key), sum(report.rows, "idle_seconds")),
    ];
    const series = { ...seriesOf("Stranded", along(labels, report.rows, view.unit), measure), colour: "series-2" };
    return !hours
      ? {
          body:
            hours === null
              ? placeholder("empty", "Unknown", "Slurm did not record the jobs’ GPUs.")
              : placeholder(
                  "check",
                  "None in this period",
                  "No GPU stood idle for lack of CPUs or memory on its node.",
                ),
        }
      : {
          summary: `GPUs stood idle for ${formatAmount(hours)} hours because their node had no CPU or memory left: ${formatPercent(share ?? 0)} of their idle time.`,
          chart: overTime("bars", labels, [series], amountsOf("GPU hours"), 220),
        };
  };
  const table = { keys: [view.unit, "capacity_seconds", "idle_seconds", "stranded_seconds"] };
  return card({
    title: "Stranded GPUs",
    question: view.question("utilization", { by: view.unit, tres: "gres/gpu" }),
    isHalf: true,
    empty: "No node had GPUs in this period",
    table,
    present,
  });
}

function boots(view: View): HTMLElement {
  const present = (report: Report) => {
    const [seconds, jobs] = [sum(report.rows, "configuring_seconds"), sum(report.rows, "configuring_jobs")];
    if (seconds === null) {
      return undefined;
    }
    if (seconds === 0) {
      return { body: placeholder("check", "None in this period", "No job waited for a node to boot.") };
    }
    const labels = timeLabels(view, report);
    const totals = along(labels, report.rows, view.unit).map((rows) => sum(rows, "configuring_seconds"));
    const unit = durationsUpTo(Math.max(...totals.map((total) => total ?? 0)));
    return {
      summary: `${counted(jobs ?? 0, "job")} waited ${formatDuration(seconds)} in all for nodes to boot or be set up.`,
      chart: overTime(
        "bars",
        labels,
        [{ name: "Configuring", values: totals.map((total) => total && total / unit.divisor) }],
        unit,
        220,
      ),
    };
  };
  const table = { keys: [view.unit, "jobs", "configuring_jobs", "configuring_seconds", "configuring_charged_seconds"] };
  return card({
    title: "Boot time",
    question: view.question("waits", { by: view.unit }),
    isHalf: true,
    empty: "Not recorded for this period",
    table,
    present,
  });
}

function presentRequests(report: Report) {
  const top = ranked(
    report.rows.filter((row) => row.features_requested),
    "features_requested",
    CPU_HOURS.key,
  ).slice(0, TOP);
  const share = ratio(
    sum(
      report.rows.filter((row) => row.features_requested),
      "jobs",
    ),
    sum(report.rows, "jobs"),
  );
  const series = seriesOf(
    CPU_HOURS.label,
    top.map(([, rows]) => rows),
    CPU_HOURS,
  );
  return share && top.length > 0
    ? {
        summary: `${formatPercent(share)} of jobs asked for features.`,
        chart: ranking(
          top.map(([name]) => name),
          [series],
          amountsOf(CPU_HOURS.label),
        ),
      }
    : undefined;
}

function presentDeliveries(report: Report) {
  const rows = ranked(report.rows, "feature", CPU_HOURS.key)
    .slice(0, TOP)
    .flatMap(([, group]) => group);
  const hours = (row: Row, key: string): number | null => amount([row], { ...CPU_HOURS, key });
  const series = [
    { name: "Asked for", values: rows.map((row) => hours(row, "requesting_cpu_seconds")) },
    {
      name: "Got without asking",
      colour: "series-5",
      values: rows.map((row) => (hours(row, "cpu_seconds") ?? 0) - (hours(row, "requesting_cpu_seconds") ?? 0)),
    },
  ];
  return {
    summary: "What the jobs’ nodes had.",
    chart: ranking(
      rows.map((row) => nameIn(row, "feature")),
      series,
      amountsOf(CPU_HOURS.label),
    ),
  };
}

export const hardware: Page = {
  name: "hardware",
  title: "Hardware",
  lead: "Which nodes are busy, which stand idle, and what jobs ask of them.",
  needs: "utilization",
  filters: ["cluster", "partition"],
  render: (view) => {
    const requests = card({
      title: "Features asked for",
      question: view.question("features", { by: "requested" }),
      isHalf: true,
      empty: "No job is known to have asked for a feature",
      present: presentRequests,
    });
    if (!hasNodes(view)) {
      const advice = placeholder(
        "empty",
        "The nodes are not known yet",
        "Import the cluster’s configuration to see classes, utilisation and stranded GPUs.",
        h("code", {}, "tresor import /etc/slurm/slurm.conf"),
      );
      return [h("section", { class: "card" }, advice), requests, boots(view)];
    }
    const [tres, noun] = RESOURCES.find(([name]) => name === parameter("tres")) ?? ["cpu", "CPUs"];
    const inventory = view.question("nodes", { by: "class" });
    return [
      h(
        "div",
        { class: "choices" },
        select("Resource", RESOURCES, tres, (name) => change({ tres: name })),
      ),
      classes(view, tres, noun),
      load(h("div"), async () => [
        nodeMap(view, tres, noun, mapUnit(view, sum((await ask(inventory)).rows, "nodes") ?? 0)),
      ]),
      stranded(view),
      boots(view),
      requests,
      card({
        title: "Features delivered",
        question: view.question("features", { by: "delivered" }),
        isHalf: true,
        present: presentDeliveries,
      }),
      card({ title: "Classes", question: inventory, empty: "No nodes in this period" }),
    ];
  },
};
