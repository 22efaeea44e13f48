// Runs the API call that a button or form describes in its data- attributes.
//
//   data-url      the endpoint; data-method defaults to POST
//   data-body     JSON; a form's fields are added to it (with PATCH, only those that the user changed)
//   data-confirm  a question to ask first, with data-detail below it
//   data-toast    the message to show on success
//   data-then     "refresh" (the live parts), "stay", or a URL, in which {id} or {job.id} comes from the response;
//                 by default the page reloads
//
// On success the element dispatches a "done" event, with the response as its `detail`.

import { send } from "./api.js";
import { confirmDialog, toast, toastOnNextPage } from "./dialogs.js";
import { element } from "./dom.js";
import { clearErrors, formBody, formChanges, markSaved, showErrors } from "./forms.js";
import { refresh } from "./live.js";

export async function runAction(source, button = source) {
  const { url, method = "POST", body, confirm: question, detail } = source.dataset;
  const form = source instanceof HTMLFormElement ? source : null;
  if (button.ariaBusy) return;
  const action = button.textContent.trim() || button.ariaLabel;
  if (question && !(await confirmDialog(question, { detail, action, danger: button.matches(".danger") }))) return;
  const bar = form?.enctype === "multipart/form-data" ? form.appendChild(element("progress", { "aria-label": "Upload" })) : null;
  button.ariaBusy = "true"; // disabling it would lose the focus
  try {
    if (form) clearErrors(form);
    const fixedFields = body && JSON.parse(body);
    const onProgress = bar && ((share) => (bar.value = share));
    const readForm = method === "PATCH" ? formChanges : formBody;
    const response = await send(method, url, form ? readForm(form, fixedFields) : fixedFields, { onProgress });
    if (form && method === "PATCH") markSaved(form);
    await handleSuccess(source, response);
  } catch (error) {
    if (form) showErrors(form, error);
    else toast(error.message, { error: true });
  } finally {
    button.ariaBusy = null;
    bar?.remove();
  }
}

async function handleSuccess(source, response) {
  const { then, toast: message } = source.dataset;
  if (["refresh", "stay"].includes(then)) {
    source.closest("dialog")?.close();
    source.dispatchEvent(new CustomEvent("done", { detail: response, bubbles: true }));
    if (then === "refresh") await refresh();
    if (message) toast(message);
    return;
  }
  if (message) toastOnNextPage(message);
  const lookUp = (_, path) => encodeURIComponent(path.split(".").reduce((value, key) => value[key], response));
  if (then) location.assign(then.replace(/\{([\w.]+)\}/g, lookUp));
  else location.reload();
}
