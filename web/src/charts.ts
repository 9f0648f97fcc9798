// The kinds of chart, in one look.
import { type Chart, themed } from "./canvas.ts";
import { h } from "./dom.ts";
import { formatAmount, formatCompact, formatDuration, formatPercent, formatPeriod } from "./format.ts";

export interface Series {
  name: string;
  values: (number | null)[];
  /** A variable of style.css. By default, the palette in order. */
  colour?: string;
  /** The part of each value that Slurm did not record. Bars hatch it. */
  recovered?: (number | null)[];
  isForecast?: boolean;
}

export interface Unit {
  name: string;
  exact: (value: number) => string;
  brief: (value: number) => string;
  most?: number;
}

export const PERCENT: Unit = {
  name: "% of capacity",
  exact: formatPercent,
  brief: (value) => `${Math.round(value * 100)}%`,
  most: 1,
};

export function amountsOf(name: string): Unit {
  return { name, exact: formatAmount, brief: formatCompact };
}

/** For values that are seconds divided by `divisor`, in a unit that suits the longest. */
export function durationsUpTo(seconds: number): Unit & { divisor: number } {
  const [name, divisor] = seconds > 7200 ? ["hours", 3600] : seconds > 120 ? ["minutes", 60] : ["seconds", 1];
  return { name, divisor, exact: (value) => formatDuration(value * divisor), brief: formatCompact };
}

function colourOf(series: Series, index: number): string {
  return themed(series.colour ?? `series-${(index % 7) + 1}`);
}

