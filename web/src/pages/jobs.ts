import {
  JOB_FILTERS,
  linkTo,
  linkWith,
  navigate,
  NO_PERIOD,
  offsetParameter,
  parameter,
  parameters,
} from "../address.ts";
import { fetchReport, type Options, type Report, type ReportRequest, type Row, withOptions } from "../api.ts";
import { type Child, field, h, select } from "../dom.ts";
import { counted, numberIn, textIn } from "../format.ts";
import { clusterKey, type Page, type PageContext } from "../page.ts";
import { DEFAULT_PERIOD, hasChosenPeriod } from "../period.ts";
import { pager } from "../view/table.ts";
import { tiles } from "../view/tiles.ts";
import { view } from "../view/view.ts";
import { jobCell, stateName } from "./job_state.ts";
import { CPU_HOURS, JOBS, shownMeasures, usageTiles } from "./measures.ts";

const PAGE_JOBS = 50;
const SEARCH = ["search", "state"];
const COLUMNS = ["job_id", "name", "user", "account", "state", "submit", "elapsed_seconds", "cpus", "gpus"];
/** For the links and the marks. */
const HIDDEN_FIELDS = ["cluster", "started", "gpus_source", "suspect"];
const STATES =
  "COMPLETED RUNNING PENDING FAILED TIMEOUT CANCELLED OUT_OF_MEMORY NODE_FAIL PREEMPTED REQUEUED SUSPENDED".split(" ");

/** A field of one line would run the pasted lines together, and their first words are the ids. */
function pasteLines(input: HTMLInputElement, event: ClipboardEvent): void {
  const lines = (event.clipboardData?.getData("text") ?? "").trim().split(/\s*\n\s*/);
  if (lines.length > 1) {
    event.preventDefault();
    // An address has a limited length, so a row that starts with an id is cut to that.
    const kept = lines.map((line) => /^\d[^\s|]*(?=[\s|]+.*[a-z])/i.exec(line)?.[0] ?? line.replaceAll(/\s+/g, " "));
    input.setRangeText(kept.join("; "), input.selectionStart ?? 0, input.selectionEnd ?? 0, "end");
  }
}

function searchForm(): HTMLElement {
  const text = h("input", {
    type: "search",
    id: "search",
    value: parameter("search"),
    placeholder: "Ids, lines from sacct or squeue, or part of a name",
  });
  text.addEventListener("paste", (event) => pasteLines(text, event));
  const search = (changes: Options = {}): void => navigate({ search: text.value.trim(), ...changes });
  const submit = (event: Event): void => {
    event.preventDefault();
    search();
  };
  const state = parameter("state") ?? "";
  const states = [...new Set(["", ...STATES, state])].map((name) => [name, stateName(name) || "Any"] as const);
  return h(
    "form",
    { class: "choices", role: "search", onsubmit: submit },
    Object.assign(field("Search", text), { className: "field search" }),
    select("State", states, state, (chosen) => search({ state: chosen })),
    h("button", { class: "primary" }, "Search"),
  );
}

async function jobCount(request: ReportRequest): Promise<number> {
  return numberIn((await fetchReport(request)).rows[0], "jobs") ?? 0;
}

/** Says so if the search finds more without the period, or without the filters. */
async function hiddenMatches(context: PageContext): Promise<Child> {
  const search = parameter("search");
  if (!search) {
    return undefined;
  }
  const request = context.request("usage");
  const [shown, anyTime, anywhere] = await Promise.all([
    jobCount(request),
    jobCount(withOptions(request, NO_PERIOD)),
    jobCount({ command: "usage", options: { search } }),
  ]);
  const notice = (text: string, count: number, href: string): HTMLElement =>
    h("p", { class: "notice", role: "status" }, text, h("a", { href }, `Show all ${counted(count, "job")}`));
  if (anyTime > shown) {
    return notice("The period hides some matches. ", anyTime, linkWith({ ...NO_PERIOD, period: "all" }));
  }
  const unfiltered = `#/jobs?${new URLSearchParams({ period: "all", search })}`;
  return anywhere > shown && notice("The filters hide some matches. ", anywhere, unfiltered);
}

/** Names the period also where it is the default, since a job's page would otherwise show all time. */
export function jobLink({ period }: PageContext, row: Row, changes: Options = {}): string {
  const isDefault = !hasChosenPeriod() && Object.keys(period.options).length > 0;
  const record = { id: textIn(row, "job_id"), on: textIn(row, "cluster"), submitted: textIn(row, "submit") };
  return linkTo("job", { ...(isDefault && { period: DEFAULT_PERIOD }), ...record, ...changes });
}

/** The jobs that the context's requests select, with their hours in the period and the total of all pages. */
export function jobList(context: PageContext, remark = ""): HTMLElement {
  const sort = parameter("sort") ?? "submit:desc";
  const offset = offsetParameter("offset");
  const hours = shownMeasures().flatMap((measure) => (measure === JOBS ? [] : measure.key));
  const columns = [...COLUMNS, ...clusterKey(context), ...hours];
  const request = context.request("jobs", {
    fields: [...new Set([...columns, ...HIDDEN_FIELDS])].join(","),
    sort,
    total: true,
    limit: String(PAGE_JOBS),
    offset: offset > 0 ? String(offset) : undefined,
  });
  const footer = async ({ rows }: Report): Promise<Child> => {
    const move = (next: number): void => navigate({ offset: next > 0 ? String(next) : undefined });
    return pager({
      offset,
      shown: rows.length,
      size: PAGE_JOBS,
      count: await jobCount(context.request("usage")),
      move,
    });
  };
  // The job's page takes its hours from the same shares of the job.
  const selection = { where: request.options.where };
  return view(context, {
    title: "List of jobs",
    request,
    columns,
    cell: (row, column) =>
      jobCell(row, column) ||
      (column.key === "name" &&
        h("span", { title: textIn(row, "name") }, row.name === null ? "unknown" : textIn(row, "name"))),
    link: { column: "job_id", total: CPU_HOURS.key, to: (row) => jobLink(context, row, selection) },
    order: sort,
    sortOnServer: (order) => navigate({ sort: order }),
    summary: () => `Hours are those within the period, and the total is of all pages. ${remark}`,
    footer,
    empty: "No job matches",
  });
}

export const jobs: Page = {
  name: "jobs",
  title: "Jobs",
  description: "Find jobs, and see what each used.",
  icon: "jobs",
  needs: "jobs",
  filters: JOB_FILTERS,
  // Whoever knows a job's id or name need not know its date.
  prefersAllTime: () => parameter("search") !== undefined,
  render: async (page) => {
    const context: PageContext = {
      ...page,
      request: (command, options) => page.request(command, { ...parameters(SEARCH), ...options }),
    };
    return [searchForm(), await hiddenMatches(context), tiles(context, usageTiles(context)), jobList(context)];
  },
};
