import { call, download, get, inGallery, session } from "../api.js";
import { badge, count, facts, h, note, own, redraw, when } from "../dom.js";
import { button, choice, confirmed, folded, form, input } from "../forms.js";
import { SHIPPED } from "./galleries.js";
import { gateReport } from "./gate.js";
import { ofKind, openJob, startJob } from "./jobs.js";

export async function recipes() {
  const held = await get(inGallery("recipes"));
  const add = (values) => {
    if (values.has("archive")) values.delete("name");
    return call("POST", inGallery("recipes"), { form: values }).then(redraw);
  };
  const fields = [choice("A shipped recipe", "name", SHIPPED), input("Or your own", "archive", { type: "file", hint: "A ZIP of the folder from irisdex train." })];
  const rollBack = () => call("POST", inGallery("rollback")).then(openJob);
  return [
    note("The models that turn an image into a template. The gallery goes on working while it changes from one to another."),
    session.may("admin") && [
      h(
        "div.actions",
        button("Retrain on the gallery's images", () => startJob(ofKind("retrain"))),
        held.some(({ state }) => state === "previous") && button("Roll back", rollBack),
      ),
      folded("Add a candidate", form(fields, "Add", add)),
    ],
    held.toSorted((a, b) => (b.state === "active") - (a.state === "active")).map(card),
  ];
}

function card(recipe) {
  const path = inGallery("recipes", recipe.id);
  const start = (verb, query) => () => call("POST", [...path, verb], { query }).then(openJob);
  const idle = ["candidate", "previous"].includes(recipe.state);
  return h(
    "section.card",
    { "aria-label": recipe.name },
    h("h2", own(recipe.name), " ", badge(recipe.state)),
    facts({
      Id: h("code", recipe.id),
      Method: recipe.method,
      Added: when(recipe.added_at),
      "Tuned from": recipe.tuned_from,
      "Trained on": recipe.trained_on > 0 && `${count(recipe.trained_on)} subjects`,
      "Still searches": recipe.left_behind > 0 && `${count(recipe.left_behind)} samples`,
      "To be replaced": recipe.forget_at && `From ${when(recipe.forget_at)}, after an erasure`,
    }),
    recipe.comparison && gateReport(recipe.comparison),
    session.may("admin") &&
      h(
        "div.actions",
        idle && [button("Compare", start("compare")), button("Promote if better", start("promote"))],
        button("Export", () => download([...path, "archive"], {}, `${recipe.id}.zip`)),
        idle && [
          confirmed("Promote anyway", "The gate is not asked, so the gallery may recognise people worse. You can roll back.", start("promote", { force: true })),
          confirmed("Retire", "The recipe and its templates are deleted.", () => call("DELETE", path).then(redraw)),
        ],
      ),
  );
}
