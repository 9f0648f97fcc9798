// A report's notes, and the key to a chart's marks.
import { JOB_FILTERS, linkTo, NO_PERIOD } from "../address.ts";
import type { Options, ReportRequest } from "../api.ts";
import { type Child, h } from "../dom.ts";
import { formatTime, slug } from "../format.ts";

const LOCAL_TIME = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d/g;
const SUSPECT_ADVICE = /['`]tresor jobs [^'`]*--suspect[^'`]*['`] lists (it|them)\.?/;
const MARK_TEXTS: Record<string, string> = {
  "≥": "at least: some of it is unknown",
  "≤": "at most: some of it is unknown",
  "?": "unknown",
  recovered: "recovered from other evidence, in whole or in part",
};

/** The list of the suspect records among a request's jobs. */
export function suspectLink({ options }: ReportRequest): string {
  const selection: Options = Object.fromEntries(
    [...Object.keys(NO_PERIOD), ...JOB_FILTERS].map((name) => [name, options[name]]),
  );
  const hasWindow = Object.keys(NO_PERIOD).some((name) => [options[name] ?? []].flat().length > 0);
  return linkTo("jobs", { ...selection, ...(!hasWindow && { period: "all" }), suspect: true });
}

/** Times inside a quoted command stay as they are, since it may be copied. */
function withReadableTimes(text: string): string {
  return text.includes("--") ? text : text.replaceAll(LOCAL_TIME, (time) => formatTime(time));
}

export function notes(texts: string[], request: ReportRequest): Child {
  const note = (text: string): HTMLElement =>
    SUSPECT_ADVICE.test(text)
      ? h(
          "li",
          {},
          text.replace(SUSPECT_ADVICE, ""),
          h("a", { href: suspectLink(request) }, "Show the suspect records"),
        )
      : h("li", {}, withReadableTimes(text));
  return texts.length > 0 && h("ul", { class: "notes" }, ...texts.map(note));
}

export function markText(mark: string): string {
  return mark.length === 1 ? `${mark} ${MARK_TEXTS[mark]}` : (MARK_TEXTS[mark] ?? mark);
}

export function chartKey(marks: string[]): Child {
  const item = (mark: string): HTMLElement =>
    h("li", {}, mark.length > 1 && h("i", { class: `mark-${slug(mark)}` }), markText(mark));
  return marks.length > 0 && h("ul", { class: "key", "aria-label": "Marks" }, ...marks.map(item));
}
