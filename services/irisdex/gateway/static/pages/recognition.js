import { article, call, inGallery, session } from "../api.js";
import { capture } from "../camera.js";
import { fill, h, link, note, own, rate, sentence } from "../dom.js";
import { button, choice, form, input, tick, valuesOf } from "../forms.js";
import { table } from "../lists.js";

const EYES = { unknown: "Unknown, or both", left: "Left", right: "Right" };
const HEADLINES = { match: "Match", no_match: "No match", review: "Review", retake: "Retake", enrolled: "Enrolled" };

export const identify = async () => shownAnEye("Identify", [], () => inGallery("identify"));

export async function verify({ id }) {
  return shownAnEye("Verify", input("Subject", "id", { required: true, value: id }), (values) => {
    const subject = values.get("id");
    values.delete("id");
    return inGallery("subjects", subject, "verify");
  });
}

export async function enrol({ id }) {
  const fields = [
    input("Subject", "id", { required: true, value: id, hint: "Your own id for the person. One that exists gets more samples." }),
    termsFields(),
    session.may("allow_duplicate") && tick("Accept an eye that another id has", "allow_duplicate"),
  ];
  return shownAnEye("Enrol", fields, () => inGallery("subjects"));
}

export const termsFields = () => [
  input("Consent", "consent", { hint: "Your record of it, such as the number of a form." }),
  input("Expires", "expires", { type: "date", hint: "From the start of that day in UTC." }),
];

export async function compare() {
  const fields = ["First image", "Second image"].map((label) => input(label, "image", { type: "file", required: true }));
  const result = h("div.result", { tabindex: "-1" });
  const submit = async (values) => {
    fill(result);
    const request = { form: values };
    const shown = session.may("scores") ? await article("POST", ["compare", "explanation"], request) : verdict(await call("POST", ["compare"], request));
    fill(result, shown).focus();
  };
  return [h("div.card", form(fields, "Compare", submit), note("It uses the recipe of the default gallery, and keeps neither image.")), result];
}

// `pathOf` may take the values that belong in the path.
function shownAnEye(verb, fields, pathOf) {
  const result = h("div.result", { tabindex: "-1" });

  // Nothing of this person may be sent with the next.
  function show(answer) {
    if (answer.decision === "enrolled") {
      element.elements.id.defaultValue = "";
      element.reset();
    }
    element.elements.image.value = "";
    fill(result, verdict(answer)).focus();
  }

  async function fromFiles(values) {
    fill(result);
    const [files, eye] = [values.getAll("image"), values.get("eye")];
    if (!files.length) throw new Error("choose a file, or use the camera");
    ["image", "eye"].forEach((name) => values.delete(name));
    files.forEach((file) => values.append(eye === "unknown" ? "image" : eye, file));
    const path = pathOf(values);
    show(await call("POST", path, { form: values }));
  }

  async function fromCamera() {
    fill(result);
    if (!element.reportValidity()) return;
    const values = valuesOf(element);
    values.delete("image");
    const path = pathOf(values);
    const answer = await capture(path, Object.fromEntries(values));
    if (answer) show(answer);
  }

  const files = input("Files", "image", { type: "file", multiple: true, hint: "Pictures, videos or records of one person." });
  const [first, ...rest] = [fields].flat(2);
  const element = form([first, files, choice("Eye", "eye", EYES), rest], verb, fromFiles, button("Use the camera", fromCamera));
  return [h("div.card", element), result];
}

function verdict(result) {
  const { decision, subject, score, threshold, candidates = [] } = result;
  const named = (id) => (session.may("list") ? link(own(id), "subjects", { id }) : own(id));
  const columns = { Candidate: (each) => named(each.subject), Score: (each) => each.score.toFixed(1) };
  return h(
    `section.verdict.${decision}`,
    h("h2", HEADLINES[decision], subject && decision !== "retake" && [": ", named(subject)]),
    decision === "enrolled" && h("p", `Samples added: ${result.added}.`),
    decision === "review" && h("p", "It is not clear who this is. ", session.may("review") && link("See the review queue.", "reviews")),
    result.advice.map((advice) => h("p", `${sentence(advice)}.`)),
    result.mirrored && h("p", "It matched in a mirror."),
    result.swapped && h("p", "That eye is enrolled as the other side."),
    typeof score === "number" && h("p", `The score is ${score.toFixed(1)}, against a threshold of ${threshold.toFixed(1)}.`),
    result.rate && decision !== "retake" && note(`At most ${rate(result.rate.value)} strangers would pass (${result.rate.basis}). Liveness: ${result.liveness.replace("_", " ")}.`),
    candidates.length > 1 && table(columns, candidates),
  );
}
