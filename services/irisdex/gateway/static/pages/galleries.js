import { call, get, session } from "../api.js";
import { count, facts, h, link, rate, redraw, route } from "../dom.js";
import { choice, confirmed, folded, form, input, tick } from "../forms.js";
import { paged } from "../lists.js";

export const SHIPPED = { default: "default", "yolo-lbp": "yolo-lbp", keye: "keye" };
const NUMBERS = {
  fmr: ["False match rate", "The share of strangers who pass a verification."],
  fpir: ["False positive identification rate", "The share of strangers whom a search takes for somebody."],
  max_failures: ["Failed verifications", "After so many in a row, a subject is locked for a while."],
  keep_probes_hours: ["Hours to keep a probe", "Of a search that gave review. With 0, none is kept."],
  retrain_after: ["Retrain after", "New samples. With 0, never."],
  forget_after_minutes: ["Minutes that erasures gather", "Before a retraining without those subjects."],
};
const SWITCHES = { require_consent: "Require consent", require_expiry: "Require an expiry date", require_liveness: "Require a liveness challenge" };

export async function galleries({ name }) {
  if (name) return one(await get(["galleries", name]));
  const columns = {
    Gallery: (each) => link(each.name, "galleries", { name: each.name }),
    Subjects: (each) => count(each.subjects),
    Samples: (each) => count(each.samples),
    Recipe: (each) => h("code", each.recipe),
  };
  const create = async (values) => {
    session.remember("gallery", (await call("POST", ["galleries"], { json: Object.fromEntries(values) })).name);
    redraw();
  };
  const hint = "Letters, digits, dots, dashes and underscores.";
  const fields = [input("Name", "name", { required: true, pattern: "[A-Za-z0-9][A-Za-z0-9._\\-]{0,63}", hint }), choice("Recipe", "recipe", SHIPPED)];
  return [session.may("admin") && folded("New gallery", form(fields, "Create", create)), await paged(["galleries"], {}, columns, "This key reaches none.")];
}

function one(gallery) {
  const [path, { policy }] = [["galleries", gallery.name], gallery];
  const fields = [
    Object.entries(NUMBERS).map(([name, [label, hint]]) => input(label, name, { type: "number", step: "any", required: true, value: policy[name], hint })),
    Object.entries(SWITCHES).map(([name, label]) => tick(label, name, { checked: policy[name] })),
  ];
  const save = (values) => {
    const numbers = Object.keys(NUMBERS).map((name) => [name, Number(values.get(name))]);
    const switches = Object.keys(SWITCHES).map((name) => [name, values.has(name)]);
    return call("PATCH", path, { json: Object.fromEntries([...numbers, ...switches]) }).then(redraw);
  };
  const remove = () => call("DELETE", path, { query: { force: gallery.subjects > 0 } }).then(() => (location.hash = route("galleries")));
  const required = Object.keys(SWITCHES).filter((name) => policy[name]).map((name) => name.replace("require_", ""));
  return [
    h(
      "section.card",
      h("h2", gallery.name),
      facts({
        Size: `${count(gallery.subjects)} subjects, ${count(gallery.samples)} samples`,
        Recipe: h("code", gallery.recipe),
        Thresholds: gallery.calibrated_on === "camera" ? "Calibrated on its camera" : "The recipe's",
        Verification: `${rate(policy.fmr)} strangers pass`,
        Identification: `${rate(policy.fpir)} strangers are taken for somebody`,
        Requires: required.join(", "),
        Probes: policy.keep_probes_hours ? `Kept for ${policy.keep_probes_hours} hours after a review` : "Never kept",
      }),
    ),
    session.may("admin") && [
      folded("Change the policy", form(fields, "Save", save)),
      gallery.name !== "default" &&
        h("div.actions", confirmed("Delete the gallery", `Its ${count(gallery.subjects)} subjects are erased. It cannot be undone.`, remove)),
    ],
  ];
}
