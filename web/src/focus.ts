// Keeps the keyboard's place while a page is redrawn. The new elements arrive one card at a time.

interface Place {
  section: string | null | undefined;
  control: string;
}

const CONTROLS = "a[href], button:enabled, input, select, summary";
let wanted: Place | undefined;

function placeOf(element: Element): Place {
  return {
    section: element.closest("section")?.getAttribute("data-name"),
    control: element.id || element.ariaLabel || element.textContent,
  };
}

/** Call this before the elements are replaced. */
export function saveFocus(): void {
  const active = document.activeElement;
  if (active?.matches(CONTROLS)) {
    wanted = placeOf(active);
  }
}

/** Call this whenever new elements are in the page. Until the control is back, the focus waits nearby. */
export function restoreFocus(): void {
  const place = wanted;
  if (!place) {
    return;
  }
  const main = document.querySelector("main");
  if (document.activeElement !== document.body && document.activeElement !== main) {
    wanted = undefined;
    return;
  }
  const nearby = [...document.querySelectorAll<HTMLElement>(CONTROLS)].filter(
    (element) => placeOf(element).section === place.section && element.checkVisibility(),
  );
  const same = nearby.find((element) => placeOf(element).control === place.control);
  const isLoaded = !document.querySelector("[aria-busy]");
  const substitute = isLoaded && place.section ? nearby[0] : undefined;
  (same ?? substitute ?? main)?.focus({ preventScroll: !same });
  if (same || isLoaded) {
    wanted = undefined;
  }
}
