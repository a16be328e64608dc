// Elements, and values in words. A string is only ever added as text.

export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, content);
}

export function fill(element, ...content) {
  element.replaceChildren(...content.flat(Infinity).filter((each) => each || each === 0));
  return element;
}

export const route = (page, query) => `#${page}${query ? `?${new URLSearchParams(query)}` : ""}`;
export const link = (text, page, query) => h("a", { href: route(page, query) }, text);
export const own = (text) => text && h("bdi", text);
export const note = (...content) => h("p.note", content);
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const count = (number) => number.toLocaleString("en");
export const percent = (share) => `${(100 * share).toFixed(2)}%`;
export const rate = (share) => `1 in ${count(Number((1 / share).toPrecision(2)))}`;
export const when = (time) => time && new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

const TONES = { good: ["active", "done", "better", "merged"], bad: ["cancelled", "worse", "unsafe", "revoked"] };

export function badge(word) {
  return h(`span.badge.${Object.keys(TONES).find((tone) => TONES[tone].includes(word)) ?? "plain"}`, word);
}

export function facts(pairs) {
  const given = Object.entries(pairs).filter(([, value]) => value || value === 0);
  return h("dl", given.map(([name, value]) => [h("dt", name), h("dd", value)]));
}

export const problem = (error) => h("p.problem", { role: "alert" }, sentence(error.message));
export const redraw = () => dispatchEvent(new Event("hashchange"));

// Calls `work` each second while the element is on the page, until it gives false.
export function poll(element, work) {
  setTimeout(async () => {
    if (element.isConnected && (await work().catch((error) => error.code !== "unauthenticated" && !/not_found/.test(error.code)))) {
      poll(element, work);
    }
  }, 1000);
}
