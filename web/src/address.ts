// All of a view's state is in the address, as #/page?name=value. The server never sees that part, so the dashboard
// works under any prefix of a proxy.
import type { Options } from "./api.ts";

export const FILTERS = ["cluster", "account", "user", "partition", "qos"] as const;
const SHARED = ["period", "from", "to", ...FILTERS];

export function currentPage(): string {
  return /^#\/([a-z]+)/.exec(location.hash)?.[1] ?? "overview";
}

function parameters(): URLSearchParams {
  return new URLSearchParams(location.hash.replace(/^[^?]*/, ""));
}

export function parameter(name: string): string | undefined {
  return parameters().get(name) || undefined;
}

export function chosen(names: readonly string[]): Options {
  return Object.fromEntries(names.map((name) => [name, parameter(name)]));
}

function address(page: string, values: Options): string {
  const given = Object.entries(values).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return `#/${page}${given.length > 0 ? "?" : ""}${new URLSearchParams(given)}`;
}

/** Another page, with the same period and filters. */
export function linkTo(page: string, changes: Options = {}): string {
  return address(page, { ...chosen(SHARED), ...changes });
}

/** This page with some parameters changed, back at its first rows. */
export function linkWith(changes: Options): string {
  return address(currentPage(), { ...Object.fromEntries(parameters()), offset: undefined, ...changes });
}

export function change(changes: Options): void {
  location.hash = linkWith(changes);
}
