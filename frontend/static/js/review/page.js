// Puts the review page together.

import { read } from "../api.js";
import { toast } from "../dialogs.js";
import { connectRedactions } from "../redactions/panel.js";
import { connectComments } from "./comments.js";
import { connectControls } from "./controls.js";
import { connectEpisodes, connectSightings } from "./lists.js";
import { pointAt } from "./paint.js";
import { Player } from "./player.js";
import { Review } from "./review.js";
import { connectScreen } from "./screen.js";
import { StretchEditor } from "./stretch.js";
import { reviewerTasks } from "./tasks.js";
import { Timeline } from "./timeline.js";

const find = (selector) => document.querySelector(selector);

async function open(page) {
  const player = new Player(find(".screen"), page);
  const review = new Review(page);
  const timeline = new Timeline(find(".track"), page, player, review);
  const editor = page.user.reviews && new StretchEditor(player, timeline);
  const tasks = editor && reviewerTasks(page, player, review, editor);

  function goTo(entry) {
    player.seek(entry.start_s);
    find("#episodes-tab").click();
    review.select(entry);
  }

  /** The model's peak, unless a person's times leave it out. */
  function peakOf({ model, start_s, end_s }) {
    if (model && start_s <= model.peak_s && model.peak_s <= end_s) return model.peak_s;
    const { points } = timeline;
    const first = pointAt(points, start_s);
    const highs = points.blood_high.slice(first, pointAt(points, end_s) + 1);
    const most = Math.max(...highs);
    return most ? Math.max(start_s, points.time_s[first + highs.indexOf(most)]) : (start_s + end_s) / 2;
  }

  /** The list opens the episode that the video comes to, unless the person is at work on another. */
  let within;
  function followVideo() {
    const holds = (entry) => entry && entry.start_s <= player.time && player.time <= entry.end_s;
    const entry = holds(review.selected) ? review.selected : review.entries.find(holds);
    const hasEntered = entry && entry.label !== within && entry !== review.selected;
    within = entry?.label;
    if (hasEntered && !editor.isOpen && !find("#episodes textarea:focus")) review.select(entry);
  }

  function followLink() {
    const seconds = Number.parseFloat(new URLSearchParams(location.hash.slice(1)).get("t"));
    if (Number.isFinite(seconds)) player.seek(seconds);
  }

  const context = { page, player, review, timeline, editor, tasks, goTo, peakOf };
  for (const connect of [connectControls, connectEpisodes, connectSightings, connectComments, connectRedactions]) connect(context);
  player.addEventListener("time", followVideo);
  window.addEventListener("hashchange", followLink);
  followLink();
  if (!page.picturesWithheld) connectScreen(page, player, review);
  timeline.points = await read(review.address("timeline/"));
  await review.load();
  followVideo();
}

const page = JSON.parse(find("#page")?.textContent ?? "null");
const newest = find("#latest").dataset.analysis;
document.addEventListener("refreshed", () => {
  if (find("#latest").dataset.analysis === newest) return;
  if (page) find("#newer").hidden = false; // a reload would interrupt the review
  else location.reload();
});
if (page) open(page).catch(({ message }) => toast(message, { error: true }));