// As elements, because ECharts would take a string for HTML.
function tip(title: string, lines: { colour: string; name: string; text: string }[]): HTMLElement {
  const rows = lines.map(({ colour, name, text }) => {
    const swatch = h("i");
    swatch.style.background = colour;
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

function seriesTooltip(title: (index: number) => string, series: Series[], unit: Unit, pointer: string): object {
  const formatter = ([first]: { dataIndex: number }[]): HTMLElement => {
    const at = first?.dataIndex ?? 0;
    const lines = series.flatMap((one, index) => {
      const [value, recovered] = [one.values[at] ?? null, one.recovered?.[at]];
      const text = `${value === null ? "unknown" : unit.exact(value)}${recovered ? ` (${unit.exact(recovered)} recovered)` : ""}`;
      return value === null && series.length > 1 ? [] : [{ colour: colourOf(one, index), name: one.name, text }];
    });
    return tip(`${title(at)} · ${unit.name}`, lines);
  };
  const axisPointer = { type: pointer, shadowStyle: { color: themed("hover") }, lineStyle: { color: themed("muted") } };
  return { ...tooltipStyle(), trigger: "axis", axisPointer, formatter };
}

function legend(series: Series[], width: number): object {
  const textStyle = { color: themed("text"), fontSize: 12 };
  return {
    show: series.length > 1,
    type: "scroll",
    left: 0,
    top: 0,
    padding: [3, 0],
    icon: "roundRect",
    itemWidth: 10,
    itemHeight: 10,
    itemGap: width < 420 ? 10 : 16,
    textStyle,
    pageTextStyle: textStyle,
    pageIconSize: 10,
    pageIconColor: themed("text"),
    pageIconInactiveColor: themed("line"),
    inactiveColor: themed("other"),
  };
}

function grid(top: number, right = 12): object {
  return { left: 0, right, top: top + 6, bottom: 8, outerBoundsMode: "same", outerBoundsContain: "all" };
}

function valueAxis(unit: Unit): object {
  return {
    type: "value",
    name: unit.name,
    max: unit.most,
    interval: unit.most && unit.most / 4,
    splitNumber: 4,
    axisLabel: { color: themed("muted"), formatter: unit.brief, hideOverlap: true },
    splitLine: { lineStyle: { color: themed("grid") } },
  };
}

function categoryAxis(data: string[], axisLabel: object): object {
  const axisLine = { lineStyle: { color: themed("line") } };
  return {
    type: "category",
    data,
    axisLine,
    axisTick: { show: false },
    axisLabel: { color: themed("muted"), ...axisLabel },
  };
}

function timeAxis(labels: string[], width: number): object {
  const interval = Math.ceil(labels.length / Math.max(2, width / (labels[0]?.includes("T") ? 130 : 90))) - 1;
  return categoryAxis(labels, { interval, margin: 10, formatter: (label: string) => formatPeriod(label, true) });
}

function nameAxis(names: string[], width: number): object {
  const label = { color: themed("text"), width: Math.min(170, width * 0.3), overflow: "truncate", interval: 0 };
  return { ...categoryAxis(names, label), inverse: true };
}

function bars(series: Series[], isStacked: boolean, barMaxWidth: number): object[] {
  return series.flatMap((one, index) => {
    const color = colourOf(one, index);
    const bar = {
      type: "bar",
      name: one.name,
      stack: isStacked ? "all" : one.name,
      barMaxWidth,
      barCategoryGap: "25%",
      barGap: "10%",
      color,
    };
    const recorded = one.values.map((value, at) => (value === null ? null : value - (one.recovered?.[at] ?? 0)));
    const decal = { color: themed("surface"), dashArrayX: [1, 0], dashArrayY: [2, 4], rotation: -Math.PI / 4 };
    return [
      { ...bar, data: recorded },
      ...(one.recovered?.some(Boolean) ? [{ ...bar, data: one.recovered, itemStyle: { decal } }] : []),
    ];
  });
}

function curves(series: Series[]): object[] {
  return series.map((one, index) => ({
    type: "line",
    name: one.name,
    // A line cannot show a value without neighbours, so that gets a dot.
    data: one.values.map((value, at, all) => ({
      value,
      symbolSize: (all[at - 1] ?? all[at + 1] ?? null) === null ? 6 : 0,
    })),
    symbol: "circle",
    showAllSymbol: true,
    color: colourOf(one, index),
    lineStyle: { width: 2, type: one.isForecast ? [5, 4] : "solid" },
    areaStyle: series.every((other) => other === one || other.isForecast) ? { opacity: 0.1 } : undefined,
  }));
}

export function overTime(kind: "bars" | "lines", labels: string[], series: Series[], unit: Unit, height = 280): Chart {
  const title = (index: number): string => formatPeriod(labels[index] ?? "", false);
  return {
    height,
    option: (width) => ({
      grid: grid(series.length > 1 ? 28 : 0),
      legend: legend(series, width),
      tooltip: seriesTooltip(title, series, unit, kind === "bars" ? "shadow" : "line"),
      xAxis: { ...timeAxis(labels, width), boundaryGap: kind === "bars" || labels.length === 1 },
      yAxis: { ...valueAxis(unit), nameTextStyle: { align: "left", color: themed("muted") } },
      series: kind === "bars" ? bars(series, true, 48) : curves(series),
    }),
  };
}

/** A horizontal bar for each name. */
export function ranking(names: string[], series: Series[], unit: Unit, isStacked = true): Chart {
  const top = series.length > 1 ? 28 : 0;
  return {
    height: top + 62 + names.length * (isStacked ? 32 : 12 + 14 * series.length),
    option: (width) => ({
      grid: grid(top),
      legend: legend(series, width),
      tooltip: seriesTooltip((index) => names[index] ?? "", series, unit, "shadow"),
      xAxis: { ...valueAxis(unit), nameLocation: "middle", nameGap: 28, nameTextStyle: { color: themed("muted") } },
      yAxis: nameAxis(names, width),
      series: bars(series, isStacked, isStacked ? 18 : 12),
    }),
  };
}

/** Each cell is [label, name, ratio], with the first two as indexes. */
export function heatMap(labels: string[], names: string[], cells: [number, number, number][]): Chart {
  const rowHeight = Math.max(1, Math.min(20, 720 / names.length));
  const formatter = ({
    data: [label, name, value],
    color,
  }: {
    data: [number, number, number];
    color: string;
  }): HTMLElement =>
    tip(formatPeriod(labels[label] ?? "", false), [
      { colour: color, name: names[name] ?? "", text: formatPercent(value) },
    ]);
  return {
    height: 74 + names.length * rowHeight,
    option: (width) => ({
      grid: grid(34, 4),
      tooltip: { ...tooltipStyle(), formatter },
      xAxis: timeAxis(labels, width),
      yAxis: {
        ...categoryAxis(names, { color: themed("text"), interval: Math.ceil(14 / rowHeight) - 1 }),
        inverse: true,
        axisLine: { show: false },
      },
      visualMap: {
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
          data: cells,
          itemStyle: {
            borderColor: themed("surface"),
            borderWidth: rowHeight > 8 && width / labels.length > 8 ? 1 : 0,
          },
        },
      ],
    }),
  };
}
