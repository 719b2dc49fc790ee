import { ApiError, call } from "./api.js";
import { el, fill } from "./dom.js";
import { t } from "./language.js";
import { brand, languageButton } from "./parts/brand.js";
import { attempt } from "./parts/loading.js";
import { field, form, notice } from "./parts/widgets.js";
import { restart, session } from "./session.js";

export function signIn(app, why) {
  const outcome = el("div", why && notice("warn", why));
  const submit = el("button.button.primary", t("Sign in"));

  async function enter({ secret }) {
    const credential = secret.trim();
    if (!/^[!-~]+$/.test(credential)) throw new ApiError(401); // No header can carry it.
    await call("GET", "v1/me", {}, { credential });
    session.credential = credential;
    restart();
  }

  const card = form(
    ".card.signin",
    (values) => attempt(submit, outcome, () => enter(values)),
    el("div.spread", brand(), languageButton()),
    el("h1", t("Sign in to the console")),
    field(t("API key or user token"), "secret", { type: "password", autocomplete: "off", required: true }),
    outcome,
    submit,
    el("p.muted.small", t("The credential stays in this tab until you close it or sign out. To make a key:")),
    el("pre", "lorelog key create --tenant NAME --role admin"),
  );
  document.title = "Lorelog";
  fill(app, el("main.gate", card));
  card.elements.secret.focus();
}
