// The period in the address. `tresor periods` says what it means, so the address takes whatever the command line does.
// Times are the cluster's wall clock, held as if that were UTC, so the browser's own zone plays no part.
import { NO_PERIOD, parameter, parameters } from "./address.ts";
import { type Cluster, fetchReport, type Options, type Row } from "./api.ts";
import { DAY_MS, formatDay, formatPeriod, formatTime, textIn } from "./format.ts";

export interface Span {
  from: number;
  to: number;
}

export type Coverage = "full" | "partial" | "none";
export type TimeUnit = "hour" | "day" | "week" | "month" | "quarter" | "year";

export interface Period extends Span {
  label: string;
  /** The window, as the commands take it. Empty for all time. */
  options: Options;
  /** The same for its neighbours. */
  previous: Options;
  next: Options;
  coverage: Coverage;
  isOver: boolean;
}

export const DEFAULT_PERIOD = "last-30-days";

export function wallTime(text: string): number {
  const local = text.slice(0, 19);
  return Date.parse(local.length === 10 ? `${local}T00:00Z` : `${local}Z`);
}

export function wallText(time: number): string {
  return new Date(time).toISOString().slice(0, time % DAY_MS === 0 ? 10 : 19);
}

function spanOptions(from: number, to: number): Options {
  return { from: wallText(from), to: wallText(to) };
}

/** The window of a row of `tresor periods`. An hour keeps its offset, since a clock change can repeat it. */
export function windowOf(period: Row): Options {
  const [from, to] = [textIn(period, "from"), textIn(period, "to")];
  const isHour = textIn(period, "period").includes("T");
  return { ...NO_PERIOD, ...(isHour ? { from, to } : spanOptions(wallTime(from), wallTime(to))) };
}

/** From the first job to the newest data. */
export function dataSpan(clusters: Cluster[]): Span {
  const times = clusters.flatMap(({ from, as_of }) => [from ?? [], as_of ?? []].flat()).map(wallTime);
  return times.length > 0 ? { from: Math.min(...times), to: Math.max(...times) } : { from: Date.now(), to: Date.now() };
}

export function hasChosenPeriod(): boolean {
  return Object.keys(NO_PERIOD).some((name) => parameter(name));
}

function windowInAddress(data: Span): Options {
  const named = hasChosenPeriod() ? parameter("period") : DEFAULT_PERIOD;
  const days = Number(/^last-(\d{1,4})-days$/.exec(named ?? "")?.[1]);
  if (days > 0) {
    // Ends with the data and not with the clock, so that an old export does not open on an empty page.
    const end = Math.ceil(data.to / DAY_MS) * DAY_MS;
    return spanOptions(end - days * DAY_MS, end);
  }
  return named === "all" ? {} : parameters(Object.keys(NO_PERIOD));
}

function spanLabel({ from, to }: Span): string {
  if (from % DAY_MS !== 0 || to % DAY_MS !== 0) {
    return `${formatTime(wallText(from))} – ${formatTime(wallText(to))}`;
  }
  const [first, last] = [formatDay(from), formatDay(to - 1)];
  return `${first.slice(-4) === last.slice(-4) ? first.slice(0, -5) : first} – ${last}`;
}

export function allTime(data: Span): Period {
  return { ...data, label: "All time", options: {}, previous: {}, next: {}, coverage: "full", isOver: true };
}

/** Rejects with the server's message if the address holds no valid period. */
export async function currentPeriod(data: Span): Promise<Period> {
  const options = windowInAddress(data);
  const [row] = (await fetchReport({ command: "periods", options: { ...options, ...parameters(["cluster"]) } })).rows;
  if (Object.keys(options).length === 0) {
    return { ...allTime(data), coverage: row?.coverage === "partial" ? "partial" : "full" };
  }
  if (!row) {
    return { ...allTime(data), label: "Outside the data", options, coverage: "none" };
  }
  const [from, to] = [wallTime(textIn(row, "from")), wallTime(textIn(row, "to"))];
  const neighbour = (key: string, shift: number): Options =>
    row[key] ? { period: textIn(row, key) } : spanOptions(from + shift, to + shift);
  return {
    from,
    to,
    label: row.period ? formatPeriod(textIn(row, "period"), false) : spanLabel({ from, to }),
    options,
    previous: neighbour("previous", from - to),
    next: neighbour("next", to - from),
    coverage: row.coverage as Coverage,
    isOver: row.finished === true,
  };
}

const UNIT_DAYS: [TimeUnit, number][] = [
  ["hour", 1 / 24],
  ["day", 1],
  ["week", 7],
  ["month", 30.5],
  ["quarter", 91.5],
];
const USUAL_PARTS = 110;
const MOST_PARTS = 1500;

/** The units that cut the period into no more than so many parts, finest first. */
export function timeUnits({ from, to }: Span, mostParts = MOST_PARTS): [...TimeUnit[], "year"] {
  const fitting = UNIT_DAYS.filter(([, days]) => to - from <= mostParts * days * DAY_MS);
  return [...fitting.map(([unit]) => unit), "year"];
}

/** The unit in the address, if a chart can hold it, or else the one that suits the period. */
export function chosenUnit(period: Span): TimeUnit {
  return timeUnits(period).find((unit) => unit === parameter("each")) ?? timeUnits(period, USUAL_PARTS)[0];
}
