// What the screen shows: the overlay, the plain copy or, until a quick look has one, its kept frames.

import { read, send, watch } from "../api.js";
import { toast } from "../dialogs.js";
import { pace } from "../words.js";
import { GAPS } from "./format.js";

const STILL_MS = 120;

export function connectScreen(page, player, review) {
  const [toggle, making, make] = ["#overlay", "#making", "#make-copy"].map((id) => document.querySelector(id));
  let wantsPlain = !page.overlay;
  let copy; // the promise of its address

  async function follow(job) {
    const url = `/api/v1/jobs/${job.id}/`;
    const cancel = making.querySelector("button");
    if (cancel) cancel.onclick = () => send("POST", `${url}cancel/`).catch(({ message }) => toast(message, { error: true }));
    const ended = await watch(url, ({ state, progress, seconds_left }) => {
      making.hidden = false;
      making.querySelector("progress").value = progress;
      making.querySelector("small").textContent = state === "queued" ? "Waiting for its turn" : pace(progress, seconds_left);
    });
    making.hidden = true;
    if (ended?.error) throw new Error(`The plain copy failed: ${ended.error}`);
    return ended?.files["plain.mp4"];
  }

  async function findCopy(mayMake) {
    const { results } = await read(`/api/v1/jobs/?case=${page.case}&kind=plain_copy`);
    const job = results.find(({ params, state }) => params.analysis === page.analysis && !["failed", "cancelled"].includes(state));
    if (job) return follow(job);
    if (!mayMake) return null;
    return follow(await send("POST", `/api/v1/cases/${page.case}/plain-copy/`, { analysis: page.analysis }));
  }

  async function showPlain(mayMake) {
    if (make) make.disabled = true;
    copy ??= findCopy(mayMake).catch(({ message }) => toast(message, { error: true }));
    const url = await copy;
    if (make) make.disabled = false;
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
  make.onclick = () => showPlain(true);
  connectStills(page, player, review);
  return showPlain(false);
}

function connectStills(page, player, review) {
  const stills = document.querySelector("#stills");
  const [picture, caption] = stills.children;
  let waiting;

  function say(words) {
    picture.hidden = Boolean(words);
    caption.textContent = words ?? "The nearest kept frame, with blood outlined";
  }

  function show() {
    const gap = page.gaps.find(({ start_s, end_s }) => start_s <= player.time && player.time < end_s);
    if (gap) picture.removeAttribute("src");
    if (gap) say(GAPS[gap.status]);
    else picture.src = review.keyFrame(player.time);
  }

  picture.onload = () => say();
  picture.onerror = () => say("No frame was kept near this moment");
  player.addEventListener("time", () => {
    clearTimeout(waiting);
    if (!player.video) waiting = setTimeout(show, STILL_MS);
  });
  player.addEventListener("state", () => {
    if (player.video) document.querySelectorAll("[data-until-video]").forEach((part) => part.remove());
  });
  show();
}
