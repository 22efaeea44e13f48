// The review page's entry point.

import { get } from "../api.js";
import { toast } from "../dialogs.js";
import { find } from "../dom.js";
import { connectRedactions } from "../redactions/panel.js";
import { reviewerActions } from "./actions.js";
import { connectComments } from "./comments.js";
import { connectControls } from "./controls.js";
import { connectEpisodes, connectSightings } from "./lists.js";
import { pointIndexAt } from "./paint.js";
import { Player } from "./player.js";
import { Review } from "./review.js";
import { connectScreen } from "./screen.js";
import { TimeRangeEditor } from "./time-range.js";
import { Timeline } from "./timeline.js";

async function setUp(page) {
  const player = new Player(find(".screen"), page);
  const review = new Review(page);
  const timeline = new Timeline(find(".track"), page, player, review);
  const editor = page.user.reviews && new TimeRangeEditor(player, timeline);
  const actions = editor && reviewerActions(page, player, review, editor);

  function goTo(entry) {
    player.seek(entry.start_s);
    find("#episodes-tab").click();
    review.select(entry);
  }

  /** Returns the time of an episode's peak: the model's if it is within the episode's times, or else the timeline's maximum. */
  function peakTime({ model, start_s, end_s }) {
    if (model && start_s <= model.peak_s && model.peak_s <= end_s) return model.peak_s;
    const { points } = timeline;
    const first = pointIndexAt(points, start_s);
    const highs = points.blood_high.slice(first, pointIndexAt(points, end_s) + 1);
    const peak = Math.max(...highs);
    return peak ? Math.max(start_s, points.time_s[first + highs.indexOf(peak)]) : (start_s + end_s) / 2;
  }

  /** Selects the episode that playback enters, unless the user is working on another. */
  let currentLabel;
  function followVideo() {
    const containsPlayhead = (entry) => entry && entry.start_s <= player.time && player.time <= entry.end_s;
    const entry = containsPlayhead(review.selected) ? review.selected : review.entries.find(containsPlayhead);
    const hasEntered = entry && entry.label !== currentLabel && entry !== review.selected;
    currentLabel = entry?.label;
    if (hasEntered && !editor.isOpen && !find("#episodes textarea:focus")) review.select(entry);
  }

  function seekToLinkedTime() {
    const seconds = Number.parseFloat(new URLSearchParams(location.hash.slice(1)).get("t"));
    if (Number.isFinite(seconds)) player.seek(seconds);
  }

  const context = { page, player, review, timeline, editor, actions, goTo, peakTime };
  for (const connect of [connectControls, connectEpisodes, connectSightings, connectComments, connectRedactions]) connect(context);
  player.addEventListener("time", followVideo);
  window.addEventListener("hashchange", seekToLinkedTime);
  seekToLinkedTime();
  if (!page.picturesWithheld) connectScreen(page, player, review);
  timeline.points = await get(review.apiUrl("timeline/"));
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
if (page) setUp(page).catch(({ message }) => toast(message, { error: true }));
