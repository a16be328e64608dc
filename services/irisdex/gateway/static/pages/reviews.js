import { article, call, get, inGallery } from "../api.js";
import { badge, h, link, note, own, problem, redraw, sentence, when } from "../dom.js";
import { button } from "../forms.js";
import { paged } from "../lists.js";

const STATES = { open: "Waiting", merged: "Merged", apart: "Kept apart" };
const CAUSES = {
  review: "a search gave review",
  identical: "the same file",
  copy: "the same picture",
  recapture: "the same eye",
  mirrored: "mirrored",
  swapped: "sides swapped",
};
const names = (review) => review.subjects.map((id, place) => [place > 0 && " and ", own(id)]);
const causes = (review) => sentence(review.causes.map((each) => CAUSES[each]).join("; "));

export async function reviews({ state = "open", id }) {
  if (id) return one(await get(inGallery("reviews", id)));
  const tabs = Object.entries(STATES).map(([each, text]) => (each === state ? h("b", text) : link(text, "reviews", { state: each })));
  const columns = {
    Subjects: (review) => link(names(review), "reviews", { id: review.id }),
    Why: causes,
    Seen: (review) => review.sightings,
    Last: (review) => when(review.seen_at),
    ...(state === "merged" && { Kept: (review) => own(review.kept) }),
  };
  return [
    note("Subjects who may be one person. They come from searches that match more than one, and from deduplication jobs."),
    h("div.actions", tabs),
    await paged(inGallery("reviews"), { state }, columns, "There are none."),
  ];
}

async function one(review) {
  const decide = (verb, json) => () => call("POST", inGallery("reviews", review.id, verb), { json }).then(redraw);
  const merges = review.subjects.length > 1 ? review.subjects.map((keep) => button(["Merge as ", own(keep)], decide("merge", { keep }))) : [];
  const outcome = {
    open: "A merge recognises the eyes of both under one id. Either choice can be undone.",
    merged: ["Both are recognised as ", h("b", own(review.kept)), "."],
    apart: "They stay as they are. A search that matches both still gives review.",
  };
  const choices = review.state === "open" ? [merges, button(merges.length ? "Keep apart" : "Dismiss", decide("separate"))] : button("Undo", decide("undo"));
  return [
    h(
      "section.card",
      h("h2", names(review), " ", badge(review.state)),
      h("p", `${causes(review)}. `, outcome[review.state]),
      h("div.actions", choices, link("Back to the queue", "reviews")),
    ),
    await article("GET", inGallery("reviews", review.id, "explanation")).catch(problem),
  ];
}
