// Refreshes parts of the page by fetching it again, so that their markup exists only in the templates.
//
// An element with an id and `data-live` is replaced by `refresh()`. With `data-live="SECONDS"` it is also polled,
// until the new copy has no interval. The document gets a "refreshed" event after a change.

import { sleep } from "./api.js";
import { showLocalTimes } from "./format.js";
import { connectSearch, searchHeader } from "./search.js";

const TICK_MS = 1000;
const FOCUSABLE = "a[href], button, input, select, textarea, summary, [tabindex]";
const originalMarkup = new WeakMap(); // an element's markup before any script changed it
let latestRequest = 0;
let refreshedAt = performance.now();

const liveParts = () => [...document.querySelectorAll("[data-live][id]")];
// A button that is replaced while it is held down gets no click.
const inUse = (part) => part.querySelector(":active, dialog[open], .menu[open], [aria-busy], :is(textarea, select, input:not([type=checkbox])):focus");

export async function refresh({ timed = false } = {}) {
  const requestId = ++latestRequest;
  refreshedAt = Infinity; // blocks timed refreshes until this one ends
  const response = await fetch(location.href, { headers: searchHeader() }).catch(() => null);
  const text = await response?.text().catch(() => null);
  if (requestId !== latestRequest) return;
  refreshedAt = performance.now();
  if (response?.redirected || response?.status === 404) return location.reload(); // logged out, or deleted
  if (!response?.ok || !text) return;
  const page = new DOMParser().parseFromString(text, "text/html");
  const parts = liveParts().filter((part) => !timed || (part.dataset.live && !inUse(part)));
  if (parts.filter((part) => part.isConnected && replacePart(part, page.getElementById(part.id))).length) {
    document.dispatchEvent(new Event("refreshed"));
  }
}

function replacePart(part, fresh) {
  if (fresh?.outerHTML === originalMarkup.get(part)) return false;
  if (!fresh) {
    part.remove();
    return true;
  }
  const { activeElement } = document;
  const focused = [...part.querySelectorAll(FOCUSABLE)].indexOf(activeElement);
  saveMarkup(fresh);
  showLocalTimes(fresh);
  part.replaceWith(fresh);
  if (focused >= 0) {
    const same = document.getElementById(activeElement.id) ?? fresh.querySelectorAll(FOCUSABLE)[focused];
    same?.focus({ preventScroll: true });
  }
  return true;
}

function saveMarkup(root) {
  for (const part of [root, ...root.querySelectorAll("[data-live]")]) originalMarkup.set(part, part.outerHTML);
}

export async function startPolling() {
  saveMarkup(document.body);
  connectSearch(refresh);
  for (;;) {
    await sleep(TICK_MS);
    const due = (part) => part.dataset.live && performance.now() - refreshedAt >= part.dataset.live * 1000 - TICK_MS / 2;
    if (!document.hidden && liveParts().some(due)) await refresh({ timed: true });
  }
}
