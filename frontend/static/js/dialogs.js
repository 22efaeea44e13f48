// Questions, and brief messages.

import { element, icon } from "./dom.js";

const TOAST_MS = 5000;
const KEPT_TOAST = "trocar.toast";

/** Gives true if the user agrees. The focus starts on the way out. */
export function ask(question, { detail, action = "OK", otherwise = "Go back", danger = false } = {}) {
  const buttons = element(
    "div",
    { class: "actions" },
    element("button", { autofocus: true }, otherwise),
    element("button", { class: danger ? "primary danger" : "primary", value: "yes" }, action),
  );
  const words = [element("h2", { id: "question" }, question), detail && element("p", { class: "muted" }, detail)];
  const form = element("form", { method: "dialog", class: "stack" }, ...words, buttons);
  const dialog = document.body.appendChild(element("dialog", { "aria-labelledby": "question" }, form));
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

/** An error stays until it is dismissed, or the next toast comes. */
export function toast(message, { error = false } = {}) {
  const dismiss = element("button", { class: "quiet small square", "aria-label": "Dismiss" }, icon("close"));
  const attributes = { class: error ? "toast error" : "toast", role: error && "alert" };
  const shown = element("div", attributes, icon(error ? "alert" : "check"), element("span", {}, message), dismiss);
  dismiss.onclick = () => shown.remove();
  document.querySelector("#toasts").replaceChildren(shown);
  if (!error) setTimeout(dismiss.onclick, TOAST_MS);
}

export function toastOnNextPage(message) {
  sessionStorage.setItem(KEPT_TOAST, message);
}

export function showKeptToast() {
  const message = sessionStorage.getItem(KEPT_TOAST);
  sessionStorage.removeItem(KEPT_TOAST);
  if (message) toast(message);
}
