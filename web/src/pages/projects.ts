import { change, chosen, linkTo, linkWith, parameter } from "../address.ts";
import { ask, type Column, type Options, type Question, type Report, type Row } from "../api.ts";
import { card, load, tile, tiles } from "../card.ts";
import { amountsOf, overTime, PERCENT, ranking } from "../charts.ts";
import { type Child, h, placeholder, select } from "../dom.ts";
import { nameIn, ranked } from "../figures.ts";
import { counted, DAY_MS, formatAmount, formatPercent, formatTime, numberIn, ratio, textIn } from "../format.ts";
import type { Page, View } from "../page.ts";
import { wallText, wallTime } from "../period.ts";

const TOP = 12;
const UNITS: Record<string, string> = {
  cpu: "CPU hours",
  gpu: "GPU hours",
  mem: "GiB hours",
  billing: "billing hours",
  su: "service units",
  money: "money",
};

function unitOf(resource: string): string {
  return UNITS[resource] ?? `${resource.replace("gpu:", "")} GPU hours`;
}

/** The bank counts a service unit, or a unit of money, as an hour. */
function units(row: Row | undefined, name: string): number {
  return (numberIn(row, `${name}_seconds`) ?? 0) / 3600;
}

function outlook(row: Row): HTMLElement {
  const text = textIn(row, "outlook").replace(/\d{4}-\d\d-\d\d/, (date) => formatTime(date));
  const tone = /overdrawn|used up/.test(text)
    ? "bad"
    : text.startsWith("runs out")
      ? "warning"
      : /lasts|expires/.test(text)
        ? "good"
        : "";
  return h("span", { class: `badge ${tone}` }, text);
}

function projectLink(row: Row | undefined): string {
  return linkWith({ project: textIn(row, "project"), resource: textIn(row, "resource") });
}

function balanceCell(row: Row, { key }: Column): Child {
  return key === "project" ? h("a", { href: projectLink(row) }, textIn(row, key)) : key === "outlook" && outlook(row);
}

function presentShares(report: Report) {
  const share = (row: Row, name: string): number => ratio(Math.max(units(row, name), 0), units(row, "granted")) ?? 0;
  const rows = report.rows.toSorted((left, right) => share(right, "used") - share(left, "used")).slice(0, TOP);
  const parts = [
    ["used", "Used", "series-1"],
    ["held", "Held by running jobs", "series-5"],
    ["expired", "Expired", "other"],
    ["available", "Available", "idle"],
  ] as const;
  const series = parts
    .map(([key, name, colour]) => ({ name, colour, values: rows.map((row) => share(row, key)) }))
    .filter(({ values }) => values.some(Boolean));
  const unit = {
    ...PERCENT,
    name: "% of the grant",
    most: rows.some((row) => units(row, "available") < 0) ? undefined : 1,
  };
  const spent = report.rows.filter((row) => /overdrawn|used up/.test(textIn(row, "outlook"))).length;
  const short = report.rows.filter((row) => textIn(row, "outlook").startsWith("runs out")).length;
  return {
    summary: `Of ${counted(report.rows.length, "budget")}, ${spent || "none"} ${spent > 1 ? "are" : "is"} used up, and ${short || "none"} will run out at the present pace.`,
    chart: {
      ...ranking(
        rows.map((row) => `${row.project} · ${row.resource}`),
        series,
        unit,
      ),
      link: (_: string, index: number) => projectLink(rows[index]),
    },
  };
}

function allProjects(view: View): Promise<Child[]> {
  const question = { command: "bank balance", options: chosen(["cluster"]) };
  const advice =
    view.session.role === "admin"
      ? h("code", {}, "tresor bank open chem --account chemistry\ntresor bank deposit chem cpu=500000")
      : "You belong to no project with a budget.";
  return ask(question).then(({ rows }) =>
    rows.length === 0
      ? [h("section", { class: "card" }, placeholder("empty", "No budgets yet", advice))]
      : [
          card({ title: "Budgets today", question, present: presentShares }),
          card({ title: "Balances", question, table: { cell: balanceCell } }),
        ],
  );
}

/** What would remain on each further day at the present pace, until it runs out or a grant expires. */
function forecast(balance: Row, lastDay: string, remaining: number, mostDays: number): [string, number][] {
  const daysUntil = (key: string): number | undefined =>
    balance[key] ? (wallTime(textIn(balance, key)) - wallTime(lastDay)) / DAY_MS : undefined;
  const runsOut = daysUntil("runs_out_on");
  const pace = runsOut ? remaining / runsOut : units(balance, "daily");
  const length = remaining > 0 ? Math.min(runsOut ?? daysUntil("expires_on") ?? mostDays, mostDays) : 0;
  return Array.from({ length }, (_, day) => [
    wallText(wallTime(lastDay) + (day + 1) * DAY_MS),
    Math.max(remaining - pace * (day + 1), 0),
  ]);
}

