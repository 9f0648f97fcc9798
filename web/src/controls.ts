// The period and the filters, above every page.
import { change, parameter } from "./address.ts";
import type { Options } from "./api.ts";
import { h, icon, iconButton, options } from "./dom.ts";
import { DAY_MS } from "./format.ts";
import type { View } from "./page.ts";
import { calendarPeriod, lastDays, type Period, shifted, type Span, wallText, wallTime } from "./period.ts";

const FILTER_LABELS: Record<string, string> = {
  cluster: "Cluster",
  account: "Account",
  user: "User",
  partition: "Partition",
  qos: "QOS",
};
const MOST_CHOICES = 24;

function choosePeriod(choice: Options): void {
  change({ period: undefined, from: undefined, to: undefined, ...choice });
}

function calendarChoices(data: Span, months: number): [string, string][] {
  const choices: [string, string][] = [];
  for (
    let period = calendarPeriod(data.to, months);
    period.to > data.from && choices.length < MOST_CHOICES;
    period = shifted(period, -1)
  ) {
    choices.push([String(period.options.period), period.label]);
  }
  return choices;
}

/** A button that opens a form in a dialog. */
function dialog(title: string, fields: HTMLElement[], apply: (values: FormData) => void): HTMLDialogElement {
  const form = h(
    "form",
    {},
    h("h2", {}, title),
    ...fields,
    h(
      "div",
      { class: "actions" },
      h("button", { type: "button", onclick: () => element.close() }, "Cancel"),
      h("button", { class: "primary" }, "Apply"),
    ),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    element.close();
    apply(new FormData(form));
  });
  const element = h("dialog", { "aria-label": title }, form);
  return element;
}

function field(label: string, input: HTMLElement): HTMLElement {
  return h("label", { class: "field" }, h("span", {}, label), input);
}

function datesDialog(period: Period): HTMLDialogElement {
  const first = h("input", { type: "date", required: true, value: wallText(period.from).slice(0, 10) });
  const last = h("input", {
    type: "date",
    required: true,
    value: wallText(period.to - 1).slice(0, 10),
    min: first.value,
  });
  first.addEventListener("change", () => (last.min = first.value));
  return dialog("Choose dates", [field("First day", first), field("Last day", last)], () =>
    choosePeriod({ from: first.value, to: wallText(wallTime(last.value) + DAY_MS) }),
  );
}

function periodPicker({ period, data }: View): HTMLElement {
  const recent = [7, 30, 90, 365].map((days) => ({ days, label: lastDays(days, data).label }));
  const days = recent.find(({ label }) => label === period.label)?.days;
  const isAll = Object.keys(period.options).length === 0;
  const current = isAll ? "all" : days ? `last-${days}-days` : String(period.options.period ?? "");
  const groups: [string, [string, string][]][] = [
    [
      "Up to the newest data",
      [
        ...recent.map((one): [string, string] => [`last-${one.days}-days`, `Last ${one.days} days`]),
        ["all", "All time"],
      ],
    ],
    ["Months", calendarChoices(data, 1)],
    ["Quarters", calendarChoices(data, 3)],
    ["Years", calendarChoices(data, 12)],
  ];
  const list = h(
    "select",
    { id: "period", "aria-label": "Period" },
    !groups.some(([, choices]) => choices.some(([value]) => value === current)) &&
      h("option", { value: current }, period.label),
    ...groups.map(([label, choices]) => h("optgroup", { label }, ...options(choices, current))),
    h("option", { value: "dates" }, "Choose dates…"),
  );
  const dates = datesDialog(period);
  list.addEventListener("change", () =>
    list.value === "dates" ? dates.showModal() : choosePeriod({ period: list.value }),
  );
  dates.addEventListener("close", () => (list.value = current));

  const step = (name: "previous" | "next", label: string, steps: number, isPossible: boolean): HTMLElement =>
    Object.assign(
      iconButton(name, label, () => choosePeriod(shifted(period, steps).options)),
      { id: `${name}-period`, disabled: !isPossible },
    );
  return h(
    "div",
    { class: "period" },
    step("previous", "Previous period", -1, period.from > data.from),
    list,
    step("next", "Next period", 1, period.to < data.to),
    dates,
  );
}

function filterDialog(names: readonly string[], { session }: View): HTMLDialogElement {
  const clusters = [["", "All"] as const, ...session.clusters.map(({ name }) => [name, name] as const)];
  const input = (name: string): HTMLElement =>
    name === "cluster"
      ? h("select", { name }, ...options(clusters, parameter(name) ?? ""))
      : h("input", { name, value: parameter(name), placeholder: "All", autocapitalize: "none", spellcheck: "false" });
  const fields = names.map((name) => field(FILTER_LABELS[name] ?? name, input(name)));
  const hint =
    names.length > 1 ? [h("p", {}, "Separate several names with commas. An account includes those below it.")] : [];
  return dialog("Filter", [...fields, ...hint], (values) =>
    change(
      Object.fromEntries(
        names.map((name) => [
          name,
          String(values.get(name))
            .replaceAll(/\s*,\s*/g, ",")
            .trim(),
        ]),
      ),
    ),
  );
}

function chip(name: string, value: string): HTMLElement {
  const label = FILTER_LABELS[name] ?? name;
  const remove = (): void => change({ [name]: undefined });
  return h(
    "button",
    { type: "button", class: "chip", "aria-label": `Remove the filter ${label} ${value}`, onclick: remove },
    h("span", {}, label),
    h("b", {}, value),
    icon("close"),
  );
}

export function controls(view: View, filters: readonly string[]): HTMLElement {
  const offered = filters.filter((name) => name !== "cluster" || view.session.clusters.length > 1 || parameter(name));
  const form = filterDialog(offered, view);
  return h(
    "div",
    { class: "controls" },
    ...offered.flatMap((name) => [parameter(name) ?? []].flat().map((value) => chip(name, value))),
    offered.length > 0 && h("button", { type: "button", id: "filter", onclick: () => form.showModal() }, "Filter"),
    periodPicker(view),
    form,
  );
}
