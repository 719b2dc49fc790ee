// Small pieces that the pages share. Where one takes `look`, that is classes such as `.primary`.

import { el, h, styled } from "../dom.js";
import { asNumber } from "../format.js";
import { t } from "../language.js";

export const button = (label, click, look = "") => h(`button.button${look}`, { type: "button", click }, label);
export const badge = (label, tone = "plain") => el(`span.badge.${tone}`, label);
export const text = (value) => value !== null && el("span.text", value);
export const code = (value) => value !== null && el("code.text", value);
export const actions = (...children) => el("div.actions", children);
export const empty = (title, hint, ...more) => el("div.empty", el("strong", title), hint && el("p.muted", hint), more);
export const notice = (tone, ...children) => h(`div.notice.${tone}`, { role: "alert" }, children);
export const tile = (label, value, hint) =>
  el("div.card.tile", el("span.muted", label), el("strong", value), hint && el("span.muted.small", hint));

export function card(title, body, ...tools) {
  return el("section.card", title && el("header.spread", el("h2.text", title), actions(tools)), body);
}

/** `submit` gets the values by name. */
export function form(look, submit, ...children) {
  const onSubmit = (event) => {
    event.preventDefault();
    submit(Object.fromEntries(new FormData(event.target)));
  };
  return h(`form${look}`, { submit: onSubmit, autocomplete: "off" }, children);
}

/** With `options`, pairs of a value and its label, it is a list to choose from. With `rows` it is a text area. */
export function field(label, name, { value, options, ...attributes } = {}) {
  const choices = options?.map(([option, wording]) => h("option", { value: option }, wording));
  // Some browsers send what they spell-check to their maker.
  const control = h(
    choices ? "select" : attributes.rows ? "textarea" : "input",
    { name, spellcheck: "false", ...attributes },
    choices,
  );
  if (value !== undefined) control.value = value;
  if (attributes.type === "date") control.max = "9998-12-31";
  return el("label.field", el("span", label), control);
}

/** Keeps the values in `kept`, and calls `apply` when they change. Each field is the arguments of `field`. */
export function filters(kept, apply, fields) {
  const use = (values) => {
    Object.assign(kept, values);
    apply();
  };
  const clear = () => {
    bar.reset();
    for (const control of bar.querySelectorAll("input")) control.value = "";
    bar.requestSubmit();
  };
  const controls = fields.map(([label, name, options]) => field(label, name, { value: kept[name], ...options }));
  const bar = form(
    ".card.filters",
    use,
    controls,
    actions(el("button.button.primary", t("Filter")), button(t("Clear"), clear, ".quiet")),
  );
  return bar;
}

/** Each column is a label, a function that makes the cell, and perhaps a look. Narrow screens stack the cells. */
export function table(columns, items) {
  const shown = columns.filter(Boolean);
  const head = shown.map(([label, , look = ""]) =>
    h(`th${look}`, { scope: "col" }, label || el("span.unseen", t("Actions"))),
  );
  const row = (item) =>
    el(
      "tr",
      shown.map(([label, cell, look = ""]) => h(`td${look}`, { "data-label": label || null }, cell(item))),
    );
  return el("div.table", el("table", el("thead", el("tr", head)), el("tbody", items.map(row))));
}

/** Pairs of a label and a value. Those without a value are left out. */
export function details(pairs) {
  return el(
    "dl.details",
    pairs.filter(([, value]) => value).map(([label, value]) => [el("dt.text", label), el("dd.text", value)]),
  );
}

export function meter(share) {
  const percent = `${Math.round(asNumber(share) * 100)}%`;
  return el("span.meter", styled(el("i"), { share: percent }), percent);
}