function burnDown(question: Question, balance: Row, unit: string): HTMLElement {
  const present = (report: Report) => {
    const past = report.rows.map((row) => units(row, "remaining"));
    const future = forecast(
      balance,
      textIn(report.rows.at(-1), "period"),
      past.at(-1) ?? 0,
      Math.max(past.length * 2, 90),
    );
    const labels = [...report.rows.map((row) => textIn(row, "period")), ...future.map(([day]) => day)];
    const ahead = {
      name: "Forecast",
      colour: "series-2",
      isForecast: true,
      values: [
        ...past.map((value, day) => (day === past.length - 1 ? value : null)),
        ...future.map(([, value]) => value),
      ],
    };
    const end = balance.runs_out_on
      ? `it runs out on ${formatTime(textIn(balance, "runs_out_on"))}`
      : units(balance, "will_expire") > 0
        ? `about ${formatAmount(units(balance, "will_expire"))} will expire unused`
        : "the budget lasts";
    return {
      summary:
        future.length > 0
          ? `At the pace of the last 30 days (${unit}: ${formatAmount(units(balance, "daily"))} a day), ${end}.`
          : "What remained at the end of each day.",
      chart: overTime(
        "lines",
        labels,
        [{ name: "Remaining", values: past }, ...(future.length > 0 ? [ahead] : [])],
        amountsOf(unit),
      ),
    };
  };
  return card({ title: "Burn-down", question, empty: "Nothing has been charged yet", present });
}

function members(question: Question, unit: string): HTMLElement {
  const present = (report: Report) => {
    const rows = ranked(report.rows, "user", "used_seconds")
      .slice(0, TOP)
      .flatMap(([, group]) => group);
    const chart = ranking(
      rows.map((row) => nameIn(row, "user")),
      [{ name: "Used", values: rows.map((row) => units(row, "used")) }],
      amountsOf(unit),
    );
    return {
      summary: "What each was charged in the period.",
      chart: { ...chart, link: (_: string, index: number) => linkTo("jobs", { user: textIn(rows[index], "user") }) },
    };
  };
  return card({ title: "Members", question, empty: "No charges in this period", present });
}

async function oneProject(view: View, project: string): Promise<Child[]> {
  const about = (command: string, options: Options): Question => ({ command, word: ["project", project], options });
  const { rows } = await ask(about("bank balance", {}));
  const balance = rows.find((row) => row.resource === parameter("resource")) ?? rows[0];
  const crumbs = h(
    "nav",
    { class: "crumbs", "aria-label": "Projects" },
    h("a", { href: linkWith({ project: undefined, resource: undefined }) }, "All projects"),
    h("b", {}, project),
  );
  if (!balance) {
    return [crumbs, placeholder("empty", "This project has no grant yet")];
  }
  const resource = textIn(balance, "resource");
  const unit = unitOf(resource);
  const figure = (label: string, name: string, detail: Child): HTMLElement =>
    tile(label, () => Promise.resolve({ value: formatAmount(units(balance, name)), detail }));
  const inPeriod = { resource, ...view.period.options };
  return [
    crumbs,
    rows.length > 1 &&
      h(
        "div",
        { class: "choices" },
        select(
          "Budget",
          rows.map((row) => [textIn(row, "resource"), unitOf(textIn(row, "resource"))]),
          resource,
          (name) => change({ resource: name }),
        ),
      ),
    tiles(
      figure("Granted", "granted", unit),
      figure(
        "Used",
        "used",
        `${formatPercent(ratio(units(balance, "used"), units(balance, "granted")) ?? 0)} of the grant`,
      ),
      figure("Held", "held", "for running jobs"),
      figure("Available", "available", outlook(balance)),
    ),
    burnDown(about("bank history", { resource }), balance, unit),
    members(about("bank statement", { by: "user", ...inPeriod }), unit),
    card({
      title: `Statement for ${view.period.label}`,
      question: about("bank statement", view.period.options),
      empty: "The project had no grant in this period",
    }),
  ];
}

export const projects: Page = {
  name: "projects",
  title: "Projects",
  lead: "What each project was granted, what is left, and how long it will last.",
  needs: "bank balance",
  filters: ["cluster"],
  render: (view) => {
    const project = parameter("project");
    return [load(h("div", { class: "cards" }), () => (project ? oneProject(view, project) : allProjects(view)))];
  },
};
