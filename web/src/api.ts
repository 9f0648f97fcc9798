// The server's reports. A question is a command with its options, so each can be shown as a command line too.

export type Value = string | number | boolean | null;
export type Row = Record<string, Value | undefined>;
export type Options = Record<string, string | true | undefined>;

export type ColumnType =
  | "text"
  | "boolean"
  | "id"
  | "count"
  | "time"
  | "duration"
  | "usage"
  | "mib_usage"
  | "mib"
  | "ratio"
  | "decimal"
  | "hundredths";

export interface Column {
  key: string;
  heading: string;
  type: ColumnType;
  is_detail: boolean;
}

export interface Report {
  columns: Column[];
  rows: Row[];
  totals: Row[];
  notes: string[];
  has_more: boolean;
}

export interface Question {
  command: string;
  options: Options;
  /** The option that the command line takes without its name. */
  word?: [name: string, value: string];
}

export interface Cluster {
  name: string;
  zone: string;
  /** These are local times, or null for a cluster without jobs. */
  from: string | null;
  as_of: string | null;
  age_seconds: number | null;
  stale: boolean;
  has_nodes: boolean;
  has_account_tree: boolean;
}

export interface Session {
  user: string | null;
  role: "admin" | "coordinator" | "user";
  commands: string[];
  dimensions: { name: string; key: string; heading: string }[];
  clusters: Cluster[];
}

export class Refusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

// A cookie would be sent to every port of the host, which on a login node are other people's.
const TOKEN_KEY = "tresor-token";

export function setToken(token: string | null): void {
  if (token === null) {
    localStorage.removeItem(TOKEN_KEY);
  } else {
    localStorage.setItem(TOKEN_KEY, token);
  }
}

let requests = new AbortController();
const answers = new Map<string, Promise<Report>>();

/** Drops what the last page asked for. */
export function forgetQuestions(): void {
  requests.abort();
  requests = new AbortController();
  answers.clear();
}

async function get(address: string): Promise<Response> {
  const token = localStorage.getItem(TOKEN_KEY);
  const headers: HeadersInit = token === null ? {} : { Authorization: `Bearer ${encodeURIComponent(token)}` };
  const response = await fetch(`api/v1/${address}`, { headers, signal: requests.signal });
  if (!response.ok) {
    const body: { error?: string } = await response.json().catch(() => ({}));
    throw new Refusal(response.status, body.error ?? `the server answered ${response.status}`);
  }
  return response;
}

function givenOptions(question: Question): [string, string | true][] {
  return Object.entries(question.options).filter((entry): entry is [string, string | true] => Boolean(entry[1]));
}

function addressOf(question: Question, format: string): string {
  const given = [...(question.word ? [question.word] : []), ...givenOptions(question), ["format", format]];
  return `${question.command.replace(" ", "/")}?${new URLSearchParams(given.map((pair) => pair.map(String)))}`;
}

export async function getSession(): Promise<Session> {
  return (await get("session")).json();
}

/** The cards of a page share the answer to equal questions. */
export function ask(question: Question): Promise<Report> {
  const address = addressOf(question, "annotated");
  const answer = answers.get(address) ?? get(address).then((response): Promise<Report> => response.json());
  answers.set(address, answer);
  answer.catch(() => answers.get(address) === answer && answers.delete(address));
  return answer;
}

export async function askForCsv(question: Question): Promise<Blob> {
  // Without the byte order mark, Excel does not read UTF-8.
  return new Blob(["\uFEFF", await (await get(addressOf(question, "csv"))).blob()], { type: "text/csv" });
}

function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;
}

export function commandLine(question: Question): string {
  const words = givenOptions(question).map(([name, value]) =>
    value === true ? `--${name}` : `--${name}${value.startsWith("-") ? "=" : " "}${quoted(value)}`,
  );
  return ["tresor", question.command, ...(question.word ? [quoted(question.word[1])] : []), ...words].join(" ");
}
