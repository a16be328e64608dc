import { call, get, inGallery, session } from "../api.js";
import { facts, fill, h, link, note, own, redraw, route, when } from "../dom.js";
import { confirmed, folded, form, input, tick } from "../forms.js";
import { paged } from "../lists.js";
import { termsFields } from "./recognition.js";

const named = (id) => link(own(id), "subjects", { id });
const samples = (subject) => Object.entries(subject.samples).map(([side, number]) => `${number} ${side}`).join(", ");

export async function subjects({ id }) {
  if (id) return one(await get(inGallery("subjects", id)));
  const columns = {
    Subject: ({ subject }) => named(subject),
    Samples: samples,
    Enrolled: (each) => when(each.enrolled_at),
    Consent: (each) => own(each.consent),
    Expires: (each) => when(each.expires),
  };
  const open = (values) => (location.hash = route("subjects", { id: values.get("id") }));
  return [
    h("div.card", form(input("Find by id", "id", { required: true, hint: "Ids are encrypted, so it takes the whole of one." }), "Open", open)),
    await paged(inGallery("subjects"), {}, columns, "Nobody is enrolled in this gallery."),
  ];
}

function one(subject) {
  const [id, path] = [subject.subject, inGallery("subjects", subject.subject)];

  async function update(values) {
    const json = { consent: values.get("consent"), expires: values.get("expires"), trainable: values.has("trainable") };
    await call("PATCH", path, { json });
    redraw();
  }

  async function erase() {
    const receipt = await call("DELETE", path);
    const kept = { Samples: receipt.samples, "Erased at": when(receipt.erased_at), Tombstone: h("code", receipt.tombstone) };
    fill(page, h("section.card", h("h2", "Erased: ", own(id)), facts({ ...kept, "Retraining without them": when(receipt.retraining_at) })));
    setTimeout(() => page.focus());
  }

  const others = subject.absorbed.length ? ", and those who have been merged into them" : "";
  const page = h(
    "div",
    { tabindex: "-1" },
    h(
      "section.card",
      h("h2", own(id)),
      facts({
        Samples: samples(subject),
        "Merged into": subject.merged_into && named(subject.merged_into),
        "Also holds": subject.absorbed.length > 0 && subject.absorbed.map((each) => h("div", named(each))),
        Enrolled: when(subject.enrolled_at),
        Consent: own(subject.consent) ?? "None recorded",
        Expires: when(subject.expires) ?? "Never",
        Training: subject.trainable ? "Their images may retrain the gallery" : "Excluded",
      }),
      h(
        "div.actions",
        session.may("verify") && link("Verify", "verify", { id }),
        session.may("enroll") && link("Add samples", "enrol", { id }),
        session.may("admin") && link("Audit log", "audit", { subject: id }),
      ),
    ),
    session.may("update") &&
      folded(
        "Change consent",
        note("What is left empty stays as it is."),
        form([termsFields(), tick("Their images may retrain the gallery", "trainable", { checked: subject.trainable })], "Save", update),
      ),
    session.may("erase") &&
      h("div.actions", confirmed("Erase", ["This removes the id, images and templates of ", h("b", own(id)), others, ". It cannot be undone."], erase)),
  );
  return page;
}
