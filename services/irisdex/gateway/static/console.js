// Signing in, the header, and which page the address names.

import { get, session } from "./api.js";
import { fill, h, note, problem, redraw, route } from "./dom.js";
import { button, form, input } from "./forms.js";
import { audit } from "./pages/audit.js";
import { galleries } from "./pages/galleries.js";
import { jobs } from "./pages/jobs.js";
import { keys } from "./pages/keys.js";
import { recipes } from "./pages/recipes.js";
import { compare, enrol, identify, verify } from "./pages/recognition.js";
import { reviews } from "./pages/reviews.js";
import { subjects } from "./pages/subjects.js";

// Each gives its content, and is shown to keys with that scope.
const PAGES = {
  identify: ["Identify", "identify", identify],
  verify: ["Verify", "verify", verify],
  enrol: ["Enrol", "enroll", enrol],
  compare: ["Compare", "compare", compare],
  subjects: ["Subjects", "list", subjects],
  reviews: ["Review", "review", reviews],
  jobs: ["Jobs", "jobs", jobs],
  recipes: ["Recipes", "list", recipes],
  galleries: ["Galleries", "list", galleries],
  keys: ["Keys", "admin", keys],
  audit: ["Audit", "admin", audit],
};
const [header, main] = [document.querySelector("header"), document.querySelector("main")];
let latest = 0;

async function draw() {
  const turn = ++latest;
  document.querySelector("dialog")?.close();
  main.ariaBusy = "true";
  const [title, top, content] = await page().catch((error) => {
    if (error.code === "unauthenticated") session.remember("key", null);
    return ["Sign in to irisdex", null, [signIn(), problem(error)]];
  });
  if (turn !== latest) return;
  document.title = top ? `${title} · irisdex` : title;
  const heading = h("h1", { tabindex: "-1" }, title);
  fill(header, top);
  fill(main, heading, content).ariaBusy = "false";
  (main.querySelector("[autofocus]") ?? heading).focus({ preventScroll: true });
  scrollTo(0, 0);
}

async function page() {
  if (!session.key) return ["Sign in to irisdex", null, signIn()];
  session.me ??= await get(["me"]);
  const names = await galleryNames();
  if (!session.gallery || (names && !names.includes(session.gallery))) session.remember("gallery", names?.[0] ?? "default");
  const open = Object.keys(PAGES).filter((name) => session.may(PAGES[name][1]));
  const [asked, query] = location.hash.slice(1).split("?");
  const name = open.includes(asked) ? asked : open[0];
  const links = open.map((each) => h("a", { href: route(each), "aria-current": each === name && "page" }, PAGES[each][0]));
  const top = [bar(names), h("nav", { "aria-label": "Pages" }, links)];
  if (!name) return ["No pages", top, note("This key has no scope that opens a page by itself.")];
  const [title, , content] = PAGES[name];
  return [title, top, await content(Object.fromEntries(new URLSearchParams(query))).catch(problem)];
}

// Nothing, where the name has to be typed.
async function galleryNames() {
  if (!session.may("list")) return session.me.galleries.includes("*") ? null : session.me.galleries;
  const { items, next } = await get(["galleries"], { limit: 1000 });
  return next || !items.length ? null : items.map(({ name }) => name);
}

function bar(names) {
  const onchange = (event) => {
    session.remember("gallery", event.target.value.trim());
    history.replaceState(null, "", location.hash.split("?")[0] || "#");
    draw().then(() => header.querySelector("[name=gallery]")?.focus());
  };
  const shared = { name: "gallery", "aria-label": "Gallery", onchange };
  const chooser = names
    ? h("select", shared, names.map((name) => h("option", { selected: name === session.gallery }, name)))
    : h("input", { ...shared, value: session.gallery });
  const leave = button("Sign out", () => enter(null));
  const brand = h("b", h("img", { src: "icon.svg", alt: "", width: 24 }), h("span", "irisdex"));
  return h("div.bar", brand, h("form", { onsubmit: (event) => event.preventDefault() }, chooser), leave);
}

function signIn() {
  const hint = "It stays in this tab, until you sign out or close it.";
  const field = input("API key", "key", { type: "password", required: true, autofocus: true, pattern: "\\s*[!-~]+\\s*", hint });
  const first = note("The first admin key is the one that irisdex serve printed when it first ran, or the one that it was given.");
  return [h("div.card", form(field, "Sign in", (values) => enter(values.get("key").trim()))), first];
}

function enter(key) {
  session.remember("key", key);
  session.me = null;
  redraw();
}

addEventListener("hashchange", draw);
draw();
