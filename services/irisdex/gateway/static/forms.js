// Forms, buttons and dialogs. Each shows its own error, and does one thing at a time.

import { h, problem } from "./dom.js";

let fields = 0;

function labelled(label, control, hint) {
  const id = (control.id = `field-${++fields}`);
  if (hint) control.setAttribute("aria-describedby", `${id}-hint`);
  const words = [h("label", { for: id }, label), hint && h("span.note", { id: `${id}-hint` }, hint)];
  return control.type === "checkbox" ? h("div.tick", control, h("div", words)) : h("div.field", words[0], control, words[1]);
}

export function input(label, name, { hint, ...attributes } = {}) {
  return labelled(label, h("input", { name, autocomplete: "off", autocapitalize: "off", ...attributes }), hint);
}

export const tick = (label, name, more) => input(label, name, { type: "checkbox", value: "true", ...more });

export function choice(label, name, options, hint) {
  return labelled(label, h("select", { name }, Object.entries(options).map(([value, text]) => h("option", { value }, text))), hint);
}

// What has been filled in.
export function valuesOf(form) {
  const values = new FormData();
  for (const [name, value] of new FormData(form)) if (value instanceof File ? value.name : value) values.append(name, value);
  return values;
}

async function attempt(element, work) {
  if (element.ariaBusy === "true") return;
  element.ariaBusy = "true";
  document.querySelector(".problem")?.remove();
  try {
    await work();
  } catch (error) {
    const shown = problem(error);
    element.after(shown);
    shown.scrollIntoView({ block: "nearest" });
  } finally {
    element.ariaBusy = "false";
  }
}

export function form(content, verb, submit, ...more) {
  const onsubmit = (event) => {
    event.preventDefault();
    attempt(element, () => submit(valuesOf(element)));
  };
  const element = h("form", { onsubmit }, h("div.fields", content), h("div.actions", h("button.main", verb), more));
  return element;
}

export function button(text, work, kind) {
  const element = h("button", { type: "button", class: kind, onclick: () => attempt(element, work) }, text);
  return element;
}

export const folded = (title, ...content) => h("details.card", h("summary", title), content);

// It is open until it closes itself, Escape is pressed, or the page changes.
export function dialog(title, ...content) {
  const element = h("dialog", { "aria-label": title, onclose: () => element.remove() }, h("h2", title), content);
  document.body.append(element);
  element.showModal();
  return element;
}

// For what cannot be undone.
export function confirmed(text, warning, work) {
  return button(text, () => {
    const agree = async () => {
      await work();
      asking.close();
    };
    const buttons = h("div.actions", button("Back", () => asking.close()), button(text, agree, "danger"));
    const asking = dialog(`${text}?`, h("p", warning), buttons);
  }, "danger");
}
