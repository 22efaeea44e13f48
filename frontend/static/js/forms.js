// Reads a form as the API takes it, and shows what the API found wrong with it.

import { element } from "./dom.js";

const given = (field) => field.name && field.name !== "csrfmiddlewaretoken" && !field.matches(":disabled, button, fieldset");

/**
 * A checkbox is true or false or, if it has a `value`, one of a list. `data-list` is split at commas,
 * and `data-json` is parsed. An empty field is left out unless it has `data-blank`. `a.b` names a nested key.
 */
export const bodyOf = (form, fixed = {}) => buildBody(form, valuesOf(form), fixed);

/**
 * Like `bodyOf`, but with only the fields that differ from their defaults, so that an out-of-date page overwrites
 * nothing else. A list with `data-delta` is sent as `add_NAME` and `remove_NAME`, for the same reason.
 */
export function changesOf(form, fixed = {}) {
  const untouched = form.cloneNode(true);
  untouched.reset();
  const defaults = valuesOf(untouched);
  const without = (items, others) => items.filter((item) => !others.includes(item));
  const changes = new Map();
  for (const [name, value] of valuesOf(form)) {
    const before = defaults.get(name);
    if (JSON.stringify(value) === JSON.stringify(before)) continue;
    if (!form.querySelector(`[name="${name}"][data-delta]`)) changes.set(name, value);
    else changes.set(`add_${name}`, without(value, before)).set(`remove_${name}`, without(before, value));
  }
  return buildBody(form, changes, fixed);
}

/** Makes the values that were just saved the form's defaults, from which the next change is measured. */
export function markSaved(form) {
  for (const option of form.querySelectorAll("option")) option.defaultSelected = option.selected;
  for (const field of form.querySelectorAll("input, textarea")) {
    if (["checkbox", "radio"].includes(field.type)) field.defaultChecked = field.checked;
    else field.defaultValue = field.value;
  }
}

function valuesOf(form) {
  const values = [...form.elements].filter(given).map((field) => [field.name, valueOf(field, form)]);
  return new Map(values.filter(([, value]) => value !== undefined));
}

function buildBody(form, values, fixed) {
  const body = { ...fixed };
  for (const [fullName, value] of values) {
    const path = fullName.split(".");
    const key = path.pop();
    path.reduce((parent, name) => (parent[name] ??= {}), body)[key] = value;
  }
  return form.enctype === "multipart/form-data" ? asFormData(body) : body;
}

function valueOf(field, form) {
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

export function clearFaults(form) {
  for (const shown of form.querySelectorAll("[data-fault]")) shown.remove();
  for (const field of form.querySelectorAll("[aria-invalid]")) field.ariaInvalid = null;
}

/** Each field's fault goes under it. If one has no field to go under, the whole message goes above the buttons. */
export function showFault(form, { message, fields = {} }) {
  clearFaults(form);
  const placed = Object.entries(fields).filter(([name, faults]) => {
    const field = [...form.elements].find((candidate) => [name, name.replace(/^(add|remove)_/, "")].includes(candidate.name));
    const box = field?.closest(".field");
    if (!box?.checkVisibility()) return false;
    field.ariaInvalid = "true";
    box.append(element("small", { class: "fault", role: "alert", "data-fault": true }, sentences(faults)));
    return true;
  });
  form.querySelector("[aria-invalid]")?.focus();
  if (placed.length && placed.length === Object.keys(fields).length) return;
  const note = element("p", { class: "note error", role: "alert", "data-fault": true }, message);
  const buttons = form.querySelector(":scope > .actions");
  if (buttons) buttons.before(note);
  else form.append(note);
}

const sentences = (faults) => (typeof faults === "string" ? faults : Object.values(faults).map(sentences).join(" "));
