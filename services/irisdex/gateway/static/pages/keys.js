import { call, session } from "../api.js";
import { badge, count, h, note, own, redraw } from "../dom.js";
import { button, confirmed, dialog, folded, form, input, tick } from "../forms.js";
import { paged } from "../lists.js";

const SCOPES = {
  identify: "Search a gallery",
  verify: "Check one subject",
  compare: "Compare two images, and judge quality",
  enroll: "Enrol",
  add_eye: "Give a subject an eye unlike their own",
  allow_duplicate: "Enrol an eye under a second id",
  update: "Change consent and expiry",
  erase: "Erase subjects",
  list: "List galleries, subjects and recipes",
  scores: "See scores and candidates",
  templates: "Send templates in place of images",
  jobs: "Run jobs",
  review: "See eyes in the review queue, and merge subjects",
  admin: "Everything, in every gallery",
};

export async function keys() {
  const fields = [
    input("Name", "name", { required: true }),
    input("Galleries", "galleries", { value: session.gallery, hint: "Names with commas between, or * for all." }),
    input("Requests a minute", "per_minute", { type: "number", min: 1, hint: "If empty: 600, or no limit for an admin." }),
    h("fieldset", h("legend", "Scopes"), h("div.fields", Object.entries(SCOPES).map(([value, hint]) => tick(value, "scopes", { value, hint })))),
  ];
  const revoke = (key) => () => call("DELETE", ["keys", key.id]).then(redraw);
  const warning = (key) => [h("b", own(key.name)), " stops working at once.", key.id === session.me.id && " It is the key that you are using."];
  const columns = {
    Key: (key) => [own(key.name), note(key.id)],
    Scopes: (key) => key.scopes.join(", "),
    Galleries: (key) => key.galleries.join(", "),
    Limit: (key) => (key.per_minute ? `${count(key.per_minute)} a minute` : "None"),
    State: (key) => (key.revoked_at ? badge("revoked") : confirmed("Revoke", warning(key), revoke(key))),
  };
  return [folded("New key", form(fields, "Create", create)), await paged(["keys"], { newest_first: true }, columns, "There are no keys.")];
}

async function create(values) {
  const scopes = values.getAll("scopes");
  if (!scopes.length) throw new Error("tick at least one scope");
  const galleries = scopes.includes("admin") ? [] : (values.get("galleries") ?? "").split(/[\s,]+/).filter(Boolean);
  const json = { name: values.get("name"), scopes, galleries, per_minute: Number(values.get("per_minute")) || null };
  const { key } = await call("POST", ["keys"], { json });
  const done = h("div.actions", button("Done", () => shown.close()));
  const shown = dialog("The new key", h("p", "Copy it now. It is shown only this once."), h("code.secret", { tabindex: 0 }, key), done);
  shown.addEventListener("close", redraw);
}
