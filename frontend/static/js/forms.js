// Converts forms to API request bodies, and shows the API's validation errors on them.

import { element } from "./dom.js";

const isSubmittable = (field) => field.name && field.name !== "csrfmiddlewaretoken" && !field.matches(":disabled, button, fieldset");

/**
 * Returns a form's fields as a request body.
 * A checkbox is a boolean or, if it has a `value`, an item of a list. `data-list` is split at commas,
 * and `data-json` is parsed. An empty field is left out unless it has `data-blank`. `a.b` names a nested key.
 */
export const formBody = (form, fixedFields = {}) => buildBody(form, readFields(form), fixedFields);

/**
 * Returns a request body of only the fields that differ from their defaults, so that an out-of-date page overwrites
 * nothing else. A list with `data-delta` is sent as `add_NAME` and `remove_NAME`, for the same reason.
 */
export function formChanges(form, fixedFields = {}) {
  const untouched = form.cloneNode(true);
  untouched.reset();
  const defaults = readFields(untouched);
  const without = (items, others) => items.filter((item) => !others.includes(item));
  const changes = new Map();
  for (const [name, value] of readFields(form)) {
    const before = defaults.get(name);
    if (JSON.stringify(value) === JSON.stringify(before)) continue;
    if (!form.querySelector(`[name="${name}"][data-delta]`)) changes.set(name, value);
    else changes.set(`add_${name}`, without(value, before)).set(`remove_${name}`, without(before, value));
  }
  return buildBody(form, changes, fixedFields);
}

/** Makes the form's current values its defaults, so that the next change is compared with them. */
export function markSaved(form) {
  for (const option of form.querySelectorAll("option")) option.defaultSelected = option.selected;
  for (const field of form.querySelectorAll("input, textarea")) {
    if (["checkbox", "radio"].includes(field.type)) field.defaultChecked = field.checked;
    else field.defaultValue = field.value;
  }
}

function readFields(form) {
  const values = [...form.elements].filter(isSubmittable).map((field) => [field.name, readField(field, form)]);
  return new Map(values.filter(([, value]) => value !== undefined));
}

function buildBody(form, values, fixedFields) {
  const body = { ...fixedFields };
  for (const [fullName, value] of values) {
    const path = fullName.split(".");
    const key = path.pop();
    path.reduce((parent, name) => (parent[name] ??= {}), body)[key] = value;
  }
  return form.enctype === "multipart/form-data" ? asFormData(body) : body;
}

function readField(field, form) {
  const { type, value, dataset } = field;
  if (type === "checkbox" && !field.hasAttribute("value")) return field.checked;
  if (type === "checkbox") return new FormData(form).getAll(field.name);
  if (type === "radio" && !field.checked) return undefined;
  if (type === "file") return [...field.files];
  if ("list" in dataset) return value.split(",").map((item) => item.trim()).filter(Boolean);
  if (value === "") return "blank" in dataset ? "" : undefined;
  if ("json" in dataset) return JSON.parse(value);
  return type === "number" ? field.valueAsNumber : value;
}

function asFormData(body) {
  const data = new FormData();
  for (const [name, values] of Object.entries(body)) {
    for (const value of [values].flat()) {
      data.append(name, typeof value === "object" && !(value instanceof Blob) ? JSON.stringify(value) : value);
    }
  }
  return data;
}

export function clearErrors(form) {
  for (const node of form.querySelectorAll("[data-error]")) node.remove();
  for (const field of form.querySelectorAll("[aria-invalid]")) field.ariaInvalid = null;
}

/** Shows each field's error under it. If an error has no visible field, shows the whole message above the buttons. */
export function showErrors(form, { message, fields = {} }) {
  clearErrors(form);
  const placed = Object.entries(fields).filter(([name, errors]) => {
    const field = [...form.elements].find((candidate) => [name, name.replace(/^(add|remove)_/, "")].includes(candidate.name));
    const box = field?.closest(".field");
    if (!box?.checkVisibility()) return false;
    field.ariaInvalid = "true";
    box.append(element("small", { class: "error-text", role: "alert", "data-error": true }, joinMessages(errors)));
    return true;
  });
  form.querySelector("[aria-invalid]")?.focus();
  if (placed.length && placed.length === Object.keys(fields).length) return;
  const note = element("p", { class: "note error", role: "alert", "data-error": true }, message);
  const buttons = form.querySelector(":scope > .actions");
  if (buttons) buttons.before(note);
  else form.append(note);
}

const joinMessages = (errors) => (typeof errors === "string" ? errors : Object.values(errors).map(joinMessages).join(" "));
