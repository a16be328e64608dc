// Tables, which become cards on a phone.

import { get } from "./api.js";
import { h, note } from "./dom.js";
import { button } from "./forms.js";

const PAGE = 25;

// `columns` has a function from an item to its cell under each heading.
const row = (columns, item) =>
  h("tr", Object.entries(columns).map(([heading, cell]) => h("td", { "data-label": heading }, h("div", cell(item)))));

export function table(columns, items) {
  const headings = Object.keys(columns).map((heading) => h("th", { scope: "col" }, heading));
  return h(headings.length > 3 ? "table.rows" : "table", h("thead", h("tr", headings)), h("tbody", items.map((item) => row(columns, item))));
}

export async function paged(path, query, columns, empty) {
  let page = await get(path, { ...query, limit: PAGE });
  if (!page.items.length) return note(empty);
  const shown = table(columns, page.items);
  const more = button("Show more", async () => {
    page = await get(path, { ...query, limit: PAGE, after: page.next });
    shown.tBodies[0].append(...page.items.map((item) => row(columns, item)));
    more.hidden = !page.next;
  });
  more.hidden = !page.next;
  return [shown, h("div.actions", more)];
}
