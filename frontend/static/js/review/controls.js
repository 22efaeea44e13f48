// The player's buttons and keyboard shortcuts. A button names its command with data-command.

import { toast } from "../dialogs.js";
import { element, find, icon, on } from "../dom.js";
import { formatClock } from "../format.js";
import { SPEEDS } from "./player.js";
import { needsReview } from "./review.js";

const SKIP_S = 5;
const LONG_SKIP_S = 30;
const TOLERANCE_S = 0.05;
const PREVIOUS_GRACE_S = 1; // this soon after a start, "previous" skips to the one before

const KEYS = {
  " ": "play", k: "play", arrowleft: "back", arrowright: "forward", "shift+arrowleft": "farBack", "shift+arrowright": "farForward",
  ",": "frameBack", ".": "frameForward", "<": "slower", ">": "faster", home: "first", end: "last",
  p: "previous", n: "next", q: "nextToReview", "shift+p": "previousSighting", "shift+n": "nextSighting",
  "+": "zoomIn", "=": "zoomIn", "-": "zoomOut", 0: "whole", o: "overlay", f: "fullScreen", l: "link", "?": "help",
  c: "confirm", r: "reject", t: "trim", a: "add", x: "clip", s: "startHere", e: "endHere", enter: "save", escape: "cancel",
};

function playbackCommands({ page, player, review, timeline, goTo }) {
  function findAdjacent(marks, direction, noun) {
    const found = direction > 0
      ? marks.find(({ start_s }) => start_s > player.time + TOLERANCE_S)
      : marks.findLast(({ start_s }) => start_s < player.time - PREVIOUS_GRACE_S);
    if (!found) toast(`There is no ${direction > 0 ? "later" : "earlier"} ${noun}.`);
    return found;
  }

  /** Goes to the next or previous episode. From inside one it follows the list, since episodes may start together. */
  function goToEpisode(direction) {
    const { entries, selected } = review;
    if (!entries.length && page.sightings.length) return goToSighting(direction);
    const isInSelected = selected && selected.start_s - TOLERANCE_S <= player.time && player.time <= selected.end_s + TOLERANCE_S;
    const here = !selected && direction > 0 && entries.find(({ start_s }) => Math.abs(start_s - player.time) <= TOLERANCE_S);
    const entry = here || (isInSelected && entries[entries.indexOf(selected) + direction]) || findAdjacent(entries, direction, "episode");
    if (entry) goTo(entry);
  }

  function goToSighting(direction) {
    const sighting = findAdjacent(page.sightings, direction, "time with blood in view");
    if (sighting) player.seek(sighting.start_s);
  }

  /** Goes to the next unreviewed episode in ranked order. Wraps around, so that an episode can be skipped. */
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
      await navigator.clipboard.writeText(link.href); // unavailable on plain HTTP
      toast(`Copied a link to ${formatClock(player.time)}.`);
    } catch {
      toast(`The address bar now holds a link to ${formatClock(player.time)}.`);
    }
  }

  const skip = (seconds) => () => player.seek(player.time + seconds);
  return {
    play: () => player.toggle(),
    back: skip(-SKIP_S), forward: skip(SKIP_S), farBack: skip(-LONG_SKIP_S), farForward: skip(LONG_SKIP_S),
    first: () => player.seek(0), last: () => player.seek(page.duration),
    frameBack: () => player.step(-1), frameForward: () => player.step(1),
    slower: () => player.stepSpeed(-1), faster: () => player.stepSpeed(1),
    previous: () => goToEpisode(-1), next: () => goToEpisode(1), nextToReview,
    previousSighting: () => goToSighting(-1), nextSighting: () => goToSighting(1),
    zoomIn: () => timeline.zoom(2), zoomOut: () => timeline.zoom(1 / 2), whole: () => timeline.setWindow(0, page.duration),
    overlay: () => find("#overlay").click(),
    // The whole page, since dialogs and toasts are outside the player.
    fullScreen: () => (document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen?.()),
    showSightings() {
      find("#sightings-tab").click();
      player.seek(page.sightings[0].start_s);
    },
    link: copyLink,
    help: () => find("#keys").showModal(),
  };
}

function reviewCommands({ review, editor, actions }) {
  const withSelected = (task) => (event) => (review.selected ? task(review.selected, event) : toast("Choose an episode first: N goes to the next."));
  const verdictCommand = (verdict) => async (entry, event) => {
    const saved = !event.repeat && (await actions.toggleVerdict(entry, verdict, event));
    if (saved) toast(`Episode ${entry.label} is now ${saved.verdict}.`); // the list may be out of sight
  };
  return {
    confirm: withSelected(verdictCommand("confirmed")),
    reject: withSelected(verdictCommand("rejected")),
    trim: withSelected(actions.trim),
    add: () => actions.add(),
    clip: () => actions.clip(review.selected?.clip),
    clipHere: () => actions.clip(),
    startHere: () => editor.setToPlayhead("start_s"), endHere: () => editor.setToPlayhead("end_s"),
    save: () => editor.isOpen && find("#time-range").requestSubmit(),
    cancel: () => editor.close(),
  };
}

function keyName({ key, shiftKey }) {
  const isSymbol = key.length === 1 && key.toLowerCase() === key.toUpperCase();
  return (shiftKey && !isSymbol ? "shift+" : "") + key.toLowerCase();
}

/** Returns whether the focused element or an open dialog should handle the key instead. */
function isKeyClaimed({ target, key, ctrlKey, metaKey, altKey }) {
  if (ctrlKey || metaKey || altKey || find("dialog[open], .menu[open]")) return true;
  if (target.matches("input:not([type=checkbox]), textarea")) return key !== "Escape";
  if (target.matches("[role=tab], select") && key.startsWith("Arrow")) return true;
  return [" ", "Enter"].includes(key) && target.matches("button, a, summary, input, select");
}

export function connectControls(context) {
  const { page, player } = context;
  const commands = { ...playbackCommands(context), ...(page.user.reviews && reviewCommands(context)) };
  const [play, speed, now, slider] = ["[data-command=play]", "#speed", "#now", ".track canvas"].map(find);

  on("click", "[data-command]", ({ dataset }, event) => commands[dataset.command](event));
  const blurAfterClick = ({ target, detail }) => detail && target.closest("button, summary")?.blur(); // so that Space plays
  find(".workspace").addEventListener("click", blurAfterClick, { capture: true });
  document.addEventListener("keydown", (event) => {
    const command = event.key && commands[KEYS[keyName(event)]];
    if (!command || isKeyClaimed(event)) return;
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
    const text = formatClock(player.time, true);
    if (now.textContent === text) return;
    now.textContent = slider.ariaValueText = text;
    slider.ariaValueNow = player.time.toFixed(1);
  });
  for (const type of ["pointerenter", "focus", "click"]) {
    find("#correct")?.addEventListener(type, ({ currentTarget: link }) => (link.search = `time_s=${player.time.toFixed(3)}`));
  }
}
