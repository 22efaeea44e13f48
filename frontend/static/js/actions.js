// Buttons and forms that call the API, as their data- attributes say.
//
//   data-url      where to send; data-method is POST unless given
//   data-body     JSON; a form's fields are added to it (with PATCH, only those that the user changed)
//   data-confirm  a question to ask first, with data-detail below it
//   data-toast    what to say once it is done
//   data-then     "refresh" (the live parts), "stay", or an address, in which {id} or {job.id} comes from the answer;
//                 without it the page is loaded again
//
// Once it is done the element sends a "done" event, whose `detail` is the answer.

import { send } from "./api.js";
import { ask, toast, toastOnNextPage } from "./dialogs.js";
import { element } from "./dom.js";
import { bodyOf, changesOf, clearFaults, markSaved, showFault } from "./forms.js";
import { refresh } from "./live.js";

export async function act(source, button = source) {
  const { url, method = "POST", body, confirm: question, detail } = source.dataset;
  const form = source instanceof HTMLFormElement ? source : null;
  if (button.ariaBusy) return;
  const action = button.textContent.trim() || button.ariaLabel;
  if (question && !(await ask(question, { detail, action, danger: button.matches(".danger") }))) return;
  const bar = form?.enctype === "multipart/form-data" ? form.appendChild(element("progress", { "aria-label": "Upload" })) : null;
  button.ariaBusy = "true"; // disabling it would lose the focus
  try {
    if (form) clearFaults(form);
    const fixed = body && JSON.parse(body);
    const onProgress = bar && ((share) => (bar.value = share));
    const readForm = method === "PATCH" ? changesOf : bodyOf;
    const answer = await send(method, url, form ? readForm(form, fixed) : fixed, { onProgress });
    if (form && method === "PATCH") markSaved(form);
    await finish(source, answer);
  } catch (fault) {
    if (form) showFault(form, fault);
    else toast(fault.message, { error: true });
  } finally {
    button.ariaBusy = null;
    bar?.remove();
  }
}

async function finish(source, answer) {
  const { then, toast: message } = source.dataset;
  if (["refresh", "stay"].includes(then)) {
    source.closest("dialog")?.close();
    source.dispatchEvent(new CustomEvent("done", { detail: answer, bubbles: true }));
    if (then === "refresh") await refresh();
    if (message) toast(message);
    return;
  }
  if (message) toastOnNextPage(message);
  const lookUp = (_, path) => encodeURIComponent(path.split(".").reduce((value, key) => value[key], answer));
  if (then) location.assign(then.replace(/\{([\w.]+)\}/g, lookUp));
  else location.reload();
}
