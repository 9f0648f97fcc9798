import type { Column, Row } from "../api.ts";
import { type Child, h } from "../dom.ts";
import { textIn } from "../format.ts";

const TONES: Record<string, string> = {
  COMPLETED: "good",
  RUNNING: "busy",
  TIMEOUT: "warning",
  FAILED: "bad",
  OUT_OF_MEMORY: "bad",
  NODE_FAIL: "bad",
  BOOT_FAIL: "bad",
};
const ALLOCATION = ["elapsed_seconds", "nodes", "cpus", "gpus", "mem_mib"];

export function stateName(state: string): string {
  return state.toLowerCase().replaceAll("_", " ");
}

export function hasStarted(job: Row): boolean {
  return job.started !== 0;
}

/** The cells that every table of jobs shows in its own way. */
export function jobCell(row: Row, { key }: Column): Child {
  if (key === "state" && row.state) {
    const state = textIn(row, key);
    return h("span", { class: `badge ${TONES[state] ?? ""}` }, stateName(state));
  }
  const isAbsent = (!hasStarted(row) && ALLOCATION.includes(key)) || (key === "suspect" && row.suspect === null);
  return isAbsent && "–";
}
