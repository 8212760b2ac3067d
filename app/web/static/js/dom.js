// Building blocks of the views. Strings only ever become text nodes, so nothing from a file is read as markup.

export const $ = (selector) => document.querySelector(selector);

// One of these in a name would turn the rest of its sentence round.
const REORDERING = /[\u202a-\u202e\u2066-\u2069]/g;
// The service's messages name the API's options. Here they are fields of the page.
const FIELD_NAMES = { timezone: "a time zone under Reading options", columns: "Columns, under Reading options" };

const present = (children) =>
  children
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) => (typeof child === "string" ? child.replace(REORDERING, "?") : child));

/** `h("p.note", {title: "…"}, "text", child)`. The properties are optional; false and null children are left out. */
export function h(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    const { style, ...properties } = children.shift();
    Object.assign(element, properties);
    Object.assign(element.style, style);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
  return element;
}

/** The service's messages put names in backticks. */
export function message(text) {
  const named = (name) => (Object.hasOwn(FIELD_NAMES, name) ? FIELD_NAMES[name] : h("code", name));
  return text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? named(part) : part));
}

export const note = (text, tone = "plain") => h(`p.note.${tone}`, message(text));
export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);
export const field = (label, control) => h("label.field", label, control);
export const options = (pairs, chosen) =>
  pairs.map(([value, label]) => h("option", { value, selected: value === chosen }, label));

export function toast(error) {
  const element = note(error.message, "error");
  element.onclick = () => element.remove();
  fill($("#toasts"), element);
  setTimeout(element.onclick, 10_000);
}

/** A button that is disabled while its action runs, and shows the reason if the action fails. */
export function button(label, action, style = "plain") {
  const element = h(`button.${style}`, { type: "button" }, label);
  element.onclick = async () => {
    element.disabled = true;
    try {
      await action();
    } catch (error) {
      toast(error);
    }
    element.disabled = false;
  };
  return element;
}

export const empty = (title, text, link, href) =>
  h("div.empty", h("h2", title), h("p", text), link && h("a.button.primary", { href }, link));

export const figures = (pairs, size = "normal") =>
  h(
    `dl.figures.${size}`,
    pairs.map(([label, value]) => h("div", h("dt", label), h("dd", value))),
  );

export function table(heads, rows) {
  const row = (tag) => (cells) =>
    h(
      "tr",
      cells.map((cell) => h(tag, cell)),
    );
  return h("div.scroll", h("table", h("thead", row("th")(heads)), h("tbody", rows.map(row("td")))));
}

/** Takes files by click, keyboard or drop. */
export function dropZone(title, hint, onFiles, multiple = false) {
  const input = h("input", { type: "file", multiple, title: "", ariaLabel: title });
  const zone = h("div.drop", h("h3", title), h("p.muted.small", hint), input);
  input.ondragenter = () => zone.classList.add("over");
  input.ondragleave = input.ondrop = () => zone.classList.remove("over");
  input.onchange = () => {
    const files = [...input.files];
    input.value = ""; // so that the same file can be chosen again
    if (files.length) onFiles(files);
  };
  return zone;
}

/** Resolves to whether the user agreed. */
export function ask(title, body, verb, style = "primary") {
  const dialog = h("dialog");
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const actions = h("div.row.end", cancel, h(`button.${style}`, { value: "yes" }, verb));
  document.body.append(fill(dialog, h("form.stack", { method: "dialog" }, h("h2", title), body, actions)));
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
