// @ts-check
// Conveniences only: every page and form works without this file.

const FOCUSABLE = "a, button, input, select, textarea, summary, [tabindex]";

/** A sign-in link carries its pass after the `#`, where no server's log sees it. */
function signInFromLink() {
  const form = /** @type {HTMLFormElement | null} */ (document.querySelector("#sign-in"));
  const pass = location.hash.slice(1);
  if (!form || !/^[0-9a-f]{64}$/.test(pass)) return;
  history.replaceState(null, "", location.pathname);
  form.token.value = pass;
  form.submit();
}

/** @param {SubmitEvent} event */
function confirmFirst(event) {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
}

/** @returns {boolean} whether a change to the page now would get in the reader's way */
function isBusy() {
  return Boolean(document.querySelector(":is(input, select, textarea):focus, a:active, button:active, summary:active")) ||
    getSelection()?.isCollapsed === false;
}

/**
 * Swaps in `next`, keeping the focus, and whatever the reader has opened, typed or scrolled.
 * @param {Element} current
 * @param {Element} next
 */
function replace(current, next) {
  for (const details of current.querySelectorAll("details[open][id]")) {
    next.querySelector(`#${CSS.escape(details.id)}`)?.setAttribute("open", "");
  }
  const focused = [...current.querySelectorAll(FOCUSABLE)].indexOf(/** @type {Element} */ (document.activeElement));
  const scrolled = [...current.querySelectorAll("pre")].map((text) => text.scrollTop);
  const filter = current.querySelector(".filter");
  if (filter) next.querySelector(".filter")?.replaceWith(filter);
  current.replaceWith(next);
  next.querySelectorAll("pre").forEach((text, place) => (text.scrollTop = scrolled[place] ?? 0));
  /** @type {HTMLElement | undefined} */ (next.querySelectorAll(FOCUSABLE)[focused])?.focus({ preventScroll: true });
}

/** Fetches the page again for as long as it asks for that. */
async function keepUpToDate() {
  const offline = /** @type {HTMLElement} */ (document.getElementById("offline"));
  let shown = "";
  for (let seconds; (seconds = document.querySelector("main")?.dataset.refresh); ) {
    await new Promise((resolve) => setTimeout(resolve, Number(seconds) * 1000));
    if (document.hidden) continue;
    const response = await fetch(location.href).catch(() => null);
    if (response?.redirected) return location.assign(response.url);
    const html = response?.ok ? await response.text().catch(() => null) : null;
    offline.hidden = html !== null;
    if (html === null || html === shown || isBusy()) continue;
    shown = html;
    const page = new DOMParser().parseFromString(html, "text/html");
    for (const id of ["sections", "content"]) {
      const [current, next] = [document.getElementById(id), page.getElementById(id)];
      if (current && next) replace(current, next);
    }
  }
}

signInFromLink();
addEventListener("hashchange", signInFromLink);
addEventListener("submit", confirmFirst);
keepUpToDate();
