// One job's story.
import { change, linkWith, parameter } from "../address.ts";
import { ask, type Question, type Report, type Row } from "../api.ts";
import { card, load } from "../card.ts";
import { durationsUpTo, PERCENT, ranking } from "../charts.ts";
import { type Child, h, select } from "../dom.ts";
import { formatDuration, formatTime, numberIn, textIn } from "../format.ts";
import { isRecovered, table, valueCell } from "../table.ts";

const TONES: Record<string, string> = {
  COMPLETED: "good",
  RUNNING: "busy",
  TIMEOUT: "warning",
  FAILED: "bad",
  OUT_OF_MEMORY: "bad",
  NODE_FAIL: "bad",
  BOOT_FAIL: "bad",
};
const FACTS = [
  "user",
  "account",
  "partition",
  "qos",
  "cluster",
  "state",
  "exit_code",
  "node_list",
  "features_requested",
  "features_used",
];
const LONG_FACTS = { submit_line: "Submitted with", work_dir: "Directory", comment: "Comment" };
const STEP_KEYS = ["step", "name", "state", "start", "elapsed_seconds", "nodes", "cpus", "mem_peak_mib", "exit_code"];

export function stateBadge(row: Row): Child {
  const state = textIn(row, "state");
  return state && h("span", { class: `badge ${TONES[state] ?? ""}` }, state.toLowerCase().replaceAll("_", " "));
}

function shown(report: Report, job: Row, key: string): { heading: string; value: Child } {
  const column = report.columns.find((one) => one.key === key);
  return {
    heading: column?.heading.replace(/ GiB$/, "") ?? key,
    value: (key === "state" && stateBadge(job)) || (column && valueCell(job, column)) || "none",
  };
}

function fact(heading: string, value: Child, isLong = false): HTMLElement {
  return h("div", { class: isLong && "long" }, h("dt", {}, heading), h("dd", {}, value));
}

function facts(report: Report, job: Row): HTMLElement {
  const short = FACTS.map((key) => shown(report, job, key)).map(({ heading, value }) => fact(heading, value));
  const long = Object.entries(LONG_FACTS).map(
    ([key, heading]) => Boolean(job[key]) && fact(heading, h("code", {}, textIn(job, key)), true),
  );
  return h("dl", { class: "facts" }, ...short, ...long);
}

function sources(report: Report, job: Row): HTMLElement {
  const keys = [
    ["nodes"],
    ["cpus"],
    ["gpus", "gpus_source"],
    ["mem_mib", "mem_source"],
    ["elapsed_seconds"],
    ["cpu_seconds"],
    ["gpu_seconds", "gpus_source"],
    ["configuring_seconds", "configuring_source"],
  ];
  const line = ([key = "", sourceKey = ""]: string[]): HTMLElement => {
    const { heading, value } = shown(report, job, key);
    const source = job[sourceKey];
    const told =
      job.started === 0
        ? "the job has not run"
        : job[key] === null
          ? "not recorded"
          : isRecovered(source)
            ? `recovered from ${source}`
            : "Slurm’s accounting";
    return h("tr", {}, h("td", {}, heading), h("td", { class: "number", "data-key": key }, value), h("td", {}, told));
  };
  const head = h("tr", {}, h("th", {}, "Value"), h("th", { class: "number" }, "Amount"), h("th", {}, "Source"));
  return h("div", { class: "scroller" }, h("table", {}, h("thead", {}, head), h("tbody", {}, ...keys.map(line))));
}

function secondsBetween(row: Row, from: string, to: string): number | null {
  return row[from] && row[to]
    ? Math.max((Date.parse(textIn(row, to)) - Date.parse(textIn(row, from))) / 1000, 0)
    : null;
}

