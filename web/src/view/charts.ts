// Draws a plot with ECharts. The only arithmetic here is scaling to the axis.
import type { Column, Report, Row } from "../api.ts";
import { h } from "../dom.ts";
import { formatCompact, formatPeriod, inDisplayUnit, numberIn } from "../format.ts";
import { type Chart, textWidth, themed } from "./canvas.ts";
import { boundOf, figureText, recoveryOf } from "./certainty.ts";
import { columnOf, type Mark, type Plot, type RankingChart, type Series, type TimeChart } from "./plot.ts";

export interface Drawing extends Chart {
  /** The marks that it uses, for the key under it. */
  marks: string[];
}

/** How a column's values lie along an axis. */
interface Scale {
  name: string;
  position: (row: Row, key: string) => number | null;
  tick: (position: number) => string;
  most?: number;
}

const LEGEND_GAP = 12;
const DURATION_UNITS = [
  ["hours", 3600],
  ["minutes", 60],
] as const;

function largest(plot: Plot): number {
  const values = plot.series.flatMap(({ rows, column }) => rows.map((row) => numberIn(row, column.key) ?? 0));
  return values.reduce((most, value) => Math.max(most, value), 0);
}

function percentTick(share: number): string {
  return `${Math.round(share * 100)}%`;
}

function scaleOf(plot: Plot, column: Column, axisName: string | undefined): Scale {
  const by = (convert: (value: number) => number) => (row: Row, key: string) => {
    const value = numberIn(row, key);
    return value === null ? null : convert(value);
  };
  if (column.type === "ratio") {
    const most = largest(plot) > 1 ? undefined : 1;
    return { name: axisName ?? column.heading, position: by((value) => value), tick: percentTick, most };
  }
  if (column.type === "duration") {
    const [name, divisor] = DURATION_UNITS.find(([, seconds]) => largest(plot) > 2 * seconds) ?? ["seconds", 1];
    return { name, position: by((value) => value / divisor), tick: formatCompact };
  }
  const position = by((value) => inDisplayUnit(value, column.type));
  return { name: axisName ?? column.heading, position, tick: formatCompact };
}

function shareOfRow(row: Row, key: string, whole: string): number | null {
  const [part, all] = [numberIn(row, key), numberIn(row, whole)];
  return part === null || !all ? null : part / all;
}

function colourOf(series: Series, index: number): string {
  return themed(series.colour ?? `series-${(index % 7) + 1}`);
}

interface TipLine {
  colour?: string;
  name: string;
  text: string;
}

// As elements, because ECharts would take a string for HTML.
function tip(title: string, lines: TipLine[]): HTMLElement {
  const rows = lines.map(({ colour, name, text }) => {
    const swatch = h("i");
    swatch.style.background = colour ?? "none";
    return h("div", {}, swatch, h("span", {}, name), h("b", {}, text));
  });
  return h("div", { class: "tip" }, h("strong", {}, title), ...rows);
}

function tooltipStyle(): object {
  return {
    confine: true,
    backgroundColor: themed("surface"),
    borderColor: themed("line"),
    textStyle: { color: themed("text") },
  };
}

function categoryTooltip(plot: Plot, title: (category: string) => string): object {
  const formatter = ([first]: { dataIndex: number }[]): HTMLElement => {
    const at = first?.dataIndex ?? 0;
    const lines = plot.series.flatMap((series, index): TipLine[] => {
      const row = series.rows[at];
      if (!row) {
        return [];
      }
      const text = `${figureText(row, series.column)}${recoveryOf(row, series.column) ? " ◊" : ""}`;
      return [{ colour: colourOf(series, index), name: series.name, text }];
    });
    const mark = plot.marks[at];
    const none = lines.length === 0 && mark !== "no data" ? [{ name: "No jobs", text: "" }] : [];
    return tip(`${title(plot.categories[at] ?? "")}${mark ? ` (${mark})` : ""}`, [...lines, ...none]);
  };
  const axisPointer = { type: "shadow", shadowStyle: { color: themed("hover") } };
  return { ...tooltipStyle(), trigger: "axis", axisPointer, formatter };
}

function legend({ series }: Plot): object {
  return {
    show: series.length > 1,
    data: series.map(({ name }) => name),
    left: 0,
    top: 0,
    padding: [3, 0],
    icon: "roundRect",
    itemWidth: 10,
    itemHeight: 10,
    itemGap: LEGEND_GAP,
    textStyle: { color: themed("text"), fontSize: 12 },
    inactiveColor: themed("other"),
  };
}

