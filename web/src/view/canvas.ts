// Mounts, redraws and frees charts. This is the only file that runs ECharts.
import { BarChart, HeatmapChart, LineChart, ScatterChart } from "echarts/charts";
import {
  GridComponent,
  LegendScrollComponent,
  TooltipComponent,
  VisualMapContinuousComponent,
} from "echarts/components";
import { type EChartsCoreOption, type EChartsType, init, use } from "echarts/core";
import { LabelLayout } from "echarts/features";
import { CanvasRenderer } from "echarts/renderers";
import { h } from "../dom.ts";

use([
  BarChart,
  HeatmapChart,
  LineChart,
  ScatterChart,
  LabelLayout,
  GridComponent,
  LegendScrollComponent,
  TooltipComponent,
  VisualMapContinuousComponent,
  CanvasRenderer,
]);

export interface Chart {
  height: number;
  option: (width: number) => EChartsCoreOption;
}

/** A variable of style.css, in the current theme. */
export function themed(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

interface MountedChart {
  chart: Chart;
  onClick: (row: number) => void;
  instance?: EChartsType;
}

const mounted = new Map<Element, MountedChart>();
let fixedWidth: number | undefined;

function draw(element: Element): void {
  const entry = mounted.get(element);
  if (!entry || !(element instanceof HTMLElement) || element.clientWidth === 0) {
    return;
  }
  entry.instance ??= init(element).on("click", ({ data }) => entry.onClick(Object(data).row)) as EChartsType;
  const width = fixedWidth ?? element.clientWidth;
  entry.instance.resize({ width });
  const textStyle = { fontFamily: themed("font"), color: themed("muted") };
  entry.instance.setOption({ animation: false, textStyle, ...entry.chart.option(width) }, true);
}

const sizes = new ResizeObserver((entries) => entries.forEach((entry) => draw(entry.target)));

/** `onClick` gets the index of the report's row that was clicked. */
export function mount(chart: Chart, description: string, onClick: (row: number) => void): HTMLElement {
  const element = h("div", {
    class: "chart",
    role: "img",
    "aria-label": `${description} The table view has the figures.`,
  });
  element.style.height = `${chart.height}px`;
  mounted.set(element, { chart, onClick });
  sizes.observe(element);
  // A canvas cannot be read back, so this is how the browser tests see what was drawn.
  return Object.assign(element, { drawnOption: () => mounted.get(element)?.instance?.getOption() });
}

/** Without a width, each chart fills its card. */
export function redrawCharts(width?: number): void {
  fixedWidth = width;
  mounted.forEach((_, element) => draw(element));
}

/** Frees the charts that have left the page. */
export function disposeCharts(): void {
  for (const [element, { instance }] of mounted) {
    if (!element.isConnected) {
      instance?.dispose();
      sizes.unobserve(element);
      mounted.delete(element);
    }
  }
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
