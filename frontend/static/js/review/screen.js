// Chooses what the player shows: the overlay, the plain copy or, for a quick look with no copy yet, its key frames.

import { get, pollJob, send } from "../api.js";
import { toast } from "../dialogs.js";
import { GAP_LABELS, formatProgress } from "../format.js";

const DEBOUNCE_MS = 120;

export function connectScreen(page, player, review) {
  const [toggle, progressBox, createButton] = ["#overlay", "#making", "#make-copy"].map((id) => document.querySelector(id));
  let wantsPlain = !page.overlay;
  let copy; // a promise of the plain copy's URL

  async function waitForCopy(job) {
    const url = `/api/v1/jobs/${job.id}/`;
    const cancel = progressBox.querySelector("button");
    if (cancel) cancel.onclick = () => send("POST", `${url}cancel/`).catch(({ message }) => toast(message, { error: true }));
    const ended = await pollJob(url, ({ state, progress, seconds_left }) => {
      progressBox.hidden = false;
      progressBox.querySelector("progress").value = progress;
      progressBox.querySelector("small").textContent = state === "queued" ? "Waiting for its turn" : formatProgress(progress, seconds_left);
    });
    progressBox.hidden = true;
    if (ended?.error) throw new Error(`The plain copy failed: ${ended.error}`);
    return ended?.files["plain.mp4"];
  }

  async function findCopy(mayCreate) {
    const { results } = await get(`/api/v1/jobs/?case=${page.case}&kind=plain_copy`);
    const job = results.find(({ params, state }) => params.analysis === page.analysis && !["failed", "cancelled"].includes(state));
    if (job) return waitForCopy(job);
    if (!mayCreate) return null;
    return waitForCopy(await send("POST", `/api/v1/cases/${page.case}/plain-copy/`, { analysis: page.analysis }));
  }

  async function showPlain(mayCreate) {
    if (createButton) createButton.disabled = true;
    copy ??= findCopy(mayCreate).catch(({ message }) => toast(message, { error: true }));
    const url = await copy;
    if (createButton) createButton.disabled = false;
    if (url && wantsPlain) await player.show(new URL(url).pathname);
    if (url) return;
    copy = null;
    if (page.overlay) setOverlay(true);
  }

  function setOverlay(on) {
    wantsPlain = !on;
    toggle.ariaPressed = String(on);
    return on ? player.show(page.overlay) : showPlain(true);
  }

  toggle.onclick = () => setOverlay(wantsPlain);
  if (page.overlay) return setOverlay(true);
  createButton.onclick = () => showPlain(true);
  connectStills(page, player, review);
  return showPlain(false);
}

function connectStills(page, player, review) {
  const stills = document.querySelector("#stills");
  const [image, caption] = stills.children;
  let timer;

  function showMessage(message) {
    image.hidden = Boolean(message);
    caption.textContent = message ?? "The nearest saved frame, with blood outlined";
  }

  function show() {
    const gap = page.gaps.find(({ start_s, end_s }) => start_s <= player.time && player.time < end_s);
    if (gap) image.removeAttribute("src");
    if (gap) showMessage(GAP_LABELS[gap.status]);
    else image.src = review.keyFrameUrl(player.time);
  }

  image.onload = () => showMessage();
  image.onerror = () => showMessage("No frame was saved near this moment");
  player.addEventListener("time", () => {
    clearTimeout(timer);
    if (!player.video) timer = setTimeout(show, DEBOUNCE_MS);
  });
  player.addEventListener("state", () => {
    if (player.video) document.querySelectorAll("[data-until-video]").forEach((part) => part.remove());
  });
  show();
}
