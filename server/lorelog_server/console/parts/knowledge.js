// What preferences, facts and habits share: their wording, sources, and the answers to "is this right?".

import { el } from "../dom.js";
import { asText, brief, day } from "../format.js";
import { t } from "../language.js";
import { after, valueLike, writer } from "../writing.js";
import { ask, show, toast } from "./dialogs.js";
import { eventTable } from "./events.js";
import { attempt, loaded } from "./loading.js";
import { actions, button, card, field, meter } from "./widgets.js";

export const isCurrent = (version) => version.valid_until === null || Date.parse(version.valid_until) > Date.now();
export const validity = (version) =>
  `${day(version.valid_from)} – ${version.valid_until ? day(version.valid_until) : t("now")}`;
export const basis = (version) =>
  ({ stated: t("Stated"), observed: t("Observed"), extracted: t("Extracted") })[version.basis];
export const preferred = ({ value, avoids }) =>
  brief(value === null ? t("Avoids {value}", { value: asText(avoids) }) : asText(value));
export const statement = (fact) => brief(`${fact.subject} · ${fact.predicate} · ${asText(fact.object)}`);

export function sources(context, { sources: ids, quote }) {
  const events = () =>
    loaded(async () => eventTable(context, (await context.api.get("v1/actions", { event_id: ids })).items));
  return button(t("Sources"), () => show(t("Sources"), [quote && el("div.quote.text", quote), events()]), ".link");
}

export function saved({ reload }) {
  toast(t("Saved."));
  reload();
}

/** `save` gets the new value, and a function that writes an event. */
export function correct(context, { subject, value, save }) {
  const write = writer(context);
  const open = () =>
    ask({
      title: t("Correct a value"),
      body: [
        el("div.quote.text", subject),
        field(t("New value"), "value", { value: asText(value), rows: 2, required: true }),
        el("p.muted", t("The old value stays in the history.")),
      ],
      verb: t("Save"),
      run: (typed) => save(valueLike(value, typed.value), write),
      done: () => saved(context),
    });
  return button(t("Correct…"), open, ".link");
}

/** `event` is the one that would state the version. */
export function retraction(event) {
  return { ...event, metadata: { ...event.metadata, retracted: true } };
}

export function retract(context, version, wording, event) {
  const write = writer(context);
  const body = [el("div.quote.text", wording), el("p.muted", t("The old value stays in the history."))];
  const question = {
    title: t("Is this no longer true?"),
    body,
    verb: t("Retract"),
    run: () => write(retraction(event), after(version)),
    done: () => saved(context),
  };
  return button(t("Retract"), () => ask(question), ".link");
}

export function confirmations(context, pending) {
  return (
    pending.length > 0 &&
    card(
      t("Needs confirmation"),
      el(
        "ul.rows",
        pending.map((item) => confirmation(context, item)),
      ),
    )
  );
}

function confirmation(context, { preference, fact, yes, no }) {
  const [version, write, outcome] = [preference ?? fact, writer(context), el("div")];
  const answer = (event) => () =>
    attempt(answers, outcome, async () => {
      await write(event, after(version));
      saved(context);
    });
  const answers = actions(button(t("Yes"), answer(yes)), button(t("No"), answer(no)));
  const wording = preference ? `${preference.category}: ${preferred(preference)}` : statement(fact);
  const evidence = el("div.actions.muted.small", meter(version.confidence), basis(version), sources(context, version));
  return el("li", el("div.spread", el("div", el("strong.text", wording), evidence), answers), outcome);
}
