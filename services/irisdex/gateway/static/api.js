// The REST API, under the key that this tab holds.

const ROOT = new URL("../v1/", import.meta.url);

export const session = {
  key: sessionStorage.getItem("key"),
  gallery: sessionStorage.getItem("gallery"),
  me: null,
  remember(name, value) {
    this[name] = value;
    if (value) sessionStorage.setItem(name, value);
    else sessionStorage.removeItem(name);
  },
  may(scope) {
    return this.me.scopes.some((own) => own === scope || own === "admin");
  },
};

export class Problem extends Error {
  constructor({ code, detail }) {
    super(detail);
    this.code = code;
  }
}

// A browser takes the ids "." and ".." for steps in a path, however they are escaped. The server drops the space.
const escaped = (part) => encodeURIComponent(/^\.\.?$/.test(part) ? `${part} ` : part);

export const inGallery = (...path) => ["galleries", session.gallery, ...path];

function address(path, query = {}) {
  const url = new URL(path.map(escaped).join("/"), ROOT);
  url.search = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  return url;
}

async function send(method, path, { query, json, form } = {}) {
  const headers = { Authorization: `Bearer ${session.key}`, ...(json && { "Content-Type": "application/json" }) };
  const response = await fetch(address(path, query), { method, headers, body: json ? JSON.stringify(json) : form }).catch(
    () => Promise.reject(new Problem({ detail: "the server gave no answer, or a file could not be read; try again" })),
  );
  if (response.ok) return response;
  throw new Problem(await response.json().catch(() => ({ detail: `the server answered ${response.status}` })));
}

export async function call(method, path, options) {
  const response = await send(method, path, options);
  return response.status === 204 ? null : response.json();
}

export const get = (path, query) => call("GET", path, { query });

export function openSocket(path, query) {
  return new WebSocket(address(path, query).href.replace(/^http/, "ws"), ["bearer", session.key]);
}

// The content of a page that the server has rendered and escaped.
export async function article(method, path, options) {
  const page = await (await send(method, path, options)).text();
  return new DOMParser().parseFromString(page.slice(page.indexOf("<article>")), "text/html").querySelector("article");
}

export async function download(path, query, name) {
  const href = URL.createObjectURL(await (await send("GET", path, { query })).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
