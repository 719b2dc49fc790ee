import { el, fill, h } from "../dom.js";
import { asNumber, brief, count, second } from "../format.js";
import { t } from "../language.js";
import { show } from "../parts/dialogs.js";
import { summary } from "../parts/events.js";
import { attempt, loaded, paged } from "../parts/loading.js";
import { actions, badge, button, card, code, empty, field, form, notice, table, text } from "../parts/widgets.js";

export function recall({ api }) {
  const [outcome, submit] = [el("div.stack"), el("button.button.primary", t("Run recall"))];
  const earlier = history(api);

  async function run({ query, max_tokens, language }) {
    const answer = await api.ask("v1/recall", { query, max_tokens: Number(max_tokens), language });
    const traced =
      answer.trace_id &&
      loaded(async () => trace((await api.get("v1/traces", { trace_id: answer.trace_id })).items[0]));
    fill(outcome, block(answer), traced && card(t("Trace"), traced));
    earlier.restart();
  }

  const languages = [
    ["", t("As the request")],
    ["en", "English"],
    ["zh", "中文"],
  ];
  const request = form(
    ".card.filters.request",
    (values) => attempt(submit, outcome, () => run(values)),
    field(t("What the user says"), "query", {
      maxlength: 20_000,
      placeholder: t("For example: where is PO-2026-001?"),
    }),
    field(t("Token budget"), "max_tokens", { type: "number", value: 2000, min: 1, max: 1_000_000, required: true }),
    field(t("Language"), "language", { options: languages }),
    actions(submit),
  );
  return [request, outcome, card(t("Latest recalls"), earlier)];
}

const found = (result) => (result.found ? badge(t("Found"), "good") : badge(t("Nothing relevant")));

function block(answer) {
  const body = [
    answer.degraded && notice("warn", t("The search was incomplete, so more may be stored.")),
    answer.context
      ? el("div.padded", h("pre.block", { tabindex: 0 }, answer.context))
      : empty(t("The budget is too small for any block.")),
  ];
  return card(t("Prompt block"), body, found(answer), badge(t("{count} tokens", { count: count(answer.tokens) })));
}

function trace({ candidates, withheld, milliseconds }) {
  const reasons = {
    kept: t("Included"),
    shortened: t("Shortened"),
    over_budget: t("Over budget"),
    not_relevant: t("Not relevant"),
    below_certainty: t("Too uncertain"),
    past_limit: t("Better ones found"),
    repeated: t("Repeated"),
    same_case: t("Same case"),
    recalled_text: t("An earlier block"),
  };
  const parts = {
    timeline: t("Timeline"),
    similar: t("Similar case"),
    relevant: t("Relevant"),
    period: t("Period"),
    recent: t("Recent"),
    profile: t("Profile"),
    preference: t("Preferences"),
    unconfirmed: t("Needs confirmation"),
    fact: t("Facts"),
    habit: t("Habits"),
  };
  const includedFirst = candidates.toSorted((a, b) => b.in_prompt - a.in_prompt);
  const score = (name) => (candidate) => candidate[name] !== null && asNumber(candidate[name]).toFixed(2);
  const columns = [
    [t("Outcome"), ({ reason, in_prompt }) => badge(reasons[reason] ?? reason, in_prompt ? "good" : "plain")],
    [t("Part"), ({ kind }) => badge(parts[kind] ?? kind, "info")],
    [t("Event id"), (candidate) => code(candidate.event_id), ".roomy"],
    [t("Content"), (candidate) => summary(candidate.event), ".wide"],
    [t("Score"), score("score"), ".number"],
    [t("Certainty"), score("certainty"), ".number"],
    [t("Keyword"), score("keyword"), ".number"],
    [t("Tokens"), (candidate) => count(candidate.tokens), ".number"],
  ];
  const notes = [
    t("Took {time} ms.", { time: milliseconds }),
    withheld > 0 && t("Removed since: {count}.", { count: withheld }),
  ];
  return [
    candidates.length ? table(columns, includedFirst) : empty(t("No candidates")),
    el("p.padded.muted.small", notes.filter(Boolean).join(" ")),
  ];
}

function history(api) {
  const columns = [
    [t("Time"), (past) => second(past.at), ".time"],
    [
      t("Request"),
      ({ query }) =>
        query === null ? el("span.muted", t("Cleared when something was forgotten")) : text(brief(query)),
      ".wide",
    ],
    [t("Outcome"), found],
    [t("Tokens"), (past) => count(past.tokens), ".number"],
    ["", (past) => button(t("Trace"), () => show(t("Trace"), trace(past)), ".link"), ".tools"],
  ];
  const nothing = () => empty(t("No recalls yet"), t("Those of agents are listed here too."));
  return paged(
    (cursor) => api.get("v1/traces", { cursor }),
    (items) => table(columns, items),
    nothing,
  );
}
