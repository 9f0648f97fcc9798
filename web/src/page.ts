import { parameter } from "./address.ts";
import type { Cluster, Options, ReportRequest, Session } from "./api.ts";
import type { Child, IconName } from "./dom.ts";
import type { Period, TimeUnit } from "./period.ts";

/** What a page is drawn from. */
export interface PageContext {
  session: Session;
  period: Period;
  /** The unit of the charts over time. */
  unit: TimeUnit;
  /** The command with the period and the page's filters. */
  request: (command: string, options?: Options) => ReportRequest;
}

export interface Page {
  name: string;
  title: string;
  /** Follows the title on a page about one thing, such as a job's id. */
  subject?: () => string | undefined;
  description: string;
  /** The page is offered to those who may run this command. */
  needs: string;
  /** A page without an icon is not in the menu. It names the one that it belongs under. */
  icon?: IconName;
  parent?: Page;
  filters: readonly string[];
  /** Whether it looks at all time, unless a period was chosen. */
  prefersAllTime?: () => boolean;
  render: (context: PageContext) => Child[] | Promise<Child[]>;
}

export function chosenClusters(session: Session): Cluster[] {
  return session.clusters.filter(({ name }) => parameter("cluster")?.split(",").includes(name) ?? true);
}

export function hasNodes({ session }: PageContext): boolean {
  return session.commands.includes("utilization") && chosenClusters(session).some((cluster) => cluster.has_nodes);
}

/** The key "cluster" if several are shown, for the columns and labels that must then name it. */
export function clusterKey({ session }: PageContext): string[] {
  return chosenClusters(session).length > 1 ? ["cluster"] : [];
}
