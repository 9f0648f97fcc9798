// One question on a page: its loading, empty and failed states, its chart and table, and the ways to take it away.
import { ask, askForCsv, commandLine, type Question, Refusal, type Report } from "./api.ts";
import { type Chart, imageOf, mount } from "./canvas.ts";
import { type Child, fill, h, iconButton, placeholder, save } from "./dom.ts";
import { formatTime, sentence } from "./format.ts";
import { table, type TableOptions } from "./table.ts";

export interface Content {
  /** What the figures say, in a sentence. */
  summary?: string;
  /** Without a chart or a body, the card shows its table. */
  chart?: Chart;
  body?: Child;
  footer?: Child;
}

export interface Card {
  title: string;
  question: Question;
  isHalf?: boolean;
  empty?: string;
  table?: TableOptions;
  /** What the CSV holds, if the card shows just a page of it. */
  whole?: Question;
  /** Gives nothing if there is nothing to show. */
  present?: (report: Report) => Content | undefined | Promise<Content>;
}

export function failure(error: unknown, retry: () => void): HTMLElement {
  if (error instanceof Refusal && [403, 422].includes(error.status)) {
    return placeholder("empty", "Not available", sentence(error.message));
  }
  const cause =
    error instanceof Refusal
      ? sentence(error.message)
      : error instanceof TypeError
        ? "The server does not answer."
        : String(error);
  return placeholder(
    "alert",
    "This could not be loaded",
    cause,
    h("button", { type: "button", onclick: retry }, "Try again"),
  );
}

/** Shows a skeleton in the element until its content is made. */
export function load(element: HTMLElement, make: () => Promise<Child[]>): HTMLElement {
  element.ariaBusy = "true";
  fill(element, h("div", { class: "skeleton" }));
  void make()
    .catch((error: unknown) => [failure(error, () => load(element, make))])
    .then((children) => fill(Object.assign(element, { ariaBusy: null }), ...children));
  return element;
}

function toggle(button: HTMLButtonElement, ...parts: HTMLElement[]): HTMLButtonElement {
  button.ariaPressed = "false";
  button.addEventListener("click", () => (button.ariaPressed = String(button.ariaPressed !== "true")));
  button.addEventListener("click", () => parts.forEach((part) => part.toggleAttribute("hidden")));
  return button;
}

function commandPanel(question: Question): HTMLElement {
  const line = commandLine(question);
  const copy = h("button", { type: "button" }, "Copy");
  copy.addEventListener("click", () => void navigator.clipboard.writeText(line).then(() => fill(copy, "Copied")));
  return h("div", { class: "command", hidden: true }, h("code", {}, line), isSecureContext && copy);
}

function fileName(title: string, extension: string): string {
  return `tresor-${title.toLowerCase().replaceAll(/[^\p{L}\d]+/gu, "-")}.${extension}`;
}

function csvButton({ title, question, whole }: Card, messages: HTMLElement): HTMLButtonElement {
  const download = (): void => {
    button.disabled = true;
    fill(messages);
    void askForCsv(whole ?? question)
      .then((blob) => {
        const address = URL.createObjectURL(blob);
        save(fileName(title, "csv"), address);
        setTimeout(() => URL.revokeObjectURL(address), 60_000);
      })
      .catch((error: unknown) => fill(messages, failure(error, download)))
      .finally(() => (button.disabled = false));
  };
  const button = iconButton("download", "Download CSV", download);
  return button;
}

function imageButton({ title, question }: Card, chart: Chart): HTMLButtonElement {
  return iconButton("image", "Download image", () =>
    save(fileName(title, "png"), imageOf(chart, title, commandLine(question))),
  );
}

const LOCAL_TIME = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d/g;

function notes(texts: string[]): Child {
  return (
    texts.length > 0 &&
    h(
      "ul",
      { class: "notes" },
      ...texts.map((text) => h("li", {}, sentence(text.replaceAll(LOCAL_TIME, (time) => formatTime(time))))),
    )
  );
}

export function card(spec: Card): HTMLElement {
  const summary = h("p", { class: "summary" });
  const tools = h("div", { class: "tools" });
  const command = commandPanel(spec.question);
  const commandButton = toggle(iconButton("command", "Show the command"), command);
  fill(tools, commandButton);

  const body = load(h("div", { class: "body" }), async () => {
    const report = await ask(spec.question);
    const content = report.rows.length === 0 ? undefined : spec.present ? await spec.present(report) : {};
    if (!content) {
      return [
        placeholder(
          "empty",
          spec.empty ?? "No jobs in this period",
          !spec.empty && "Choose another period, or remove a filter.",
        ),
        notes(report.notes),
      ];
    }
    const figures = table(report, spec.table);
    const picture = content.chart
      ? mount(content.chart, `${spec.title}. ${content.summary ?? ""}`)
      : content.body && h("div", {}, content.body);
    const messages = h("div");
    figures.hidden = Boolean(picture);
    fill(summary, content.summary);
    fill(
      tools,
      picture && toggle(iconButton("table", "Show as a table"), picture, figures),
      csvButton(spec, messages),
      content.chart && imageButton(spec, content.chart),
      commandButton,
    );
    return [messages, picture, figures, content.footer, notes(report.notes)];
  });
  return h(
    "section",
    { class: spec.isHalf ? "card half" : "card", "aria-label": spec.title },
    h("header", {}, h("h2", {}, spec.title), tools, summary),
    command,
    body,
  );
}

export interface Figure {
  value: Child;
  detail?: Child;
}

/** One headline figure. */
export function tile(label: string, make: () => Promise<Figure>): HTMLElement {
  const body = load(h("div"), async () => {
    const { value, detail } = await make().catch((error: unknown) => ({
      value: null,
      detail:
        error instanceof Refusal && error.status === 422 ? "The data for this is missing" : "This could not be loaded",
    }));
    return [
      h("p", { class: "value" }, value || h("span", { class: "unknown" }, "unknown")),
      h("p", { class: "detail" }, detail),
    ];
  });
  return h("section", { class: "tile", "aria-label": label }, h("h2", {}, label), body);
}

export function tiles(...children: Child[]): HTMLElement {
  return h("div", { class: "tiles" }, ...children);
}
