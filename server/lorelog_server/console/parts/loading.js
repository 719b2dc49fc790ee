// Waiting, failing and paging, done alike on every page.

import { ApiError } from "../api.js";
import { el, fill, h } from "../dom.js";
import { t } from "../language.js";
import { actions, button, notice } from "./widgets.js";

export const spinner = () => h("div.loading", { role: "status" }, el("i"), t("Loading…"));

export function failure(error, retry) {
  const refused = error.status === 403;
  return notice(
    refused ? "warn" : "bad",
    el("div", el("strong", headline(error.status)), el("p.text", error.message)),
    retry && !refused && button(t("Try again"), retry),
  );
}

function headline(status) {
  if (status === 0) return t("Lorelog cannot be reached. Check the connection.");
  if (status === 401) return t("This credential is not valid.");
  if (status === 403) return t("This credential is not allowed to do that.");
  if (status === 404) return t("Not found.");
  if (status === 429) return t("Too many requests. Wait a moment.");
  return status >= 500 ? t("Lorelog cannot answer at the moment.") : t("That was not accepted.");
}

/** An element that shows what `make` resolves to, or why not. Of several `refresh` calls, only the last one shows. */
export function loaded(make) {
  const element = el("div.loaded");
  let latest = 0;
  element.refresh = async () => {
    const turn = ++latest;
    const hadFocus = element.contains(document.activeElement);
    fill(element, spinner());
    const content = await make().catch((error) => {
      if (error instanceof ApiError) return failure(error, element.refresh);
      if (error.name !== "AbortError") reportError(error);
      return notice("bad", t("The console could not show this."));
    });
    if (turn !== latest) return;
    fill(element, content);
    if (!hadFocus) return;
    element.tabIndex = -1;
    element.focus();
  };
  element.refresh();
  return element;
}

/** One page at a time. `get` takes a cursor, and `restart` goes back to the first page. */
export function paged(get, show, nothing) {
  let cursors = [null];
  const turn = (label, to) => {
    const click = () => {
      cursors = to;
      element.refresh();
    };
    return h("button.button", { type: "button", disabled: !to, click }, label);
  };
  const element = loaded(async () => {
    const here = cursors;
    const { items, next_cursor: next } = await get(here.at(-1));
    const buttons = actions(
      turn(t("Previous"), here.length > 1 && here.slice(0, -1)),
      turn(t("Next"), next && [...here, next]),
    );
    const pager = el("footer.spread.pager", el("span.muted", t("Page {number}", { number: here.length })), buttons);
    return [items.length ? show(items) : nothing(), (next || here.length > 1) && pager];
  });
  element.restart = () => {
    cursors = [null];
    element.refresh();
  };
  return element;
}

/** Runs what a button does, once at a time. A failure is shown in `outcome`. */
export async function attempt(control, outcome, work) {
  if (control.ariaBusy) return;
  control.ariaBusy = "true"; // Disabling it would lose the keyboard's place.
  fill(outcome);
  try {
    await work();
  } catch (error) {
    if (error instanceof ApiError) fill(outcome, failure(error));
    else if (error.name !== "AbortError") throw error;
  } finally {
    control.ariaBusy = null;
  }
}