/** The legend wraps, and ECharts does not move the plot out of its way. */
function legendHeight({ series }: Plot, width: number): number {
  let [lines, used] = [1, 0];
  for (const { name } of series) {
    const itemWidth = 15 + textWidth(name);
    if (used > 0 && used + itemWidth > width) {
      [lines, used] = [lines + 1, 0];
    }
    used += itemWidth + LEGEND_GAP;
  }
  return series.length > 1 ? 4 + lines * (12 + LEGEND_GAP) : 0;
}

function grid(top: number, right = 12): object {
  return { left: 0, right, top: top + 6, bottom: 8, outerBoundsMode: "same", outerBoundsContain: "all" };
}

function valueAxis(scale: Scale): object {
  return {
    type: "value",
    name: scale.name,
    max: scale.most,
    interval: scale.most && scale.most / 4,
    splitNumber: 4,
    axisLabel: { color: themed("muted"), formatter: scale.tick, hideOverlap: true },
    splitLine: { lineStyle: { color: themed("grid") } },
  };
}

function categoryAxis(data: string[], axisLabel: object): object {
  return {
    type: "category",
    data,
    axisLine: { lineStyle: { color: themed("line") } },
    axisTick: { show: false },
    axisLabel: { color: themed("muted"), ...axisLabel },
  };
}

function timeAxis(labels: string[], width: number): object {
  const interval = Math.ceil(labels.length / Math.max(2, width / (labels[0]?.includes("T") ? 130 : 90))) - 1;
  return categoryAxis(labels, { interval, margin: 10, formatter: (label: string) => formatPeriod(label, true) });
}

/** One point. It names the report's cell that it shows, so that a click or a test can find the row. */
function point(row: Row, series: Series, value: unknown, rowIndexes: Map<Row, number>): object {
  return { value, row: rowIndexes.get(row), key: series.column.key };
}

function indexesOf(report: Report): Map<Row, number> {
  return new Map(report.rows.map((row, index) => [row, index]));
}

function barStyle(row: Row, series: Series): object {
  const decal = { color: themed("surface"), dashArrayX: [1, 0], dashArrayY: [2, 4], rotation: -Math.PI / 4 };
  return {
    ...(recoveryOf(row, series.column) && { decal }),
    ...(boundOf(row, series.column.key) && { opacity: 0.65 }),
  };
}

function bars(report: Report, plot: Plot, scale: Scale, isStacked: boolean, barMaxWidth: number): object[] {
  const indexes = indexesOf(report);
  return plot.series.map((series, index) => ({
    type: "bar",
    name: series.name,
    stack: isStacked ? "all" : undefined,
    barMaxWidth,
    barCategoryGap: "25%",
    barGap: "10%",
    color: colourOf(series, index),
    data: series.rows.map(
      (row) =>
        row && {
          ...point(row, series, scale.position(row, series.column.key), indexes),
          itemStyle: barStyle(row, series),
        },
    ),
  }));
}

function curves(report: Report, plot: Plot, scale: Scale): object[] {
  const indexes = indexesOf(report);
  return plot.series.map((series, index) => {
    const { rows, column } = series;
    // A line cannot show a value without neighbours, so that gets a dot.
    const isAlone = (at: number): boolean =>
      [at - 1, at + 1].every((near) => numberIn(rows[near], column.key) === null);
    return {
      type: "line",
      name: series.name,
      data: rows.map(
        (row, at) =>
          row && { ...point(row, series, scale.position(row, column.key), indexes), symbolSize: isAlone(at) ? 6 : 0 },
      ),
      symbol: "circle",
      showAllSymbol: true,
      color: colourOf(series, index),
      lineStyle: { width: 2, type: series.isForecast ? [5, 4] : "solid" },
    };
  });
}

function signAt(plot: Plot, at: number): string {
  const signs = plot.series.flatMap(({ rows, column }) => {
    const row = rows[at];
    return (row && boundOf(row, column.key)?.sign) ?? [];
  });
  return signs[0] ?? (plot.marks[at] === "unknown" ? "?" : "");
}

function bandColour(mark: Mark | undefined): string {
  return mark ? themed(`band-${mark.replace(" ", "-")}`) : "transparent";
}

