// Confirmation dialogs and toasts.

import { element, icon } from "./dom.js";

const TOAST_MS = 5000;
const PENDING_TOAST_KEY = "trocar.toast";

/** Asks for confirmation, and returns whether the user agreed. The cancel button has the initial focus. */
export function confirmDialog(question, { detail, action = "OK", cancelLabel = "Go back", danger = false } = {}) {
  const buttons = element(
    "div",
    { class: "actions" },
    element("button", { autofocus: true }, cancelLabel),
    element("button", { class: danger ? "primary danger" : "primary", value: "yes" }, action),
  );
  const content = [element("h2", { id: "question" }, question), detail && element("p", { class: "muted" }, detail)];
  const form = element("form", { method: "dialog", class: "stack" }, ...content, buttons);
  const dialog = document.body.appendChild(element("dialog", { "aria-labelledby": "question" }, form));
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

/** Shows a brief message. An error stays until it is dismissed or replaced. */
export function toast(message, { error = false } = {}) {
  const dismiss = element("button", { class: "quiet small square", "aria-label": "Dismiss" }, icon("close"));
  const attributes = { class: error ? "toast error" : "toast", role: error && "alert" };
  const node = element("div", attributes, icon(error ? "alert" : "check"), element("span", {}, message), dismiss);
  dismiss.onclick = () => node.remove();
  document.querySelector("#toasts").replaceChildren(node);
  if (!error) setTimeout(dismiss.onclick, TOAST_MS);
}

export function toastOnNextPage(message) {
  sessionStorage.setItem(PENDING_TOAST_KEY, message);
}

export function showPendingToast() {
  const message = sessionStorage.getItem(PENDING_TOAST_KEY);
  sessionStorage.removeItem(PENDING_TOAST_KEY);
  if (message) toast(message);
}
