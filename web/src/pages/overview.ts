import { FILTERS, linkTo, parameter } from "../address.ts";
import { ask, type Options, type Report, type Row } from "../api.ts";
import { card, tile, tiles } from "../card.ts";
import { amountsOf, durationsUpTo, overTime, PERCENT, ranking, type Series } from "../charts.ts";
import { type Child, h } from "../dom.ts";
import {
  along,
  amount,
  CPU_HOURS,
  GPU_HOURS,
  hasNodes,
  JOBS,
  type Measure,
  nameIn,
  ranked,
  RESOURCES,
  seriesOf,
  shownClusters,
  timeLabels,
} from "../figures.ts";
import { formatAmount, formatDuration, formatNumber, formatPercent, numberIn, ratio, sum } from "../format.ts";
import type { Page, View } from "../page.ts";
import { comparablePeriod, dataSpan, type Period } from "../period.ts";
import { usageOverTime } from "./usage.ts";

const TOP = 8;

interface Headline {
  label: string;
  command: string;
  options?: Options;
  read: (rows: Row[]) => number | null;
  format: (value: number) => string;
  difference: (now: number, before: number) => string;
  /** Whether some jobs lack the value, so that the true one may be higher. */
  isPartial?: (rows: Row[]) => boolean;
  /** Says more about what Slurm did not record. */
  qualify?: (text: string, rows: Row[]) => Child;
}

function selectsJobs(): boolean {
  return ["account", "user", "qos"].some((name) => parameter(name));
}

function utilisation(rows: Row[], tres: string): number | null {
  const own = rows.filter((row) => row.tres === tres);
  return ratio(sum(own, selectsJobs() ? "selected_seconds" : "allocated_seconds"), sum(own, "capacity_seconds"));
}

/** The data must cover it on each cluster shown, or a new cluster would pass for growth. */
function earlierPeriod({ session, period }: View): Period | undefined {
  const clusters = shownClusters(session);
  const data = dataSpan(clusters);
  const from = Math.max(data.from, ...clusters.map((cluster) => dataSpan([cluster]).from));
  return comparablePeriod(period, { ...data, from });
}

function headline(view: View, spec: Headline): HTMLElement {
  const { label, command, options, read, format, difference, isPartial, qualify } = spec;
  const earlier = earlierPeriod(view);
  const window = { period: undefined, from: undefined, to: undefined, ...earlier?.options };
  return tile(label, async () => {
    const [report, previous] = await Promise.all([
      ask(view.question(command, options)),
      earlier && ask(view.question(command, { ...options, ...window })),
    ]);
    const [now, before] = [read(report.rows), previous ? read(previous.rows) : null];
    if (now === null) {
      return { value: null, detail: "Nothing recorded" };
    }
    const text = isPartial?.(report.rows) ? `≥ ${format(now)}` : format(now);
    const value = qualify?.(text, report.rows) ?? text;
    if (before === null) {
      return { value, detail: "No earlier period to compare" };
    }
    if ([report, previous].some((one) => one && isPartial?.(one.rows))) {
      return { value, detail: "Not compared: unknown for some jobs" };
    }
    const detail = h(
      "span",
      { title: `${earlier?.label}: ${format(before)}` },
      h("b", {}, now === before ? "No change" : `${now > before ? "▲" : "▼"} ${difference(now, before)}`),
      h("span", {}, `${format(before)} before`),
    );
    return { value, detail };
  });
}

function usageHeadline(measure: Measure): Headline {
  const unknownJobs = (rows: Row[]): number => sum(rows, `${measure.name}_unknown_jobs`) ?? 0;
  return {
    label: measure.label,
    command: "usage",
    read: (rows) => amount(rows, measure),
    format: formatAmount,
    difference: (now, before) => (before > 0 ? formatPercent(Math.abs(now / before - 1)) : "Up"),
    isPartial: (rows) => unknownJobs(rows) > 0,
    qualify: (text, rows) => {
      const [recovered, unknown] = [amount(rows, measure, "_recovered"), unknownJobs(rows)];
      const shown = unknown ? h("span", { title: `Unknown for ${formatNumber(unknown)} of the jobs` }, text) : text;
      return recovered
        ? h(
            "span",
            { class: "recovered", title: `${formatAmount(recovered)} of these were recovered from other evidence` },
            shown,
          )
        : shown;
    },
  };
}

function utilisationHeadline(view: View, label: string, tres: string): Headline {
  return {
    label,
    command: "utilization",
    options: { by: view.unit },
    read: (rows) => utilisation(rows, tres),
    format: formatPercent,
    difference: (now, before) => `${formatNumber(Math.abs(now - before) * 100, 1)} pts`,
    isPartial: (rows) => rows.some((row) => row.tres === tres && row.unknown_jobs),
  };
}

