// From the rows of reports to the series of charts.
import { parameter } from "./address.ts";
import type { Cluster, ColumnType, Report, Row, Session } from "./api.ts";
import type { Series } from "./charts.ts";
import type { Choices } from "./dom.ts";
import { inDisplayUnit, sum, textIn } from "./format.ts";
import type { View } from "./page.ts";
import { axisLabels, type TimeUnit } from "./period.ts";

export interface Measure {
  name: string;
  label: string;
  key: string;
  type: ColumnType;
}

export const CPU_HOURS: Measure = { name: "cpu", label: "CPU hours", key: "cpu_seconds", type: "usage" };
export const GPU_HOURS: Measure = { name: "gpu", label: "GPU hours", key: "gpu_seconds", type: "usage" };
export const JOBS: Measure = { name: "jobs", label: "Jobs", key: "jobs", type: "count" };
export const MEASURES: Measure[] = [
  CPU_HOURS,
  GPU_HOURS,
  { name: "mem", label: "Memory GiB hours", key: "mem_mib_seconds", type: "mib_usage" },
  { name: "node", label: "Node hours", key: "node_seconds", type: "usage" },
  { name: "billing", label: "Billing hours", key: "billing_seconds", type: "usage" },
  JOBS,
];

export const RESOURCES: Choices = [
  ["cpu", "CPUs"],
  ["gres/gpu", "GPUs"],
  ["mem", "Memory"],
];

export function shownClusters(session: Session): Cluster[] {
  return session.clusters.filter(({ name }) => parameter("cluster")?.split(",").includes(name) ?? true);
}

export function hasNodes({ session }: View): boolean {
  return session.commands.includes("utilization") && shownClusters(session).some((cluster) => cluster.has_nodes);
}

export function nameIn(row: Row | undefined, key: string): string {
  const value = row?.[key] ?? null;
  return value === null ? "(unknown)" : value === "" ? "(none)" : String(value);
}

export function groupBy(rows: Row[], key: string): Map<string, Row[]> {
  return Map.groupBy(rows, (row) => nameIn(row, key));
}

/** The groups, the largest first. */
export function ranked(rows: Row[], key: string, by: string): [string, Row[]][] {
  const groups = [...groupBy(rows, key)].map((group) => ({ group, size: sum(group[1], by) ?? -1 }));
  return groups.toSorted((left, right) => right.size - left.size).map(({ group }) => group);
}

export function amount(rows: Row[], measure: Measure, suffix = ""): number | null {
  const total = sum(rows, measure.key + suffix);
  return total === null ? null : inDisplayUnit(total, measure.type);
}

/** One value for each group of rows. */
export function seriesOf(name: string, groups: Row[][], measure: Measure): Series {
  return {
    name,
    values: groups.map((rows) => amount(rows, measure)),
    recovered: groups.map((rows) => amount(rows, measure, "_recovered")),
  };
}

export function timeLabels(view: View, report: Report, unit: TimeUnit = view.unit): string[] {
  return axisLabels(view.covered, unit, report.rows.map((row) => textIn(row, unit)).filter(Boolean));
}

/** The rows of each label. */
export function along(labels: string[], rows: Row[], unit: TimeUnit): Row[][] {
  const groups = groupBy(rows, unit);
  return labels.map((label) => groups.get(label) ?? []);
}