/** Bands behind the periods that have a mark, with the sign of a bound on top. They have axes of their own. */
function bands(plot: Plot, hasSigns: boolean): { xAxis: object; yAxis: object; series: object } {
  const data = plot.marks.map((mark, at) => ({
    value: 1,
    mark,
    itemStyle: { color: bandColour(mark) },
    label: { show: hasSigns, formatter: signAt(plot, at) || " " },
  }));
  return {
    xAxis: { type: "category", data: plot.categories, show: false, axisPointer: { show: false } },
    yAxis: { type: "value", min: 0, max: 1, show: false },
    series: {
      type: "bar",
      xAxisIndex: 1,
      yAxisIndex: 1,
      barCategoryGap: 0,
      silent: true,
      z: 1,
      label: { position: "insideTop", color: themed("text"), fontSize: 11, distance: 2 },
      labelLayout: { hideOverlap: true },
      data,
    },
  };
}

function marksOf(plot: Plot): string[] {
  const marks = new Set<string | undefined>(plot.marks);
  for (const { rows, column } of plot.series) {
    for (const row of rows.filter((one) => one !== undefined)) {
      marks.add(boundOf(row, column.key)?.sign).add(recoveryOf(row, column) && "recovered");
    }
  }
  return [...marks].filter((mark) => mark !== undefined);
}

export function drawOverTime(report: Report, plot: Plot, spec: TimeChart): Drawing {
  const scale = scaleOf(plot, columnOf(report, spec.measure.key), spec.axisName);
  return {
    height: spec.height ?? 280,
    marks: marksOf(plot),
    option: (width) => {
      const behind = bands(plot, true);
      const nameTextStyle = { align: "left", color: themed("muted") };
      return {
        grid: grid(legendHeight(plot, width)),
        legend: legend(plot),
        tooltip: categoryTooltip(plot, (label) => formatPeriod(label, false)),
        xAxis: [timeAxis(plot.categories, width), behind.xAxis],
        yAxis: [{ ...valueAxis(scale), nameTextStyle }, behind.yAxis],
        series: [
          ...(spec.kind === "bars" ? bars(report, plot, scale, true, 48) : curves(report, plot, scale)),
          behind.series,
        ],
      };
    },
  };
}

function rankingScale(plot: Plot, column: Column, { whole, axisName }: RankingChart): Scale {
  if (!whole) {
    return scaleOf(plot, column, axisName);
  }
  const position = (row: Row, key: string): number | null => shareOfRow(row, key, whole);
  const overflows = plot.series.some(({ rows, column: { key } }) => rows.some((row) => Number(row?.[key]) < 0));
  return { name: axisName ?? "", position, tick: percentTick, most: overflows ? undefined : 1 };
}

export function drawRanking(report: Report, plot: Plot, spec: RankingChart): Drawing {
  const labelled = (spec.labels ?? spec.measures.map(({ key }) => key)).map((key) => columnOf(report, key));
  const scale = rankingScale(plot, columnOf(report, spec.measures[0]?.key ?? ""), spec);
  const figures = (plot.series[0]?.rows ?? []).map((row) =>
    labelled.map((column) => figureText(row ?? {}, column)).join("\n"),
  );
  const longestName = Math.max(...plot.categories.map(textWidth));
  const top = plot.series.length > 1 ? 28 : 0;
  const rowHeight = spec.isStacked ? 32 : Math.max(32, 12 + 14 * plot.series.length);
  return {
    height: top + 62 + plot.categories.length * rowHeight,
    marks: marksOf(plot),
    option: (width) => {
      const nameBox = {
        width: Math.min(longestName + 2, 190, width * 0.32),
        height: 28,
        overflow: "break",
        lineOverflow: "truncate",
      };
      const names = { ...nameBox, color: themed("text"), lineHeight: 14, interval: 0 };
      return {
        grid: grid(legendHeight(plot, width), 2),
        legend: legend(plot),
        tooltip: categoryTooltip(plot, (name) => name),
        xAxis: { ...valueAxis(scale), nameLocation: "middle", nameGap: 28, nameTextStyle: { color: themed("muted") } },
        yAxis: [
          { ...categoryAxis(plot.categories, names), inverse: true },
          {
            ...categoryAxis(figures, { interval: 0, lineHeight: 14 }),
            inverse: true,
            axisLine: { show: false },
            axisPointer: { show: false },
          },
        ],
        series: bars(report, plot, scale, spec.isStacked ?? false, spec.isStacked || top === 0 ? 18 : 12),
      };
    },
  };
}