const WAIT_HEADLINE: Headline = {
  label: "Median wait",
  command: "waits",
  read: (rows) => numberIn(rows[0], "wait_median_seconds"),
  format: formatDuration,
  difference: (now, before) => formatDuration(Math.abs(now - before)),
};

function utilisationCard(view: View): HTMLElement {
  const present = (report: Report) => {
    const labels = timeLabels(view, report);
    const periods = along(labels, report.rows, view.unit);
    const known = RESOURCES.flatMap(([tres, name], index) => {
      const mean = utilisation(report.rows, tres);
      const series: Series = {
        name,
        colour: `series-${index + 1}`,
        values: periods.map((rows) => utilisation(rows, tres)),
      };
      return mean === null
        ? []
        : [{ series, phrase: `${formatPercent(mean)} of the ${tres === "mem" ? "memory" : name}` }];
    });
    const shares = new Intl.ListFormat("en-GB").format(known.map(({ phrase }) => phrase));
    return {
      summary: known.length > 0 ? `${selectsJobs() ? "The selected jobs" : "Jobs"} held ${shares}.` : undefined,
      chart: overTime(
        "lines",
        labels,
        known.map(({ series }) => series),
        PERCENT,
        250,
      ),
    };
  };
  return card({ title: "Utilisation", question: view.question("utilization", { by: view.unit }), present });
}

function topAccounts(view: View): HTMLElement {
  const present = (report: Report) => {
    const all = ranked(report.rows, "account", CPU_HOURS.key);
    const top = all.slice(0, TOP);
    const share = ratio(sum(top[0]?.[1] ?? [], CPU_HOURS.key), sum(report.rows, CPU_HOURS.key));
    const series = seriesOf(
      CPU_HOURS.label,
      top.map(([, rows]) => rows),
      CPU_HOURS,
    );
    return {
      summary: share === null ? undefined : `${top[0]?.[0]} used the most: ${formatPercent(share)} of the CPU hours.`,
      chart: {
        ...ranking(
          top.map(([name]) => name),
          [series],
          amountsOf(CPU_HOURS.label),
        ),
        link: (_: string, index: number) => linkTo("usage", { account: top[index]?.[0] }),
      },
    };
  };
  return card({ title: "Top accounts", question: view.question("usage", { by: "account" }), isHalf: true, present });
}

function waits(view: View): HTMLElement {
  const present = (report: Report) => {
    const rows = ranked(report.rows, "partition", "jobs")
      .slice(0, TOP)
      .flatMap(([, group]) => group);
    const seconds = (row: Row | undefined, key: string): number => numberIn(row, `wait_${key}_seconds`) ?? 0;
    const unit = durationsUpTo(Math.max(...rows.map((row) => seconds(row, "p95"))));
    const slowest = report.rows.toSorted((left, right) => seconds(right, "p95") - seconds(left, "p95"))[0];
    const series = [
      { name: "Half started within", values: rows.map((row) => seconds(row, "median") / unit.divisor) },
      { name: "95% started within", values: rows.map((row) => seconds(row, "p95") / unit.divisor), colour: "series-5" },
    ];
    return {
      summary: `Longest in ${nameIn(slowest, "partition")}, where 95% of jobs started within ${formatDuration(seconds(slowest, "p95"))}.`,
      chart: {
        ...ranking(
          rows.map((row) => nameIn(row, "partition")),
          series,
          unit,
          false,
        ),
        height: 62 + TOP * 32,
      },
    };
  };
  const table = { keys: ["partition", "jobs", "wait_median_seconds", "wait_p95_seconds"] };
  return card({
    title: "Waits by partition",
    question: view.question("waits", { by: "partition" }),
    isHalf: true,
    table,
    present,
  });
}

export const overview: Page = {
  name: "overview",
  title: "Overview",
  lead: "How much was used, by whom, and how long they waited.",
  needs: "usage",
  filters: FILTERS,
  render: (view) => {
    const shares = hasNodes(view)
      ? [utilisationHeadline(view, "CPU utilisation", "cpu"), utilisationHeadline(view, "GPU utilisation", "gres/gpu")]
      : [];
    const headlines = [...shares, ...[CPU_HOURS, GPU_HOURS, JOBS].map(usageHeadline), WAIT_HEADLINE];
    return [
      tiles(...headlines.map((one) => headline(view, one))),
      hasNodes(view)
        ? utilisationCard(view)
        : usageOverTime(view, CPU_HOURS, { name: "account", key: "account", heading: "Account" }),
      topAccounts(view),
      waits(view),
    ];
  },
};
