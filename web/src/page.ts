import type { Options, Question, Session } from "./api.ts";
import type { Child, IconName } from "./dom.ts";
import type { Period, Span, TimeUnit } from "./period.ts";

/** What a page is drawn from. */
export interface View {
  session: Session;
  data: Span;
  period: Period;
  /** The part of the period that the data covers. */
  covered: Span;
  unit: TimeUnit;
  /** The command with the period and the page's filters. */
  question: (command: string, options?: Options) => Question;
}

export interface Page {
  name: IconName;
  title: string;
  lead: string;
  /** The page is offered to those who may run this. */
  needs: string;
  filters: readonly string[];
  /** Whether the period and the filters have no bearing on what it shows just now. */
  isTimeless?: () => boolean;
  render: (view: View) => Child[];
}
