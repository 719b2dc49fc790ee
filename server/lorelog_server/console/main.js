// Chooses between the sign-in form and the console, and draws it afresh when the language or the session changes.

import { ApiError, call } from "./api.js";
import { el } from "./dom.js";
import { useZone } from "./format.js";
import { language, t } from "./language.js";
import { closeDialogs } from "./parts/dialogs.js";
import { failure, spinner } from "./parts/loading.js";
import { session } from "./session.js";
import { shell } from "./shell.js";
import { signIn } from "./signin.js";

const app = document.getElementById("app");
let showing = new AbortController();

async function start(notice) {
  showing.abort();
  showing = new AbortController();
  const { signal } = showing;
  closeDialogs();
  document.documentElement.lang = language() === "zh" ? "zh-CN" : "en";
  if (!session.credential) return signIn(app, notice);
  app.replaceChildren(el("main.gate", spinner()));
  try {
    const me = await call("GET", "v1/me", {}, { signal });
    useZone(me.timezone);
    shell(app, me, signal);
  } catch (error) {
    if (signal.aborted) return;
    if (!(error instanceof ApiError)) throw error;
    app.replaceChildren(
      el(
        "main.gate",
        failure(error, () => start()),
      ),
    );
  }
}

addEventListener("lorelog:restart", () => start());
addEventListener("lorelog:unauthorized", () => {
  session.end();
  start(t("Your credential has expired or was revoked. Sign in again."));
});
start();
