// What stands in a card or tile while it loads, and after it fails.
import { ApiError } from "../api.ts";
import { type Child, fill, h, placeholder } from "../dom.ts";
import { restoreFocus, saveFocus } from "../focus.ts";

/** The server's messages are shown as they are: one may start with a name, whose letter case matters. */
export function failure(error: unknown, retry: () => void): HTMLElement {
  if (error instanceof ApiError && [403, 422].includes(error.status)) {
    return placeholder("empty", "Not available", error.message);
  }
  if (error instanceof ApiError && error.status === 400) {
    return placeholder("alert", "This cannot be shown", error.message);
  }
  const cause = error instanceof TypeError ? "The server does not answer." : String(Object(error).message ?? error);
  const button = h("button", { type: "button", onclick: retry }, "Try again");
  return placeholder("alert", "This could not be loaded", cause, button);
}

/** Shows a skeleton in the element until its content is made. */
export function load(element: HTMLElement, make: () => Promise<Child[]>): HTMLElement {
  const retry = (): void => {
    saveFocus();
    load(element, make);
  };
  element.ariaBusy = "true";
  fill(element, h("div", { class: "skeleton" }));
  void make()
    .catch((error: unknown) => [failure(error, retry)])
    .then((children) => {
      element.ariaBusy = null;
      fill(element, ...children);
      restoreFocus();
    });
  return element;
}
