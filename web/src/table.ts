// Any report as a table.
import type { Column, Report, Row } from "./api.ts";
import { type Child, fill, h, iconButton } from "./dom.ts";
import { formatNumber, formatValue, numberIn } from "./format.ts";

const PAGE_ROWS = 25;

export interface Order {
  key: string;
  isDescending: boolean;
}

export interface TableOptions {
  /** The columns to show. By default, those of the command line's table. */
  keys?: string[];
  /** Replaces a cell's content, unless it returns nothing. */
  cell?: (row: Row, column: Column) => Child;
  order?: Order;
  /** For a table that the server sorts and pages. */
  sortOnServer?: (order: Order) => void;
}

function recoveryOf(row: Row, column: Column): string | undefined {
  const part = numberIn(row, `${column.key}_recovered`);
  if (part) {
    return `${formatValue(part, column.type)} of this was not recorded by Slurm, and was recovered from other evidence`;
  }
  const source = row[{ gpus: "gpus_source", mem_mib: "mem_source" }[column.key] ?? ""];
  return isRecovered(source) ? `Not recorded by Slurm; recovered from: ${source}` : undefined;
}

export function isRecovered(source: Row[string]): boolean {
  return typeof source === "string" && !["recorded", "not-started", ""].includes(source);
}

export function valueCell(row: Row, column: Column): Child {
  const value = row[column.key] ?? null;
  if (value === null) {
    return h("span", { class: "unknown" }, "unknown");
  }
  const text = formatValue(value, column.type);
  const title = recoveryOf(row, column);
  return title ? h("span", { class: "recovered", title }, text) : text;
}

function classOf(column: Column): string {
  return ["text", "time", "boolean"].includes(column.type) ? column.type : "number";
}

function sorted(rows: Row[], order: Order | undefined): Row[] {
  if (!order) {
    return rows;
  }
  return rows.toSorted((left, right) => {
    const [a, b] = [left[order.key] ?? null, right[order.key] ?? null];
    if (a === null || b === null) {
      return Number(a === null) - Number(b === null);
    }
    const rise = typeof a === "number" ? a - Number(b) : String(a).localeCompare(String(b), "en", { numeric: true });
    return order.isDescending ? -rise : rise;
  });
}

/** `move` gets the offset of the page to show. */
export function pager(
  offset: number,
  shown: number,
  size: number,
  count: number,
  move: (offset: number) => void,
): HTMLElement {
  const previous = iconButton("previous", "Previous rows", () => move(Math.max(0, offset - size)));
  const next = iconButton("next", "Next rows", () => move(offset + size));
  previous.disabled = offset === 0;
  next.disabled = offset + size >= count;
  const range = `${formatNumber(offset + 1)}–${formatNumber(offset + shown)} of ${formatNumber(count)}`;
  return h("div", { class: "pager" }, h("span", { role: "status" }, range), previous, next);
}

function heading(column: Column, order: Order | undefined, sort: (order: Order) => void): HTMLElement {
  const current = order?.key === column.key ? order : undefined;
  // Each cell of memory names its own unit.
  const text = column.type === "mib" ? column.heading.replace(/ GiB$/, "") : column.heading;
  const isDescending = current ? !current.isDescending : classOf(column) !== "text";
  return h(
    "th",
    {
      scope: "col",
      class: classOf(column),
      "aria-sort": current && (current.isDescending ? "descending" : "ascending"),
    },
    h(
      "button",
      { type: "button", "aria-label": `Sort by ${text}`, onclick: () => sort({ key: column.key, isDescending }) },
      text,
    ),
  );
}

export function table(report: Report, options: TableOptions = {}): HTMLElement {
  const columns = options.keys
    ? options.keys.flatMap((key) => report.columns.filter((column) => column.key === key))
    : report.columns.filter((column) => !column.is_detail);
  const line = (content: (column: Column) => Child): HTMLElement =>
    h(
      "tr",
      {},
      ...columns.map((column) => h("td", { class: classOf(column), "data-key": column.key }, content(column))),
    );
  const totalLine = (row: Row): HTMLElement =>
    line((column) => ((row[column.key] ?? null) === null ? column === columns[0] && "Total" : valueCell(row, column)));

  const element = h("div", { class: "table" });
  const draw = (order: Order | undefined, offset: number): void => {
    const focused = element.contains(document.activeElement) ? document.activeElement?.ariaLabel : undefined;
    const rows = options.sortOnServer ? report.rows : sorted(report.rows, order).slice(offset, offset + PAGE_ROWS);
    const sort = options.sortOnServer ?? ((next: Order) => draw(next, 0));
    const count = report.rows.length;
    fill(
      element,
      h(
        "div",
        { class: "scroller", tabindex: 0, role: "group", "aria-label": "Table" },
        h(
          "table",
          {},
          h("thead", {}, h("tr", {}, ...columns.map((column) => heading(column, order, sort)))),
          h("tbody", {}, ...rows.map((row) => line((column) => options.cell?.(row, column) || valueCell(row, column)))),
          count > 1 && !options.sortOnServer && h("tfoot", {}, ...report.totals.map(totalLine)),
        ),
      ),
      rows.length < count && pager(offset, rows.length, PAGE_ROWS, count, (next) => draw(order, next)),
    );
    [...element.querySelectorAll("button")].find((button) => button.ariaLabel === focused)?.focus();
  };
  draw(options.order, 0);
  return element;
}
