// Takes parts of the page from a fresh copy of it, so that each is worded once, in its template.
//
// An element with an id and `data-live` is replaced by `refresh()`. With `data-live="SECONDS"` that also happens by
// itself, until the fresh copy gives no seconds. The document gets a "refreshed" event after a change.

import { pause } from "./api.js";
import { keepSearch, searchHeader } from "./search.js";
import { showLocalTimes } from "./words.js";

const LOOK_MS = 1000;
const FOCUSABLE = "a[href], button, input, select, textarea, summary, [tabindex]";
const served = new WeakMap(); // an element's markup before any script changed it
let latest = 0;
let refreshedAt = performance.now();

const liveParts = () => [...document.querySelectorAll("[data-live][id]")];
// A button that is replaced while it is held down gets no click.
const inUse = (part) => part.querySelector(":active, dialog[open], .menu[open], [aria-busy], :is(textarea, select, input:not([type=checkbox])):focus");

export async function refresh({ timed = false } = {}) {
  const turn = ++latest;
  refreshedAt = Infinity; // no timed refresh overtakes this one
  const response = await fetch(location.href, { headers: searchHeader() }).catch(() => null);
  const text = await response?.text().catch(() => null);
  if (turn !== latest) return;
  refreshedAt = performance.now();
  if (response?.redirected || response?.status === 404) return location.reload(); // logged out, or deleted
  if (!response?.ok || !text) return;
  const page = new DOMParser().parseFromString(text, "text/html");
  const parts = liveParts().filter((part) => !timed || (part.dataset.live && !inUse(part)));
  if (parts.filter((part) => part.isConnected && replace(part, page.getElementById(part.id))).length) {
    document.dispatchEvent(new Event("refreshed"));
  }
}

function replace(part, fresh) {
  if (fresh?.outerHTML === served.get(part)) return false;
  if (!fresh) {
    part.remove();
    return true;
  }
  const { activeElement } = document;
  const focused = [...part.querySelectorAll(FOCUSABLE)].indexOf(activeElement);
  remember(fresh);
  showLocalTimes(fresh);
  part.replaceWith(fresh);
  if (focused >= 0) {
    const same = document.getElementById(activeElement.id) ?? fresh.querySelectorAll(FOCUSABLE)[focused];
    same?.focus({ preventScroll: true });
  }
  return true;
}

function remember(root) {
  for (const part of [root, ...root.querySelectorAll("[data-live]")]) served.set(part, part.outerHTML);
}

export async function keepLive() {
  remember(document.body);
  keepSearch(refresh);
  for (;;) {
    await pause(LOOK_MS);
    const due = (part) => part.dataset.live && performance.now() - refreshedAt >= part.dataset.live * 1000 - LOOK_MS / 2;
    if (!document.hidden && liveParts().some(due)) await refresh({ timed: true });
  }
}