interface MapCell {
  row: Row;
  series: Series;
  x: number;
  y: number;
}

/** A row of cells for each node. A red bar shows the share of a cell's time for which the node was down. */
export function drawMap(report: Report, plot: Plot, spec: TimeChart): Drawing {
  const { key } = spec.measure;
  const indexes = indexesOf(report);
  const rowHeight = Math.max(1, Math.min(20, 720 / plot.series.length));
  const cells = plot.series.flatMap((series, y) =>
    series.rows.flatMap((row, x): MapCell[] => (row ? [{ row, series, x, y }] : [])),
  );
  const down = cells.filter(({ row }) => row.down_seconds);
  const doubtful = cells.filter(({ row }) => row[key] === null || boundOf(row, key));
  const formatter = ({ data }: { data: { row: number; value: [number, number] } }): HTMLElement => {
    const row = report.rows[data.row] ?? {};
    const shown = [key, "down_seconds"].map((one) => columnOf(report, one));
    return tip(
      `${plot.series[data.value[1]]?.name}, ${formatPeriod(plot.categories[data.value[0]] ?? "", false)}`,
      shown.map((column) => ({ name: column.heading, text: figureText(row, column) })),
    );
  };
  const hasUnknown = doubtful.some(({ row }) => row[key] === null);
  const marks = plot.marks.map((mark) => (mark === "unknown" ? undefined : mark));
  return {
    height: 80 + plot.series.length * rowHeight,
    marks: [...marksOf({ ...plot, marks }), ...(hasUnknown ? ["?"] : []), ...(down.length > 0 ? ["down"] : [])],
    option: (width) => {
      const cellWidth = Math.max(1, (width - 90) / plot.categories.length);
      const behind = bands({ ...plot, marks }, false);
      const names = plot.series.map(({ name }) => name);
      return {
        grid: grid(40, 4),
        tooltip: { ...tooltipStyle(), formatter },
        xAxis: [timeAxis(plot.categories, width), behind.xAxis],
        yAxis: [
          {
            ...categoryAxis(names, { color: themed("text"), interval: Math.ceil(14 / rowHeight) - 1 }),
            inverse: true,
            axisLine: { show: false },
          },
          behind.yAxis,
        ],
        visualMap: {
          seriesIndex: 0,
          min: 0,
          max: 1,
          orient: "horizontal",
          left: 0,
          top: 0,
          padding: [3, 0],
          itemWidth: 10,
          itemHeight: 110,
          text: ["100% allocated", "0%"],
          textStyle: { color: themed("muted") },
          inRange: { color: ["heat-1", "heat-2", "heat-3"].map(themed) },
        },
        series: [
          {
            type: "heatmap",
            progressive: 0,
            data: cells
              .filter(({ row }) => row[key] !== null)
              .map(({ row, series, x, y }) => point(row, series, [x, y, row[key]], indexes)),
            itemStyle: { borderColor: themed("surface"), borderWidth: rowHeight > 8 && cellWidth > 8 ? 1 : 0 },
          },
          {
            type: "scatter",
            name: "Down",
            silent: true,
            symbol: "rect",
            z: 4,
            itemStyle: { color: themed("down"), opacity: 1 },
            data: down.map(({ row, x, y }) => ({
              value: [x, y],
              symbolSize: [
                Math.max(3, cellWidth * (shareOfRow(row, "down_seconds", "capacity_seconds") ?? 0)),
                Math.max(2, rowHeight * 0.5),
              ],
            })),
          },
          {
            type: "scatter",
            silent: true,
            symbolSize: 0,
            z: 5,
            labelLayout: { hideOverlap: true },
            label: {
              show: true,
              fontSize: 10,
              color: themed("text"),
              textBorderColor: themed("surface"),
              textBorderWidth: 2,
            },
            data: doubtful.map(({ row, x, y }) => ({
              value: [x, y],
              label: { formatter: boundOf(row, key)?.sign ?? "?" },
            })),
          },
          // The cells hide the bands, so these reach a little above them.
          {
            ...behind.series,
            clip: false,
            data: marks.map((mark) => ({
              value: 1 + 8 / (plot.series.length * rowHeight),
              mark,
              itemStyle: { color: bandColour(mark) },
            })),
          },
        ],
      };
    },
  };
}
