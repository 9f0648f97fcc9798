// Mounts, redraws and frees charts. This is the only file that runs ECharts.
import { BarChart, HeatmapChart, LineChart, ScatterChart } from "echarts/charts";
import {
  GridComponent,
  LegendPlainComponent,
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
  LegendPlainComponent,
  TooltipComponent,
  VisualMapContinuousComponent,
  CanvasRenderer,
]);

const PIXEL_RATIO = 2;
const PRINTED_WIDTH = 680;

export interface Chart {
  height: number;
  option: (width: number) => EChartsCoreOption;
}

/** A variable of style.css, in the current theme. */
export function themed(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

const ruler = h("canvas").getContext("2d");

/** The width of a chart's label in pixels. */
export function textWidth(text: string): number {
  return ruler ? Object.assign(ruler, { font: `12px ${themed("font")}` }).measureText(text).width : 0;
}

interface MountedChart {
  chart: Chart;
  onClick: (row: number) => void;
  instance?: EChartsType;
}

const mounted = new Map<Element, MountedChart>();

function optionOf(chart: Chart, width: number): EChartsCoreOption {
  return {
    animation: false,
    textStyle: { fontFamily: themed("font"), color: themed("muted") },
    ...chart.option(width),
  };
}

function draw(element: Element): void {
  const entry = mounted.get(element);
  if (!entry || !(element instanceof HTMLElement) || element.clientWidth === 0) {
    return;
  }
  entry.instance ??= init(element).on("click", ({ data }) => entry.onClick(Object(data).row)) as EChartsType;
  const width = element.clientWidth;
  entry.instance.resize({ width });
  entry.instance.setOption(optionOf(entry.chart, width), true);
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

export function redrawCharts(): void {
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

function bitmapOf(chart: Chart, width: number): HTMLCanvasElement {
  const instance = init(h("div"), undefined, { width, height: chart.height });
  instance.setOption(optionOf(chart, width));
  const bitmap = instance.renderToCanvas({ pixelRatio: PIXEL_RATIO });
  instance.dispose();
  return bitmap;
}

/** Puts a copy at the width of a sheet after each chart. print.css shows the copies in place of the charts. */
export function addPrintedCharts(): void {
  for (const [element, { chart }] of mounted) {
    // Chromium prints only the last strokes of a canvas that has many, so the copy is made with one.
    const bitmap = bitmapOf(chart, PRINTED_WIDTH);
    const copy = h("canvas", { class: "printed-chart", width: bitmap.width, height: bitmap.height });
    copy.getContext("2d")?.drawImage(bitmap, 0, 0);
    element.after(copy);
  }
}

export function removePrintedCharts(): void {
  document.querySelectorAll(".printed-chart").forEach((copy) => copy.remove());
}

/** A PNG for slides, at one width whatever the screen's, and with a title since it will be seen out of context. */
export function imageOf(chart: Chart, title: string, subtitle: string): string {
  const [width, margin, header] = [960, 24, 80];
  const size = { width: (width + 2 * margin) * PIXEL_RATIO, height: (header + chart.height + margin) * PIXEL_RATIO };
  const image = h("canvas", size);
  const context = image.getContext("2d");
  if (context) {
    const write = (text: string, colour: string, font: string, y: number): void => {
      context.fillStyle = themed(colour);
      context.font = `${font} ${themed("font")}`;
      context.fillText(text, margin, y, width);
    };
    context.scale(PIXEL_RATIO, PIXEL_RATIO);
    context.fillStyle = themed("surface");
    context.fillRect(0, 0, image.width, image.height);
    write(title, "text", "600 18px", 38);
    write(subtitle, "muted", "13px", 60);
    context.drawImage(bitmapOf(chart, width), margin, header, width, chart.height);
  }
  return image.toDataURL("image/png");
}
