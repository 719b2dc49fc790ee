import { asText, brief } from "../format.js";
import { t } from "../language.js";
import {
  basis,
  confirmations,
  correct,
  isCurrent,
  retract,
  retraction,
  sources,
  statement,
  validity,
} from "../parts/knowledge.js";
import { loaded, paged } from "../parts/loading.js";
import { actions, card, empty, filters, meter, table, text } from "../parts/widgets.js";
import { after } from "../writing.js";

export function facts(context) {
  const { api, kept } = context;
  const columns = [
    [t("Subject"), (fact) => text(brief(fact.subject)), ".roomy"],
    [t("Predicate"), (fact) => text(brief(fact.predicate)), ".roomy"],
    [t("Object"), (fact) => text(brief(asText(fact.object))), ".wide"],
    [t("Valid"), validity, ".time"],
    [t("Basis"), basis, ".time"],
    [t("Confidence"), (fact) => meter(fact.confidence)],
    ["", (fact) => actions(isCurrent(fact) && edits(context, fact), sources(context, fact)), ".tools"],
  ];
  const nothing = () =>
    kept.query || kept.entity
      ? empty(t("Nothing matches"))
      : empty(t("No facts yet"), t("They come from fact events, or are extracted from messages."));
  const list = paged(
    (cursor) => api.get("v1/facts", { ...kept, limit: 50, cursor }),
    (items) => table(columns, items),
    nothing,
  );
  const fields = [
    [t("Words"), "query"],
    [t("Entity"), "entity"],
    [
      t("Versions"),
      "history",
      {
        options: [
          ["", t("Current")],
          ["true", t("All")],
        ],
      },
    ],
  ];
  return [
    loaded(async () =>
      confirmations(
        context,
        (await api.get("v1/profile")).needs_confirmation.filter((item) => item.fact),
      ),
    ),
    filters(kept, list.restart, fields),
    card(null, list),
  ];
}

function edits(context, fact) {
  const { subject, predicate, many, kind, subject_type, object_type, scope } = fact;
  const types = { ...(subject_type && { subject_type }), ...(object_type && { object_type }) };
  const stating = (object) => ({
    action_type: "fact",
    scope,
    metadata: { subject, predicate, object, many, kind, ...types },
  });
  let at;
  // A new object need not retire the old one. The retraction is dated first but sent last, so a failure loses nothing.
  const save = async (corrected, write) => {
    at ??= after(fact);
    await write(stating(corrected), at + 1);
    await write(retraction(stating(fact.object)), at);
  };
  return [
    correct(context, { subject: statement(fact), value: fact.object, save }),
    retract(context, fact, statement(fact), stating(fact.object)),
  ];
}
