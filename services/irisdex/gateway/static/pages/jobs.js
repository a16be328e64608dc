import { call, download, get, inGallery, session } from "../api.js";
import { badge, count, facts, fill, h, link, note, poll, redraw, route, sentence, when } from "../dom.js";
import { button, choice, confirmed, folded, form, input, tick } from "../forms.js";
import { paged } from "../lists.js";
import { gateReport } from "./gate.js";
import { termsFields } from "./recognition.js";

const KINDS = { identify: "Identify", enroll: "Enrol", dedupe: "Find duplicates", retrain: "Retrain", compare: "Compare recipes", promote: "Change recipe" };

export const openJob = (job) => (location.hash = route("jobs", { id: job.id }));
export const startJob = (values) => call("POST", inGallery("jobs"), { form: values }).then(openJob);

export function ofKind(kind) {
  const values = new FormData();
  values.set("kind", kind);
  return values;
}

export async function jobs({ id }) {
  if (id) return live(await get(["jobs", id]), one);
  const columns = {
    Job: (job) => link(KINDS[job.kind], "jobs", { id: job.id }),
    Started: (job) => when(job.created_at),
    Progress: (job) => live(job, progress),
  };
  const hint = "A ZIP or TAR file, with a manifest or a folder for each subject.";
  const archive = [
    choice("Task", "kind", { identify: KINDS.identify, enroll: KINDS.enroll }),
    input("Archive", "archive", { type: "file", required: true, hint }),
  ];
  const enrolling = h("fieldset.fields", { hidden: true, disabled: true }, termsFields(), tick("Accept an eye that another id has", "allow_duplicate"));
  archive[0].onchange = (event) => (enrolling.hidden = enrolling.disabled = event.target.value !== "enroll");
  return [
    folded("Work on an archive", form([archive, enrolling], "Start", startJob)),
    session.may("list") && h("div.actions", button("Find duplicates in the gallery", () => startJob(ofKind("dedupe")))),
    await paged(inGallery("jobs"), { newest_first: true }, columns, "There are no jobs."),
  ];
}

// What `show` makes of the job, until it ends. Only the progress is drawn again before that, so that the focus stays.
function live(job, show) {
  const element = h("div", show(job));
  if (!job.finished_at) {
    poll(element, async () => {
      const now = await get(["jobs", job.id]);
      if (now.finished_at) fill(element, show(now));
      else element.querySelector(".progress").replaceWith(progress(now));
      return !now.finished_at;
    });
  }
  return element;
}

function progress({ state, done, total, rejected, rollout, finished_at }) {
  const held = rollout?.waiting_for ? `, held up by ${rollout.waiting_for}` : "";
  const moved = rollout?.promoted ? "the recipe has changed" : "the recipe is unchanged";
  const words = rollout ? (finished_at ? moved : `at the step ${rollout.step}${held}`) : `${count(done)} of ${count(total)}`;
  const bar = !finished_at && h("progress", { max: total || null, value: total ? done : null, "aria-label": "Progress" });
  return h("div.progress", badge(state), ` ${words}`, rejected > 0 && `, ${count(rejected)} rejected`, bar);
}

function one(job) {
  const [path, { rollout }] = [["jobs", job.id], job];
  const results = (format) => button(`Download ${format.toUpperCase()}`, () => download([...path, "results"], { format }, `${job.id}.${format}`));
  const remove = () => call("DELETE", path).then(() => (location.hash = route("jobs")));
  return h(
    "section.card",
    h("h2", KINDS[job.kind]),
    progress(job),
    facts({ Id: h("code", job.id), Gallery: job.gallery, Started: when(job.created_at), Ended: when(job.finished_at), Recipe: rollout?.recipe }),
    rollout?.reason && rollout.reason !== rollout.comparison?.reason && h("p", `${sentence(rollout.reason)}.`),
    rollout?.left_behind > 0 && note(`${count(rollout.left_behind)} samples are still searched under an earlier recipe.`),
    rollout?.comparison && gateReport(rollout.comparison),
    h(
      "div.actions",
      rollout ? link("Recipes", "recipes") : ["csv", "jsonl"].map(results),
      job.kind === "dedupe" && session.may("review") && link("Review the pairs", "reviews"),
      job.finished_at
        ? confirmed("Delete", "Its results go with it.", remove)
        : confirmed("Cancel the job", "What it has done so far stays.", () => call("POST", [...path, "cancel"]).then(redraw)),
    ),
  );
}
