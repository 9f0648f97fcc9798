import { commandLine, type ReportRequest } from "../api.ts";
import { fill, h, iconButton } from "../dom.ts";

export interface CommandPanel {
  button: HTMLButtonElement;
  panel: HTMLElement;
  setRequest: (request: ReportRequest) => void;
}

/** A button that shows or hides the command line of a request. */
export function commandPanel(request: ReportRequest): CommandPanel {
  const code = h("code", {}, commandLine(request));
  const copy = h("button", { type: "button" }, "Copy");
  copy.addEventListener("click", () => {
    void navigator.clipboard.writeText(code.textContent).then(() => fill(copy, "Copied"));
  });
  const panel = h("div", { class: "command", hidden: true }, code, isSecureContext && copy);
  const button = iconButton("command", "Show the command", () => {
    button.ariaPressed = String(!panel.toggleAttribute("hidden"));
  });
  button.ariaPressed = "false";
  return { button, panel, setRequest: (next) => fill(code, commandLine(next)) };
}

/** The request with just these columns, in this order. */
export function withColumns(request: ReportRequest, keys: string[]): ReportRequest {
  const option = request.command === "jobs" ? "fields" : "columns";
  return { ...request, options: { ...request.options, [option]: keys.join(",") } };
}
