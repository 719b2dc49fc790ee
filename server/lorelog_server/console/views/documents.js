import { el } from "../dom.js";
import { count, minute } from "../format.js";
import { t } from "../language.js";
import { ask, show, toast } from "../parts/dialogs.js";
import { paged } from "../parts/loading.js";
import { forget } from "../parts/receipt.js";
import { actions, badge, button, card, empty, field, table, text } from "../parts/widgets.js";

const nameOf = (file) => file.filename ?? file.document_id;

export function documents(context) {
  const { api } = context;
  const remove = (file) =>
    forget(context, t("Forget this document?"), text(nameOf(file)), () =>
      api.delete("v1/documents", { document_id: file.document_id }),
    );
  const columns = [
    [t("File"), (file) => text(nameOf(file)), ".wide"],
    [t("Scope"), (file) => badge(file.scope)],
    [t("Uploaded"), (file) => minute(file.uploaded_at), ".time"],
    [
      t("Passages"),
      ({ stored, passages }) => (stored < passages ? `${count(stored)} / ${count(passages)}` : count(stored)),
      ".number",
    ],
    [
      "",
      (file) =>
        actions(
          button(t("Read"), () => read(api, file), ".link"),
          button(t("Forget"), () => remove(file), ".link.risky"),
        ),
      ".tools",
    ],
  ];
  const nothing = () => empty(t("No documents yet"), t("Upload a PDF, Markdown or text file to make it searchable."));
  const list = paged(
    (cursor) => api.get("v1/documents", { cursor }),
    (items) => table(columns, items),
    nothing,
  );
  return card(
    t("Files"),
    list,
    button(t("Upload a file"), () => upload(context)),
  );
}

function read(api, file) {
  const passage = ({ page, section, text: words }) => {
    const place = [page !== null && t("Page {number}", { number: page }), section].filter(Boolean).join(" · ");
    return el("div.quote", el("p.muted.small.text", place), el("p.text", words));
  };
  const get = (cursor) => api.get("v1/documents/passages", { document_id: file.document_id, limit: 50, cursor });
  show(
    nameOf(file),
    paged(
      get,
      (items) => el("div.stack", items.map(passage)),
      () => empty(t("Not found.")),
    ),
  );
}

function upload({ api, me, reload }) {
  ask({
    title: t("Upload a file"),
    body: [
      field(t("File"), "file", { type: "file", accept: ".pdf,.md,.markdown,.txt", required: true }),
      field(t("Scope"), "scope", { value: me.scopes?.[0] ?? "general", required: true }),
      field(t("Encoding of a text file"), "encoding", { value: "utf-8", required: true }),
    ],
    verb: t("Upload"),
    run: ({ file, ...rest }) =>
      api.post(
        "v1/documents",
        { filename: file.name, ...rest },
        { body: file, type: file.type || "application/octet-stream" },
      ),
    done({ status, pages_without_text: blank }) {
      toast(status === "stored" ? t("Saved.") : t("Received. The passages appear as they are stored."));
      if (blank.length)
        show(
          t("Upload a file"),
          el("p", t("These pages have no text, and were left out: {pages}", { pages: blank.join(", ") })),
        );
      reload();
    },
  });
}
