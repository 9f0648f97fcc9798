// Arranges a report's rows for a chart. Every point is one cell of the report: nothing is summed or derived.
import type { Column, Report, Row } from "../api.ts";
import { nameIn, numberIn, textIn } from "../format.ts";
import type { TimeUnit } from "../period.ts";

export interface PlottedMeasure {
  key: string;
  /** By default, the column's heading. */
  name?: string;
  /** A variable of the theme. By default, the palette in order. */
  colour?: string;
}

/** One measure over time. On a map, each series is a row of coloured cells. */
export interface TimeChart {
  kind: "bars" | "lines" | "map";
  unit: TimeUnit;
  /** The key of the period's label, if that is not the unit's name. */
  periodKey?: string;
  measure: PlottedMeasure;
  /** The keys whose values name a series. */
  splitBy?: string[];
  axisName?: string;
  height?: number;
}

/** Horizontal bars, a group for each row. */
export interface RankingChart {
  kind: "ranking";
  /** The keys whose values name a row. */
  names: string[];
  measures: PlottedMeasure[];
  isStacked?: boolean;
  /** Draws each row to the scale of this key, so that it is the whole width. */
  whole?: string;
  /** The keys whose figures stand beside a row. By default, those of the measures. */
  labels?: string[];
  axisName?: string;
  /** The chart shows only the table's first rows, and says so. */
  mostRows?: number;
}

export type ChartSpec = TimeChart | RankingChart;

export interface Series {
  name: string;
  column: Column;
  colour?: string;
  isForecast: boolean;
  /** The row for each category, if the report has one. */
  rows: (Row | undefined)[];
}

export type Mark = "no data" | "partly covered" | "not over" | "unknown";

export interface Plot {
  categories: string[];
  series: Series[];
  /** For each category of a time axis. */
  marks: (Mark | undefined)[];
}

const RESOURCE_NAMES: Record<string, string> = { cpu: "CPUs", "gres/gpu": "GPUs", mem: "Memory" };
const GPU_NAMES: Record<string, string> = { has_gpu: "Nodes", gpu_job: "Jobs" };
export const OTHERS = "(others)";

export function columnOf(report: Report, key: string): Column {
  const column = report.columns.find((one) => one.key === key);
  if (!column) {
    throw new Error(`The report has no column ${key}.`);
  }
  return column;
}

function partOfName(row: Row, key: string): string {
  if (typeof row[key] === "boolean" && key in GPU_NAMES) {
    return `${GPU_NAMES[key]} ${row[key] ? "with" : "without"} GPUs`;
  }
  return (key === "tres" && RESOURCE_NAMES[textIn(row, key)]) || nameIn(row, key);
}

export function rowName(row: Row, keys: string[]): string {
  return keys.map((key) => partOfName(row, key)).join(" · ");
}

export function rankingPlot(report: Report, rows: Row[], spec: RankingChart): Plot {
  const shown = rows.slice(0, spec.mostRows);
  return {
    categories: shown.map((row) => rowName(row, spec.names)),
    series: spec.measures.map(({ key, name, colour }) => {
      const column = columnOf(report, key);
      return { name: name ?? column.heading, column, colour, isForecast: false, rows: shown };
    }),
    marks: [],
  };
}

function markOf(period: Row | undefined, rows: Row[], key: string): Mark | undefined {
  if (rows.length > 0 && rows.every((row) => row.forecast)) {
    return undefined;
  }
  if (period?.coverage === "none" && !rows.some((row) => row[key])) {
    return "no data";
  }
  if (rows.some((row) => numberIn(row, key) === null)) {
    return "unknown";
  }
  if (period?.finished === false) {
    return "not over";
  }
  return period && period.coverage !== "full" ? "partly covered" : undefined;
}

/** `periods` are the rows of `tresor periods`, which has the periods without jobs too. */
export function timePlot(report: Report, periods: Map<string, Row>, spec: TimeChart): Plot {
  const labelOf = (row: Row): string => textIn(row, spec.periodKey ?? spec.unit);
  const dated = report.rows.filter(labelOf);
  const byLabel = Map.groupBy(dated, labelOf);
  const labels = [...new Set([...periods.keys(), ...byLabel.keys()])];
  // An hour that a clock change repeats sorts the wrong way as text.
  const categories =
    spec.unit === "hour" ? labels.toSorted((a, b) => Date.parse(a) - Date.parse(b)) : labels.toSorted();

  const column = columnOf(report, spec.measure.key);
  const seriesName = (row: Row): string => {
    if (row.forecast) {
      return "Forecast";
    }
    return spec.splitBy?.length ? rowName(row, spec.splitBy) : (spec.measure.name ?? column.heading);
  };
  const series = [...Map.groupBy(dated, seriesName)].map(([name, rows]): Series => {
    const own = new Map(rows.map((row) => [labelOf(row), row]));
    const isForecast = Boolean(rows[0]?.forecast);
    const colour = isForecast ? "series-2" : spec.measure.colour;
    return {
      name,
      column,
      colour: name === OTHERS ? "other" : colour,
      isForecast,
      rows: categories.map((label) => own.get(label)),
    };
  });
  const marks = categories.map((label) => markOf(periods.get(label), byLabel.get(label) ?? [], column.key));
  return { categories, series, marks };
}
