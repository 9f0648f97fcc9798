// Any report as a table.
import type { Column, Report, Row } from "../api.ts";
import { type Child, fill, h, iconButton } from "../dom.ts";
import { restoreFocus, saveFocus } from "../focus.ts";
import { formatNumber } from "../format.ts";
import { figure } from "./certainty.ts";

const PAGE_ROWS = 25;

/** KEY or KEY:desc, as for --sort. */
export type Order = string;

export interface TableOptions {
  label: string;
  columns: Column[];
  cell: (row: Row, column: Column) => Child;
  order?: Order;
  onSort: (order: Order) => void;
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

export function table(report: Report, { label, columns, cell, order, onSort, isPaged }: TableOptions): HTMLElement {
  const line = (content: (column: Column) => Child): HTMLElement =>
    h(
      "tr",
      {},
      ...columns.map((column) => h("td", { class: classOf(column), "data-key": column.key }, content(column))),
    );
  // A total is incomplete for the same reasons as its rows, also where it does not say so itself.
  const doubts = { unknown_jobs: report.rows.some((row) => row.unknown_jobs) };
  const totalCell = (total: Row, column: Column): Child => {
    if ((total[column.key] ?? null) === null) {
      return column === columns[0] && "Total";
    }
    return figure(column.key === "unknown_jobs" ? total : { ...total, ...doubts }, column);
  };

  const element = h("div", { class: "table" });
  const draw = (shownOrder: Order | undefined, offset: number): void => {
    const rows = isPaged ? report.rows : sortedRows(report.rows, shownOrder).slice(offset, offset + PAGE_ROWS);
    const redraw = (nextOrder: Order | undefined, nextOffset: number): void => {
      saveFocus();
      draw(nextOrder, nextOffset);
      restoreFocus();
    };
    const sort = (next: Order): void => {
      onSort(next);
      if (!isPaged) {
        redraw(next, 0);
      }
    };
    const count = report.rows.length;
    const totals = report.totals.map((total) => line((column) => totalCell(total, column)));
    fill(
      element,
      h(
        "div",
        { class: "scroller", tabindex: 0, role: "group", "aria-label": `Table: ${label}` },
        h(
          "table",
          {},
          h("thead", {}, h("tr", {}, ...columns.map((column) => headerCell(column, shownOrder, sort)))),
          h("tbody", {}, ...rows.map((row) => line((column) => cell(row, column)))),
          (count > 1 || isPaged) && totals.length > 0 && h("tfoot", {}, ...totals),
        ),
      ),
      rows.length < count &&
        pager({ offset, shown: rows.length, size: PAGE_ROWS, count, move: (next) => redraw(shownOrder, next) }),
    );
  };
  draw(order, 0);
  return element;
}
