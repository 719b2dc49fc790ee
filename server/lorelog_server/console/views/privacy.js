import { ApiError, overNetwork, request } from "../api.js";
import { download, el } from "../dom.js";
import { count, day } from "../format.js";
import { t } from "../language.js";
import { ask, toast } from "../parts/dialogs.js";
import { attempt } from "../parts/loading.js";
import { forget, showReceipt } from "../parts/receipt.js";
import { actions, button, card, code, details, field, form } from "../parts/widgets.js";

const section = (title, words, ...controls) => card(title, el("div.padded.stack", el("p.muted", words), controls));

export function privacy(context) {
  const forAdmins = (control) =>
    context.may.admin ? control(context) : el("p", t("Ask an admin of this tenant to do this."));
  return [
    section(
      t("Export"),
      t("All that is stored of this person, under every linked id, as JSON Lines."),
      forAdmins(exporter),
    ),
    section(
      t("Forget a target"),
      t(
        "Forget this person's events about one order, contract or case. To forget a single event, open it in the timeline.",
      ),
      forgetter(context),
    ),
    section(
      t("Erase this person"),
      t("Remove every event, document, trace and linked id, and all that was derived from them."),
      forAdmins(eraser),
    ),
  ];
}

/** A button whose failure is shown below it. */
function task(label, look, work) {
  const outcome = el("div");
  const control = button(label, () => attempt(control, outcome, work), look);
  return [actions(control), outcome];
}

function exporter({ user, signal }) {
  return task(t("Download export"), "", async () => {
    const response = await request("GET", "v1/export", { user_id: user }, { signal });
    // Saved only once it is whole: a broken export must not look complete.
    download(`lorelog-export-${day(Date.now())}.jsonl`, await overNetwork(() => response.blob(), signal));
    toast(t("The export is complete."));
  });
}

function forgetter(context) {
  const submit = (values) =>
    forget(context, t("Forget this target?"), code(values.target_id), () => context.api.post("v1/forget", values));
  return form(
    ".inline",
    submit,
    field(t("Target"), "target_id", { required: true }),
    el("button.button.risky", t("Forget")),
  );
}

function eraser({ api, user }) {
  return task(t("Erase…"), ".risky", async () => {
    const [{ user_ids: ids }, totals] = await Promise.all([api.get("v1/identities"), api.ask("v1/aggregate")]);
    ask({
      title: t("Erase this person?"),
      body: [
        details([
          [t("Linked ids"), actions(ids.map(code))],
          [t("Events"), count(totals.count)],
        ]),
        el("p", t("All that was derived from it goes too. This cannot be undone.")),
        field(t("To confirm, type {user}", { user }), "typed", { required: true }),
      ],
      verb: t("Erase for good"),
      danger: true,
      async run({ typed }) {
        if (typed !== user) throw new ApiError(400, t("That is not this person's id. Nothing was erased."));
        return api.post("v1/erase");
      },
      done: showReceipt,
    });
  });
}
