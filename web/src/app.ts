// The frame around the pages: signing in, navigation and the theme.
import { chosen, currentPage, linkTo } from "./address.ts";
import { forgetQuestions, getSession, Refusal, type Session, setToken } from "./api.ts";
import { disposeCharts, redrawCharts } from "./canvas.ts";
import { failure } from "./card.ts";
import { controls } from "./controls.ts";
import { type Child, fill, h, icon, iconButton, placeholder } from "./dom.ts";
import { shownClusters } from "./figures.ts";
import { formatDuration, formatTime } from "./format.ts";
import type { Page, View } from "./page.ts";
import { hardware } from "./pages/hardware.ts";
import { health } from "./pages/health.ts";
import { jobs } from "./pages/jobs.ts";
import { overview } from "./pages/overview.ts";
import { projects } from "./pages/projects.ts";
import { usage } from "./pages/usage.ts";
import { currentPeriod, dataSpan, timeUnit } from "./period.ts";

const PAGES = [overview, usage, hardware, jobs, projects, health];
const THEME_KEY = "tresor-theme";
const ROLES = {
  admin: "Administrator",
  coordinator: "You see your accounts’ jobs",
  user: "You see your own jobs",
};

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function applyTheme(): void {
  document.documentElement.dataset.theme = localStorage.getItem(THEME_KEY) ?? (prefersDark.matches ? "dark" : "light");
  redrawCharts();
}

function switchTheme(): void {
  localStorage.setItem(THEME_KEY, document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  applyTheme();
}

function useToken(token: string | null): void {
  setToken(token);
  void show();
}

function brand(): HTMLElement {
  return h("div", { class: "brand" }, h("img", { src: "icon.svg", alt: "", width: 28, height: 28 }), "tresor");
}

function signIn(refusal: Refusal): HTMLElement {
  const token = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const submit = (event: Event): void => {
    event.preventDefault();
    useToken(token.value.trim());
  };
  return h(
    "form",
    { onsubmit: submit },
    h("h1", {}, "Sign in"),
    h(
      "p",
      {},
      "Open the link that ",
      h("code", {}, "tresor serve"),
      " printed, or enter the administrator’s token. Others sign in through the site’s portal.",
    ),
    h("label", { class: "field" }, h("span", {}, "Token"), token),
    refusal.message.includes("wrong") &&
      h("p", { class: "wrong", role: "alert" }, "That token is not, or no longer, the right one."),
    h("button", { class: "primary" }, "Sign in"),
  );
}

function sidebar(session: Session, offered: Page[], current: Page | undefined): HTMLElement {
  const link = (page: Page): HTMLElement =>
    h(
      "a",
      { href: linkTo(page.name), id: `to-${page.name}`, "aria-current": page === current ? "page" : undefined },
      icon(page.name),
      page.title,
    );
  return h(
    "aside",
    {},
    brand(),
    h("nav", { "aria-label": "Pages" }, ...offered.map(link)),
    h(
      "div",
      { class: "visitor" },
      h("p", {}, h("b", {}, session.user), h("span", {}, ROLES[session.role])),
      iconButton("theme", "Switch between light and dark", switchTheme),
      session.user === null && iconButton("leave", "Sign out", () => useToken(null)),
    ),
  );
}

function dataAge(session: Session): Child[] {
  return shownClusters(session).map(({ name, as_of, age_seconds, stale }) => {
    const age = Math.max(age_seconds ?? 0, 0);
    const text = `${name}: data up to ${formatTime(as_of ?? "")}, ${age < 60 ? "just now" : `${formatDuration(age - (age % 60))} ago`}`;
    return h("span", { class: stale ? "age stale" : "age" }, text);
  });
}

function viewOf(session: Session, page: Page): View {
  const data = dataSpan(session.clusters);
  const period = currentPeriod(data);
  return {
    session,
    data,
    period,
    covered: { from: Math.max(period.from, data.from), to: Math.min(period.to, data.to) },
    unit: timeUnit(period, data),
    question: (command, options) => ({ command, options: { ...period.options, ...chosen(page.filters), ...options } }),
  };
}

function content(session: Session, page: Page | undefined): Child[] {
  if (!page) {
    return [
      placeholder("empty", "There is no such page for you", h("a", { href: linkTo("overview") }, "Go to the overview")),
    ];
  }
  const withData = { ...session, clusters: session.clusters.filter((cluster) => cluster.as_of) };
  if (withData.clusters.length === 0) {
    const command = "sacct -a -D -P -o ALL -S 2020-01-01 | tresor import -";
    return [
      placeholder(
        "empty",
        "No jobs have been imported yet",
        "Run this on the cluster, then reload the page.",
        h("code", {}, command),
      ),
    ];
  }
  const view = viewOf(withData, page);
  return [
    h(
      "header",
      {},
      h("div", {}, h("h1", {}, page.title), h("p", {}, page.lead)),
      !page.isTimeless?.() && controls(view, page.filters),
    ),
    h("p", { class: "context" }, h("b", {}, !page.isTimeless?.() && view.period.label), ...dataAge(withData)),
    h("div", { class: "cards" }, ...page.render(view)),
  ];
}

function frame(session: Session): Child[] {
  const offered = PAGES.filter((page) => session.commands.includes(page.needs));
  const page = offered.find(({ name }) => name === currentPage());
  document.title = page ? `${page.title} · tresor` : "tresor";
  const main = h("main", { tabindex: -1 }, ...content(session, page));
  return [
    h("button", { type: "button", class: "skip", onclick: () => main.focus() }, "Skip to the content"),
    sidebar(session, offered, page),
    main,
  ];
}

let shownPage = "";

async function show(): Promise<void> {
  const token = /^#token=(.+)/.exec(location.hash)?.[1];
  if (token) {
    setToken(decodeURIComponent(token));
    history.replaceState(null, "", linkTo("overview"));
  }
  forgetQuestions();
  const session = await getSession().catch((error: unknown) => ({ error }));
  if ("error" in session && session.error instanceof DOMException && session.error.name === "AbortError") {
    return;
  }
  const focused = document.activeElement?.id;
  disposeCharts();
  if ("error" in session) {
    const { error } = session;
    fill(
      document.body,
      h(
        "main",
        { class: "gate" },
        brand(),
        error instanceof Refusal && error.status === 401 ? signIn(error) : failure(error, () => void show()),
      ),
    );
    return;
  }
  fill(document.body, ...frame(session));
  document.getElementById(focused || "")?.focus({ preventScroll: true });
  document.querySelector("[aria-current=page]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  if (shownPage !== currentPage()) {
    scrollTo(0, 0);
  }
  shownPage = currentPage();
}

applyTheme();
prefersDark.addEventListener("change", applyTheme);
addEventListener("hashchange", () => void show());
void show();
