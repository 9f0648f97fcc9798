// Periods, in the cluster's wall-clock time. They are held as the milliseconds that they would be in UTC, so the
// browser's own zone plays no part.
import { parameter } from "./address.ts";
import type { Cluster, Options } from "./api.ts";
import { DAY_MS, formatDay, MONTHS } from "./format.ts";

export interface Span {
  from: number;
  to: number;
}

export interface Period extends Span {
  label: string;
  options: Options;
  /** The length of a calendar period; 0 for a range of dates. */
  months: number;
}

export function wallTime(text: string): number {
  const local = text.replace(" ", "T").slice(0, 19);
  return Date.parse(local.length === 10 ? `${local}T00:00Z` : `${local}Z`);
}

export function wallText(time: number): string {
  return new Date(time).toISOString().slice(0, time % DAY_MS === 0 ? 10 : 19);
}

function addMonths(time: number, months: number): number {
  const date = new Date(time);
  return Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + months);
}

export function calendarPeriod(time: number, months: number): Period {
  const year = new Date(time).getUTCFullYear();
  const index = Math.floor(new Date(time).getUTCMonth() / months);
  const from = Date.UTC(year, index * months);
  const [period, label] =
    months === 1
      ? [wallText(from).slice(0, 7), `${MONTHS[index]} ${year}`]
      : months === 3
        ? [`${year}-Q${index + 1}`, `Q${index + 1} ${year}`]
        : [`${year}`, `${year}`];
  return { from, to: addMonths(from, months), label, options: { period }, months };
}

export function datePeriod(from: number, to: number): Period {
  const [first, last] = [formatDay(from), formatDay(to - 1)];
  const label = first === last ? first : `${first.slice(-4) === last.slice(-4) ? first.slice(0, -5) : first} – ${last}`;
  return { from, to, label, options: { from: wallText(from), to: wallText(to) }, months: 0 };
}

/** From the first job to the newest data. */
export function dataSpan(clusters: Cluster[]): Span {
  const times = clusters.flatMap((cluster) => [cluster.from, cluster.as_of]).flatMap((t) => (t ? [wallTime(t)] : []));
  return times.length > 0 ? { from: Math.min(...times), to: Math.max(...times) } : { from: Date.now(), to: Date.now() };
}

function endOfDay(time: number): number {
  return Math.ceil(time / DAY_MS) * DAY_MS;
}

/** Ends with the data and not with the clock, so that an old export does not open on an empty page. */
export function lastDays(days: number, data: Span): Period {
  return datePeriod(endOfDay(data.to) - days * DAY_MS, endOfDay(data.to));
}

export function allTime(data: Span): Period {
  return { ...data, label: "All time", options: {}, months: 0 };
}

export function currentPeriod(data: Span): Period {
  const named = parameter("period") ?? "";
  const calendar = /^(\d{4})(?:-Q([1-4])|-(0[1-9]|1[0-2]))?$/.exec(named);
  if (calendar) {
    const [, year, quarter, month] = calendar;
    const months = quarter ? 3 : month ? 1 : 12;
    return calendarPeriod(Date.UTC(Number(year), (Number(quarter ?? month ?? 1) - 1) * months), months);
  }
  if (named === "all") {
    return allTime(data);
  }
  const [from, to] = [parameter("from"), parameter("to")];
  if (from ?? to) {
    const span = { from: from ? wallTime(from) : data.from, to: to ? wallTime(to) : endOfDay(data.to) };
    if (span.from < span.to) {
      return datePeriod(span.from, span.to);
    }
  }
  return lastDays(Number(/^last-(\d{1,4})-days$/.exec(named)?.[1]) || 30, data);
}

export function shifted(period: Period, steps: number): Period {
  const length = period.to - period.from;
  return period.months > 0
    ? calendarPeriod(addMonths(period.from, steps * period.months), period.months)
    : datePeriod(period.from + steps * length, period.to + steps * length);
}

/** The period before, cut to the same length if this one is still under way. None if the data does not cover it. */
export function comparablePeriod(period: Period, data: Span): Period | undefined {
  const before = shifted(period, -1);
  if (endOfDay(before.from + 1) <= data.from || data.to <= period.from) {
    return undefined;
  }
  const end = before.from + (data.to - period.from);
  return data.to < period.to && end < before.to ? datePeriod(before.from, end) : before;
}

export type TimeUnit = "hour" | "day" | "week" | "month";

/** The finest unit that cuts the period's data into no more than about 100 parts. */
export function timeUnit(period: Span, data: Span): TimeUnit {
  const days = (Math.min(period.to, data.to) - Math.max(period.from, data.from)) / DAY_MS;
  return days <= 4 ? "hour" : days <= 110 ? "day" : days <= 740 ? "week" : "month";
}

function weekLabel(time: number): string {
  const thursday = new Date(time + (3 - ((new Date(time).getUTCDay() + 6) % 7)) * DAY_MS);
  const year = thursday.getUTCFullYear();
  const week = Math.floor((thursday.getTime() - Date.UTC(year, 0)) / (7 * DAY_MS)) + 1;
  return `${year}-W${String(week).padStart(2, "0")}`;
}

/** The reports' labels for every part of the span, so that a part without usage is a gap in a chart. */
export function axisLabels(span: Span, unit: TimeUnit, reported: string[]): string[] {
  const step = unit === "hour" ? DAY_MS / 24 : DAY_MS;
  const hours = new Set(reported.map((label) => label.slice(0, 13)));
  const labels = new Set(reported);
  for (let time = Math.floor(span.from / step) * step; time < span.to; time += step) {
    const text = new Date(time).toISOString();
    if (unit !== "hour") {
      labels.add(unit === "week" ? weekLabel(time) : text.slice(0, unit === "day" ? 10 : 7));
    } else if (!hours.has(text.slice(0, 13))) {
      labels.add(text.slice(0, 19));
    }
  }
  return [...labels].toSorted();
}
