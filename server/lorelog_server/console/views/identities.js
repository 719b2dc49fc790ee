import { el } from "../dom.js";
import { t } from "../language.js";
import { ask } from "../parts/dialogs.js";
import { saved } from "../parts/knowledge.js";
import { loaded } from "../parts/loading.js";
import { badge, button, card, code, details, field, notice, table } from "../parts/widgets.js";

export function identities(context) {
  const { api, may, user } = context;
  const list = loaded(async () => {
    const { person, user_ids: ids } = await api.get("v1/identities");
    const tool = (id) =>
      id === user ? badge(t("Current"), "good") : may.admin && button(t("Unlink"), () => unlink(context, id), ".link");
    const handle =
      person === null ? notice("warn", t("Nothing is stored under this id.")) : details([[t("Person"), code(person)]]);
    return [
      table(
        [
          [t("User id"), code, ".wide"],
          ["", tool, ".tools"],
        ],
        ids,
      ),
      el("div.padded", handle),
    ];
  });
  return card(t("Linked ids"), list, may.admin && button(t("Link an id"), () => link(context)));
}

function link(context) {
  ask({
    title: t("Link an id"),
    body: [
      field(t("The other user id"), "other_id", { required: true }),
      el("p", t("Whoever uses either id will see the memory of both.")),
    ],
    verb: t("Link"),
    run: (values) => context.api.post("v1/identities/link", values),
    done: () => saved(context),
  });
}

function unlink(context, id) {
  ask({
    title: t("Unlink this id?"),
    body: [
      el("div.quote", code(id)),
      el("p", t("It takes the events that came under it, and becomes a person of its own.")),
    ],
    verb: t("Unlink"),
    run: () => context.api.post("v1/identities/unlink", { other_id: id }),
    done: () => saved(context),
  });
}