function timeline(job: Row) {
  const phases = [
    ["Held", "other", secondsBetween(job, "submit", "eligible")],
    ["Queued", "series-2", secondsBetween(job, job.eligible ? "eligible" : "submit", "start")],
    ["Running", "series-1", numberIn(job, "elapsed_seconds")],
    ["Suspended", "series-4", numberIn(job, "suspended_seconds")],
  ] as const;
  const lived = phases.flatMap(([name, colour, seconds]) => (seconds ? [{ name, colour, seconds }] : []));
  const unit = durationsUpTo(lived.reduce((total, { seconds }) => total + seconds, 0));
  const series = lived.map(({ name, colour, seconds }) => ({ name, colour, values: [seconds / unit.divisor] }));
  const moments = [
    ["submit", "Submitted"],
    ["eligible", "Eligible"],
    ["start", "Started"],
    ["end", "Ended"],
  ] as const;
  return {
    summary: lived.map(({ name, seconds }) => `${name} for ${formatDuration(seconds)}.`).join(" "),
    chart: ranking([""], series, { ...unit, name: `${unit.name} since submission` }),
    footer: h(
      "dl",
      { class: "facts" },
      ...moments.map(([key, heading]) => fact(heading, job[key] ? formatTime(textIn(job, key), 8) : "–")),
    ),
  };
}

function presentEfficiency(report: Report) {
  const [job] = report.rows;
  const parts = [
    ["cpu_efficiency", "CPU time"],
    ["mem_peak_efficiency", "Memory, at peak"],
    ["gpu_peak_efficiency", "GPUs, at peak"],
  ] as const;
  const measured = parts.filter(([key]) => numberIn(job, key) !== null);
  if (report.rows.length > 1) {
    return { summary: "A row for each record with this id." };
  }
  const values = measured.map(([key]) => numberIn(job, key));
  const unit = {
    ...PERCENT,
    name: "% of the allocation",
    most: values.some((value) => Number(value) > 1) ? undefined : 1,
  };
  return measured.length > 0
    ? {
        summary: "What it used of what it was given.",
        chart: ranking(
          measured.map(([, name]) => name),
          [{ name: "Used", values }],
          unit,
        ),
      }
    : undefined;
}

async function cards(id: string): Promise<Child[]> {
  const cluster = parameter("on");
  const question: Question = { command: "job", word: ["id", id], options: { cluster } };
  const report = await ask(question);
  const records = report.rows.filter((row) => row.step === null);
  const job = records.find((row) => row.job_id === id && row.submit === parameter("submitted")) ?? records.at(-1) ?? {};
  const after = report.rows.slice(report.rows.indexOf(job) + 1);
  const next = after.findIndex((row) => row.step === null);
  const steps = next < 0 ? after : after.slice(0, next);
  const choices = records.map(
    (row, index) =>
      [
        String(index),
        `${row.job_id}, submitted ${row.submit ? formatTime(textIn(row, "submit"), 8) : "at an unknown time"}`,
      ] as const,
  );
  const choose = (index: string): void =>
    change({ id: textIn(records[Number(index)], "job_id"), submitted: textIn(records[Number(index)], "submit") });
  const stepTable = (): HTMLElement =>
    table({ ...report, rows: steps }, { keys: STEP_KEYS, cell: (row, { key }) => key === "state" && stateBadge(row) });
  return [
    records.length > 1 &&
      h("div", { class: "choices" }, select("Record", choices, String(records.indexOf(job)), choose)),
    card({
      title: textIn(job, "name") || `Job ${id}`,
      question,
      table: { keys: ["job_id", ...FACTS] },
      present: () => ({ body: facts(report, job) }),
    }),
    card({
      title: "Timeline",
      question,
      table: { keys: ["job_id", "submit", "eligible", "start", "end", "elapsed_seconds"] },
      present: () => timeline(job),
    }),
    card({
      title: "Allocation and sources",
      question,
      isHalf: true,
      table: { keys: ["job_id", "nodes", "cpus", "gpus", "gpus_source", "mem_mib", "mem_source"] },
      present: () => ({ body: sources(report, job) }),
    }),
    card({
      title: "Efficiency",
      question: { command: "efficiency", options: { job: textIn(job, "job_id"), cluster } },
      isHalf: true,
      empty: "Nothing was measured",
      present: presentEfficiency,
    }),
    card({
      title: "Steps",
      question,
      empty: "No steps are recorded",
      table: { keys: ["job_id", ...STEP_KEYS] },
      present: () => (steps.length > 0 ? { body: stepTable() } : undefined),
    }),
  ];
}

export function jobStory(id: string): HTMLElement {
  const back = h("a", { href: linkWith({ id: undefined, on: undefined, submitted: undefined }) }, "All jobs");
  return h(
    "div",
    { class: "cards" },
    h("nav", { class: "crumbs", "aria-label": "Jobs" }, back, h("b", {}, `Job ${id}`)),
    load(h("div", { class: "cards" }), () => cards(id)),
  );
}
