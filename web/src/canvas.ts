// The life of a chart on the page. This is the only file that runs ECharts.
import { BarChart, HeatmapChart, LineChart } from "echarts/charts";
import {
  GridComponent,
  LegendScrollComponent,
  TooltipComponent,
  VisualMapContinuousComponent,
} from "echarts/components";
import { type EChartsCoreOption, type EChartsType, init, use } from "echarts/core";
import { CanvasRenderer } from "echarts/renderers";
import { h } from "./dom.ts";

use([
  BarChart,
  HeatmapChart,
  LineChart,
  GridComponent,
  LegendScrollComponent,
  TooltipComponent,
  VisualMapContinuousComponent,
  CanvasRenderer,
]);

export interface Chart {
  height: number;
  option: (width: number) => EChartsCoreOption;
  /** Where a click on a series' item leads. */
  link?: (series: string, index: number) => string | undefined;
}

/** A variable of style.css, in the current theme. */
export function themed(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

const mounted = new Map<Element, { chart: Chart; instance?: EChartsType }>();

function draw(element: Element): void {
  const entry = mounted.get(element);
  if (!entry || !(element instanceof HTMLElement) || element.clientWidth === 0) {
    return;
  }
  entry.instance ??= init(element).on("click", (event) => {
    location.hash = entry.chart.link?.(event.seriesName ?? "", event.dataIndex) ?? location.hash;
  }) as EChartsType;
  entry.instance.resize();
  const textStyle = { fontFamily: themed("font"), color: themed("muted") };
  entry.instance.setOption({ animation: false, textStyle, ...entry.chart.option(element.clientWidth) }, true);
}

const sizes = new ResizeObserver((entries) => entries.forEach((entry) => draw(entry.target)));

export function mount(chart: Chart, description: string): HTMLElement {
  const element = h("div", {
    class: "chart",
    role: "img",
    "aria-label": `${description} The table view has the figures.`,
  });
  element.style.height = `${chart.height}px`;
  mounted.set(element, { chart });
  sizes.observe(element);
  return element;
}

export function redrawCharts(): void {
  mounted.forEach((_, element) => draw(element));
}

export function disposeCharts(): void {
  mounted.forEach((entry) => entry.instance?.dispose());
  mounted.clear();
  sizes.disconnect();
}

/** A PNG for slides, at one width whatever the screen's, and with a title since it will be seen out of context. */
export function imageOf(chart: Chart, title: string, subtitle: string): string {
  const [width, margin, header, scale] = [960, 24, 80, 2];
  const instance = init(h("div"), undefined, { width, height: chart.height });
  instance.setOption({ animation: false, textStyle: { fontFamily: themed("font") }, ...chart.option(width) });
  const image = h("canvas", { width: (width + 2 * margin) * scale, height: (header + chart.height + margin) * scale });
  const pen = image.getContext("2d");
  if (pen) {
    pen.scale(scale, scale);
    Object.assign(pen, { fillStyle: themed("surface") }).fillRect(0, 0, image.width, image.height);
    Object.assign(pen, { fillStyle: themed("text"), font: `600 18px ${themed("font")}` }).fillText(title, margin, 38);
    Object.assign(pen, { fillStyle: themed("muted"), font: `13px ${themed("font")}` }).fillText(subtitle, margin, 60);
    pen.drawImage(instance.renderToCanvas({ pixelRatio: scale }), margin, header, width, chart.height);
  }
  instance.dispose();
  return image.toDataURL("image/png");
}
