// Any report as a table.
import type { Column, Report, Row } from "../api.ts";
import { type Child, fill, h, iconButton } from "../dom.ts";
import { restoreFocus, saveFocus } from "../focus.ts";
import { formatNumber } from "../format.ts";
import { figure, withDoubtsOfRows } from "./certainty.ts";

const PAGE_ROWS = 25;

/** KEY or KEY:desc, as for --sort. */
export type Order = string;

export interface TableOptions {
  label: string;
  columns: Column[];
  cell: (row: Row, column: Column) => Child;
  order?: Order;
  offset: number;
  onSort: (order: Order) => void;
  onMove: (offset: number) => void;
  /** Whether the rows are one page of a listing that the server sorts. */
  isPaged: boolean;
}

function classOf(column: Column): string {
  return ["text", "time", "boolean"].includes(column.type) ? column.type : "number";
}

export function sortedRows(rows: Row[], order: Order | undefined): Row[] {
  if (!order) {
    return rows;
  }
  const [key = "", direction] = order.split(":");
  return rows.toSorted((left, right) => {
    const [a, b] = [left[key] ?? null, right[key] ?? null];
    if (a === null || b === null) {
      return Number(a === null) - Number(b === null);
    }
    const rise = typeof a === "number" ? a - Number(b) : String(a).localeCompare(String(b), "en", { numeric: true });
    return direction === "desc" ? -rise : rise;
  });
}

export interface Paging {
  offset: number;
  shown: number;
  size: number;
  count: number;
  move: (offset: number) => void;
}

export function pager({ offset, shown, size, count, move }: Paging): HTMLElement {
  const previous = iconButton("previous", "Previous rows", () => move(Math.max(0, offset - size)));
  const next = iconButton("next", "Next rows", () => move(offset + size));
  previous.disabled = offset === 0;
  next.disabled = offset + size >= count;
  const range = `${formatNumber(offset + 1)}–${formatNumber(offset + shown)} of ${formatNumber(count)}`;
  return h("div", { class: "pager" }, h("span", { role: "status" }, range), previous, next);
}

/** Each cell of memory names its own unit. */
export function headingOf(column: Column): string {
  return column.type === "mib" ? column.heading.replace(/ GiB$/, "") : column.heading;
}

function headerCell(column: Column, order: Order | undefined, sort: (order: Order) => void): HTMLElement {
  const [ascending, descending] = [column.key, `${column.key}:desc`];
  const direction = { [ascending]: "ascending", [descending]: "descending" }[order ?? ""];
  const descendsNext = direction ? direction === "ascending" : classOf(column) !== "text";
  const button = h(
    "button",
    {
      type: "button",
      "aria-label": `Sort by ${headingOf(column)}`,
      onclick: () => sort(descendsNext ? descending : ascending),
    },
    headingOf(column),
  );
  return h("th", { scope: "col", class: classOf(column), "data-key": column.key, "aria-sort": direction }, button);
}

function tableRow(columns: Column[], content: (column: Column) => Child): HTMLElement {
  const cell = (column: Column) => h("td", { class: classOf(column), "data-key": column.key }, content(column));
  return h("tr", {}, ...columns.map(cell));
}

function totalRows(report: Report, columns: Column[]): HTMLElement[] {
  return report.totals.map((total) =>
    tableRow(columns, (column) => {
      if ((total[column.key] ?? null) === null) {
        return column === columns[0] && "Total";
      }
      return figure(column.key === "unknown_jobs" ? total : withDoubtsOfRows(total, report.rows), column);
    }),
  );
}

/** Tells the visible tables that printing starts or ends. On paper they show all their rows. */
export function notifyTables(event: "beforeprint" | "afterprint"): void {
  document.querySelectorAll(".table:not([hidden])").forEach((element) => element.dispatchEvent(new Event(event)));
}

export function table(report: Report, options: TableOptions): HTMLElement {
  const { label, columns, cell, isPaged } = options;
  const count = report.rows.length;
  const element = h("div", { class: "table" });
  let order = options.order;
  let offset = options.offset < count ? options.offset : 0;

  const move = (next: number): void => {
    offset = next;
    options.onMove(next);
    saveFocus();
    draw(PAGE_ROWS);
    restoreFocus();
  };
  const sort = (next: Order): void => {
    options.onSort(next);
    if (!isPaged) {
      order = next;
      move(0);
    }
  };
  const draw = (size: number): void => {
    const first = size < count ? offset : 0;
    const rows = isPaged ? report.rows : sortedRows(report.rows, order).slice(first, first + size);
    const body = h("tbody");
    rows.forEach((row) => body.append(tableRow(columns, (column) => cell(row, column))));
    const totals = count > 1 || isPaged ? totalRows(report, columns) : [];
    const head = h("thead", {}, h("tr", {}, ...columns.map((column) => headerCell(column, order, sort))));
    fill(
      element,
      h(
        "div",
        { class: "scroller", tabindex: 0, role: "group", "aria-label": `Table: ${label}` },
        h("table", {}, head, body, totals.length > 0 && h("tfoot", {}, ...totals)),
      ),
      rows.length < count && pager({ offset, shown: rows.length, size, count, move }),
    );
  };
  element.addEventListener("beforeprint", () => draw(count));
  element.addEventListener("afterprint", () => draw(PAGE_ROWS));
  draw(PAGE_ROWS);
  return element;
}
