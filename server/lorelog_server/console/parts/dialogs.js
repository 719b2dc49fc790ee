// Modal dialogs and the passing message.

import { el, fill, h } from "../dom.js";
import { t } from "../language.js";
import { attempt } from "./loading.js";
import { actions, button, form } from "./widgets.js";

let fading;

export function toast(message) {
  const element = fill(document.getElementById("toast"), el("span", message));
  clearTimeout(fading);
  fading = setTimeout(() => fill(element), 6000);
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

export function show(title, body, ...tools) {
  const close = h("button.button", { type: "button", autofocus: true, click: () => dialog.close() }, t("Close"));
  const dialog = open(title, el("div.stack", h("div.stack.scroll", { tabindex: 0 }, body), actions(tools, close)));
}

/** Stays open, with what was typed, until `run` succeeds. What `run` returns goes to `done`. */
export function ask({ title, body, verb, danger = false, run, done }) {
  const outcome = el("div");
  const confirm = el(danger ? "button.button.danger" : "button.button.primary", verb);
  const submit = (values) =>
    attempt(confirm, outcome, async () => {
      const result = await run(values);
      if (!dialog.open) return; // The visitor has signed out or gone elsewhere.
      closeDialogs();
      done(result);
    });
  // What has been sent cannot be called back, so the dialog waits for the answer.
  const cancel = button(t("Cancel"), () => confirm.ariaBusy || dialog.close());
  const dialog = open(title, form(".stack", submit, body, outcome, actions(cancel, confirm)));
  dialog.addEventListener("cancel", (event) => confirm.ariaBusy && event.preventDefault());
}

function open(title, content) {
  const dialog = h("dialog", { "aria-label": title, close: () => dialog.remove() }, el("h2.text", title), content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
