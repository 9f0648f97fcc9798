import { change, chosen, FILTERS, linkWith, parameter } from "../address.ts";
import { ask, type Column, type Report, type Row } from "../api.ts";
import { card } from "../card.ts";
import { type Child, h, select } from "../dom.ts";
import { counted, numberIn, textIn } from "../format.ts";
import type { Page, View } from "../page.ts";
import { type Order, pager } from "../table.ts";
import { jobStory, stateBadge } from "./job.ts";

const PAGE_JOBS = 50;
const SHOWN = [
  "job_id",
  "name",
  "user",
  "account",
  "partition",
  "state",
  "submit",
  "elapsed_seconds",
  "cpus",
  "gpus",
  "mem_mib",
];
const FIELDS = [...SHOWN, "cluster", "gpus_source", "mem_source"].join(",");
const STATES = [
  "COMPLETED",
  "RUNNING",
  "PENDING",
  "FAILED",
  "TIMEOUT",
  "CANCELLED",
  "OUT_OF_MEMORY",
  "NODE_FAIL",
  "PREEMPTED",
  "REQUEUED",
  "SUSPENDED",
];

function searchForm(): HTMLElement {
  const text = h("input", {
    type: "search",
    id: "search",
    value: parameter("job") ?? parameter("name"),
    placeholder: "A job’s id, or part of its name",
  });
  const submit = (event: Event): void => {
    event.preventDefault();
    const value = text.value.trim();
    change(/^\d+([_+]\d+)?$/.test(value) ? { job: value, name: undefined } : { job: undefined, name: value });
  };
  const states = [
    ["", "Any"] as const,
    ...STATES.map((state) => [state, state.toLowerCase().replaceAll("_", " ")] as const),
  ];
  return h(
    "form",
    { class: "choices", role: "search", onsubmit: submit },
    h("label", { class: "field search" }, h("span", {}, "Search"), text),
    select("State", states, parameter("state") ?? "", (state) => change({ state })),
    h("button", { class: "primary" }, "Search"),
  );
}

function cell(row: Row, { key }: Column): Child {
  if (key === "job_id") {
    return h(
      "a",
      { href: linkWith({ id: textIn(row, key), on: textIn(row, "cluster"), submitted: textIn(row, "submit") }) },
      textIn(row, key),
    );
  }
  if (["elapsed_seconds", "cpus", "gpus", "mem_mib"].includes(key) && row.gpus_source === "not-started") {
    return "–";
  }
  return key === "state"
    ? stateBadge(row)
    : key === "name" && row.name !== null && h("span", { title: textIn(row, key) }, textIn(row, key));
}

function sortOnServer({ key, isDescending }: Order): void {
  change({ sort: isDescending ? `${key}:desc` : key });
}

function jobList(view: View): HTMLElement {
  // Whoever knows a job's id need not know its date.
  const anyTime = parameter("job") ? { period: undefined, from: undefined, to: undefined } : {};
  const search = { ...chosen(["job", "name", "state"]), ...anyTime };
  const sort = parameter("sort") ?? "submit:desc";
  const offset = Math.max(Math.floor(Number(parameter("offset"))) || 0, 0);
  const whole = view.question("jobs", { ...search, fields: FIELDS, sort });
  const question = {
    ...whole,
    options: { ...whole.options, limit: String(PAGE_JOBS), offset: offset > 0 ? String(offset) : undefined },
  };
  const count = ask(view.question("usage", search)).then(({ rows }) => numberIn(rows[0], "jobs") ?? 0);
  const present = async (report: Report) => ({
    summary: `${counted(await count, "job")}${parameter("job") ? " with this id, of all time" : ""}.`,
    footer: pager(offset, report.rows.length, PAGE_JOBS, await count, (next) =>
      change({ offset: next > 0 ? String(next) : undefined }),
    ),
  });
  count.catch(() => undefined);
  const order = { key: sort.replace(/:.*/, ""), isDescending: sort.endsWith(":desc") };
  return card({
    title: "Jobs",
    question,
    whole,
    empty: "No job matches",
    table: { keys: SHOWN, cell, order, sortOnServer },
    present,
  });
}

export const jobs: Page = {
  name: "jobs",
  title: "Jobs",
  lead: "Every job, and the story of each.",
  needs: "jobs",
  filters: FILTERS,
  isTimeless: () => parameter("id") !== undefined,
  render: (view) => {
    const id = parameter("id");
    return id ? [jobStory(id)] : [searchForm(), jobList(view)];
  },
};
