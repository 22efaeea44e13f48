// The buttons under the video, and the keys. A button names its command with data-command.

import { toast } from "../dialogs.js";
import { element, icon, on } from "../dom.js";
import { clock } from "./format.js";
import { SPEEDS } from "./player.js";
import { needsReview } from "./review.js";

const SKIP_S = 5;
const LONG_SKIP_S = 30;
const SAME_MOMENT_S = 0.05;
const JUST_BEGUN_S = 1; // going back then leads to the one before, as on any player

const KEYS = {
  " ": "play", k: "play", arrowleft: "back", arrowright: "forward", "shift+arrowleft": "farBack", "shift+arrowright": "farForward",
  ",": "frameBack", ".": "frameForward", "<": "slower", ">": "faster", home: "first", end: "last",
  p: "previous", n: "next", q: "nextToReview", "shift+p": "previousSighting", "shift+n": "nextSighting",
  "+": "zoomIn", "=": "zoomIn", "-": "zoomOut", 0: "whole", o: "overlay", f: "fullScreen", l: "link", "?": "help",
  c: "confirm", r: "reject", t: "trim", a: "add", x: "clip", s: "startHere", e: "endHere", enter: "save", escape: "cancel",
};

const find = (selector) => document.querySelector(selector);

function watching({ page, player, review, timeline, goTo }) {
  function neighbour(marks, direction, noun) {
    const found = direction > 0
      ? marks.find(({ start_s }) => start_s > player.time + SAME_MOMENT_S)
      : marks.findLast(({ start_s }) => start_s < player.time - JUST_BEGUN_S);
    if (!found) toast(`There is no ${direction > 0 ? "later" : "earlier"} ${noun}.`);
    return found;
  }

  /** Episodes may begin together, so from within one it goes by the list. */
  function toEpisode(direction) {
    const { entries, selected } = review;
    if (!entries.length && page.sightings.length) return toSighting(direction);
    const inIt = selected && selected.start_s - SAME_MOMENT_S <= player.time && player.time <= selected.end_s + SAME_MOMENT_S;
    const here = !selected && direction > 0 && entries.find(({ start_s }) => Math.abs(start_s - player.time) <= SAME_MOMENT_S);
    const entry = here || (inIt && entries[entries.indexOf(selected) + direction]) || neighbour(entries, direction, "episode");
    if (entry) goTo(entry);
  }

  function toSighting(direction) {
    const sighting = neighbour(page.sightings, direction, "time with blood in view");
    if (sighting) player.seek(sighting.start_s);
  }

  /** Goes down the ranked list, and round to its top, so that an episode can be skipped. */
  function nextToReview() {
    const { ranked, selected } = review;
    const entry = [...ranked.slice(ranked.indexOf(selected) + 1), ...ranked].find(needsReview);
    if (entry) goTo(entry);
    else toast("No episode is left to review.");
  }

  async function copyLink() {
    const link = new URL(location);
    link.hash = `t=${Number(player.time.toFixed(3))}`;
    history.replaceState(null, "", link);
    try {
      await navigator.clipboard.writeText(link.href); // which plain HTTP does not have
      toast(`Copied a link to ${clock(player.time)}.`);
    } catch {
      toast(`The address bar now holds a link to ${clock(player.time)}.`);
    }
  }

  const skip = (seconds) => () => player.seek(player.time + seconds);
  return {
    play: () => player.toggle(),
    back: skip(-SKIP_S), forward: skip(SKIP_S), farBack: skip(-LONG_SKIP_S), farForward: skip(LONG_SKIP_S),
    first: () => player.seek(0), last: () => player.seek(page.duration),
    frameBack: () => player.step(-1), frameForward: () => player.step(1),
    slower: () => player.faster(-1), faster: () => player.faster(1),
    previous: () => toEpisode(-1), next: () => toEpisode(1), nextToReview,
    previousSighting: () => toSighting(-1), nextSighting: () => toSighting(1),
    zoomIn: () => timeline.zoom(2), zoomOut: () => timeline.zoom(1 / 2), whole: () => timeline.look(0, page.duration),
    overlay: () => find("#overlay").click(),
    // All of the page, since dialogs and messages lie outside the player.
    fullScreen: () => (document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen?.()),
    showSightings() {
      find("#sightings-tab").click();
      player.seek(page.sightings[0].start_s);
    },
    link: copyLink,
    help: () => find("#keys").showModal(),
  };
}

function reviewing({ review, editor, tasks }) {
  const chosen = (task) => (event) => (review.selected ? task(review.selected, event) : toast("Choose an episode first: N goes to the next."));
  const judge = (verdict) => async (entry, event) => {
    const saved = !event.repeat && (await tasks.judge(entry, verdict, event));
    if (saved) toast(`Episode ${entry.label} is now ${saved.verdict}.`); // the list may be out of sight
  };
  return {
    confirm: chosen(judge("confirmed")),
    reject: chosen(judge("rejected")),
    trim: chosen(tasks.trim),
    add: () => tasks.add(),
    clip: () => tasks.clip(review.selected?.clip),
    clipHere: () => tasks.clip(),
    startHere: () => editor.here("start_s"), endHere: () => editor.here("end_s"),
    save: () => editor.isOpen && find("#stretch").requestSubmit(),
    cancel: () => editor.close(),
  };
}

function nameOf({ key, shiftKey }) {
  const changesSign = key.length === 1 && key.toLowerCase() === key.toUpperCase();
  return (shiftKey && !changesSign ? "shift+" : "") + key.toLowerCase();
}

/** Whether the key belongs to what has the focus. */
function isTaken({ target, key, ctrlKey, metaKey, altKey }) {
  if (ctrlKey || metaKey || altKey || find("dialog[open], .menu[open]")) return true;
  if (target.matches("input:not([type=checkbox]), textarea")) return key !== "Escape";
  if (target.matches("[role=tab], select") && key.startsWith("Arrow")) return true;
  return [" ", "Enter"].includes(key) && target.matches("button, a, summary, input, select");
}

export function connectControls(context) {
  const { page, player } = context;
  const commands = { ...watching(context), ...(page.user.reviews && reviewing(context)) };
  const [play, speed, now, slider] = ["[data-command=play]", "#speed", "#now", ".track canvas"].map(find);

  on("click", "[data-command]", ({ dataset }, event) => commands[dataset.command](event));
  const letGo = ({ target, detail }) => detail && target.closest("button, summary")?.blur(); // so that Space plays
  find(".workspace").addEventListener("click", letGo, { capture: true });
  document.addEventListener("keydown", (event) => {
    const command = event.key && commands[KEYS[nameOf(event)]];
    if (!command || isTaken(event)) return;
    event.preventDefault();
    command(event);
  });
  speed.append(...SPEEDS.map((value) => element("option", { value, selected: value === 1 }, `${value}×`)));
  speed.onchange = () => player.setSpeed(Number(speed.value));

  player.addEventListener("state", () => {
    for (const control of document.querySelectorAll("[data-needs-video]")) control.disabled = !player.video;
    play.replaceChildren(icon(player.playing ? "pause" : "play"));
    play.ariaLabel = player.playing ? "Pause" : "Play";
    speed.value = player.speed;
  });
  player.addEventListener("time", () => {
    const text = clock(player.time, true);
    if (now.textContent === text) return;
    now.textContent = slider.ariaValueText = text;
    slider.ariaValueNow = player.time.toFixed(1);
  });
  for (const type of ["pointerenter", "focus", "click"]) {
    find("#correct")?.addEventListener(type, ({ currentTarget: link }) => (link.search = `time_s=${player.time.toFixed(3)}`));
  }
}
