import { session } from "../api.js";
import { h, note, own, route } from "../dom.js";
import { form, input, tick } from "../forms.js";
import { paged } from "../lists.js";

export async function audit({ subject, everywhere }) {
  const columns = {
    Time: (entry) => new Date(entry.at).toLocaleString([], { dateStyle: "short", timeStyle: "medium" }),
    Key: (entry) => entry.key ?? "The platform",
    Action: (entry) => entry.action,
    Gallery: (entry) => entry.gallery,
    Subject: (entry) => own(entry.subject) ?? (entry.subject_hash && h("code", `#${entry.subject_hash.slice(0, 12)}`)),
    Outcome: (entry) => entry.outcome,
  };
  const fields = [
    input("Subject", "subject", { value: subject, hint: "In this gallery. It finds erased ones too." }),
    tick("Every gallery, and the keys", "everywhere", { checked: Boolean(everywhere) }),
  ];
  const query = { gallery: (subject || !everywhere) && session.gallery, subject, newest_first: true };
  return [
    h("div.card", form(fields, "Filter", (values) => (location.hash = route("audit", Object.fromEntries(values))))),
    note("Newest first. A subject who is not enrolled shows as the start of their hash."),
    await paged(["audit"], query, columns, "There are no entries."),
  ];
}
