// The frame around every page: navigation, the chosen person and the credential.

import { about } from "./api.js";
import { el, fill, h } from "./dom.js";
import { language, t } from "./language.js";
import { pages, powers } from "./pages.js";
import { brand, icon, languageButton } from "./parts/brand.js";
import { closeDialogs } from "./parts/dialogs.js";
import { badge, button, empty, form } from "./parts/widgets.js";
import { restart, session } from "./session.js";
import { people } from "./views/people.js";

export function shell(app, me, signal) {
  const [nav, main] = [h("nav", { "aria-label": t("Pages") }), el("main.page")];
  const input = h("input", {
    name: "user",
    "aria-label": t("User id"),
    placeholder: t("User id"),
    maxlength: 512,
    spellcheck: "false",
  });
  let showing = new AbortController();
  let kept = {}; // the pages' filters, which go with the person

  function draw({ focus = true } = {}) {
    if (signal.aborted) return;
    showing.abort();
    showing = new AbortController();
    const user = session.user ?? me.user_id;
    const may = powers(me, user);
    const offered = pages(may);
    const page = offered.find(({ name }) => location.hash === `#${name}`) ?? offered[0];
    input.value = user ?? "";
    fill(
      nav,
      links(
        t("Person"),
        offered.filter((p) => p.isPersonal),
        page,
      ),
      links(
        t("Operations"),
        offered.filter((p) => !p.isPersonal),
        page,
      ),
    );
    if (!page)
      return fill(
        main,
        empty(
          t("This credential cannot read memory"),
          t("A producer key only writes events. Sign in with another key, or a user's token."),
        ),
      );
    const subject = page.isPersonal ? user : null;
    const context = {
      me,
      may,
      user: subject,
      api: about(subject, showing.signal),
      signal: showing.signal,
      kept: (kept[page.name] ??= {}),
      reload: draw,
      go,
      choose,
    };
    const heading = h("h1", { tabindex: -1 }, page.title);
    fill(
      main,
      el("header", el("div.actions", heading, subject && badge(subject, "info")), el("p.muted", page.summary)),
      (page.isPersonal && !user ? people : page.view)(context),
    );
    document.title = `${page.title} · Lorelog`;
    nav.querySelector("[aria-current]").scrollIntoView({ block: "nearest", inline: "nearest" });
    if (focus && !document.querySelector("dialog[open]")) heading.focus({ preventScroll: true });
  }

  function go(name, filters) {
    kept[name] = filters;
    location.hash = name;
  }

  function choose(user) {
    session.user = user;
    kept = {};
    if (!pages(powers(me, user)).some((page) => page.isPersonal && location.hash === `#${page.name}`))
      history.pushState(null, "", "#overview");
    draw();
  }

  function navigate() {
    closeDialogs();
    draw();
    scrollTo(0, 0);
  }

  const picker = powers(me).choose
    ? form(".picker", () => choose(input.value), input, el("button.button", t("Open")))
    : el("strong.text", me.user_id);
  const skip = h(
    "button.skip",
    { type: "button", click: () => main.querySelector("h1")?.focus() },
    t("Skip to content"),
  );
  fill(
    app,
    skip,
    el("div.shell", el("aside", brand(), nav), el("div.content", el("header.bar", picker, account(me)), main)),
  );
  addEventListener("hashchange", navigate, { signal });
  signal.addEventListener("abort", () => showing.abort());
  draw({ focus: false });
}

function links(title, group, current) {
  const link = (page) =>
    h("a", { href: `#${page.name}`, "aria-current": page === current && "page" }, icon(page.name), page.title);
  return group.length > 0 && h("div.group", { role: "group", "aria-label": title }, el("p", title), group.map(link));
}

function account(me) {
  const names = {
    admin: t("Admin"),
    agent: t("Agent"),
    approver: t("Approver"),
    producer: t("Producer"),
    user: t("User"),
  };
  const roles = new Intl.ListFormat(language(), { style: "narrow" }).format(
    me.roles.map((role) => (Object.hasOwn(names, role) ? names[role] : role)),
  );
  const scopes = me.scopes && t("Scopes: {scopes}", { scopes: me.scopes.join(", ") });
  const signOut = () => {
    session.end();
    restart();
  };
  return el(
    "div.account",
    el(
      "div.who",
      el("strong.text", me.tenant_id),
      el("span.muted.text", [roles, scopes, me.timezone].filter(Boolean).join(" · ")),
    ),
    languageButton(),
    button(t("Sign out"), signOut, ".quiet"),
  );
}
