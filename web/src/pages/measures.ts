// The figures that several pages show.
import { parameter } from "../address.ts";
import type { Options } from "../api.ts";
import type { PageContext } from "../page.ts";
import type { TileSpec } from "../view/tiles.ts";

export interface Measure {
  /** As in --tres and --sort. */
  name: string;
  label: string;
  key: string;
}

export const CPU_HOURS: Measure = { name: "cpu", label: "CPU hours", key: "cpu_seconds" };
export const GPU_HOURS: Measure = { name: "gpu", label: "GPU hours", key: "gpu_seconds" };
export const JOBS: Measure = { name: "jobs", label: "Jobs", key: "jobs" };
export const MEASURES: Measure[] = [
  CPU_HOURS,
  GPU_HOURS,
  { name: "mem", label: "Memory GiB hours", key: "mem_mib_seconds" },
  { name: "node", label: "Node hours", key: "node_seconds" },
  { name: "billing", label: "Billing hours", key: "billing_seconds" },
  JOBS,
];

export function chosenMeasure(): Measure {
  return MEASURES.find(({ name }) => name === parameter("show")) ?? CPU_HOURS;
}

/** The usual measures, with the chosen one. */
export function shownMeasures(): Measure[] {
  return [...new Set([JOBS, CPU_HOURS, GPU_HOURS, chosenMeasure()])];
}

/** Makes `usage` note what it lacks of this measure, and of no other. */
export function measureOptions(measure: Measure): Options {
  return { tres: measure === JOBS ? CPU_HOURS.name : measure.name };
}

export function usageTiles(context: PageContext, options: Options = {}): TileSpec[] {
  return shownMeasures().map(({ label, key }) => ({ label, key, request: context.request("usage", options) }));
}
