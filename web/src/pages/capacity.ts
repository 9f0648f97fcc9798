// The views of nodes that the hardware page and a node's own page share.
import { linkTo, navigate, parameter } from "../address.ts";
import type { Options, Row } from "../api.ts";
import { type Choices, select } from "../dom.ts";
import { textIn } from "../format.ts";
import { clusterKey, type PageContext } from "../page.ts";
import { tiles } from "../view/tiles.ts";
import { view } from "../view/view.ts";

export interface Resource {
  tres: string;
  /** In the singular, as it stands before "utilisation". */
  noun: string;
}

const CPU: Resource = { tres: "cpu", noun: "CPU" };
const RESOURCES: Resource[] = [CPU, { tres: "gres/gpu", noun: "GPU" }, { tres: "mem", noun: "Memory" }];
export const NO_CAPACITY = "No node had this resource in this period";

export function chosenResource(): Resource {
  return RESOURCES.find(({ tres }) => tres === parameter("tres")) ?? CPU;
}

export function resourceChoice(): HTMLElement {
  const choices: Choices = RESOURCES.map(({ tres, noun }) => [tres, noun]);
  return select("Resource", choices, chosenResource().tres, (tres) => navigate({ tres }));
}

export function nodeLink(row: Row, window: Options = {}): string {
  return linkTo("node", { ...window, name: textIn(row, "node"), on: textIn(row, "cluster"), tres: parameter("tres") });
}

export function capacityTiles(context: PageContext): HTMLElement {
  const { tres, noun } = chosenResource();
  const utilization = { request: context.request("utilization", { tres }), empty: NO_CAPACITY };
  const outages = context.request("outages");
  const hours = tres === "mem" ? "GiB hours" : `${noun} hours`;
  return tiles(context, [
    { ...utilization, label: `${noun} utilisation`, key: "utilization", compares: true },
    { ...utilization, label: `${hours} held`, key: "allocated_seconds" },
    { ...utilization, label: `${hours} idle`, key: "idle_seconds" },
    { label: "Outages", request: outages, key: "outages" },
    { label: "Node hours out", request: outages, key: "node_seconds" },
    { label: "Jobs killed", request: outages, key: "jobs_killed" },
  ]);
}

export function utilisationOverTime(context: PageContext): HTMLElement {
  const { unit } = context;
  const { tres, noun } = chosenResource();
  const splitBy = clusterKey(context);
  return view(context, {
    title: `${noun} utilisation by ${unit}`,
    request: context.request("utilization", { by: unit, tres }),
    columns: [unit, ...splitBy, "capacity_seconds", "allocated_seconds", "down_seconds", "utilization"],
    chart: { kind: "lines", unit, measure: { key: "utilization" }, splitBy, axisName: "% of capacity", height: 220 },
    empty: NO_CAPACITY,
  });
}

export function outageList(context: PageContext): HTMLElement {
  const { from, to } = context.period;
  // The link opens the part of the outage that is in the period, whose length is the row's.
  const spanOf = (row: Row): Options => {
    const wall = (key: string): number => Date.parse(`${textIn(row, key).slice(0, 19)}Z`);
    const edge = (time: number): string => new Date(time).toISOString().slice(0, 19);
    const hasWindow = Object.keys(context.period.options).length > 0;
    const windowEnd = hasWindow ? edge(to) : undefined;
    return {
      period: undefined,
      from: hasWindow && wall("start") < from ? edge(from) : textIn(row, "start"),
      to: row.end && !(hasWindow && wall("end") > to) ? textIn(row, "end") : windowEnd,
    };
  };
  return view(context, {
    title: "List of outages",
    request: context.request("outages", { by: "outage" }),
    columns: [...clusterKey(context), "node", "start", "end", "node_seconds", "jobs_killed", "reason"],
    link: {
      column: "node",
      total: "node_seconds",
      to: (row) => (row.node_seconds ? nodeLink(row, spanOf(row)) : undefined),
    },
    cell: (row, { key }) => key === "end" && row.end === null && "not ended",
    order: "start:desc",
    summary: () => "When a node was down or drained, without maintenance and power saving.",
    empty: "No outage is recorded in this period",
  });
}
