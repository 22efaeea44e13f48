// The lists of episodes and of sightings, beside the player.

import { element, icon } from "../dom.js";
import { count } from "../words.js";
import { EpisodeItem, keyFrame } from "./episode.js";
import { PATTERNS } from "./figures.js";
import { length, share, when } from "./format.js";
import { keyOf, stands } from "./review.js";

function tally(entries, isMeasured) {
  const standing = entries.filter(stands);
  const waiting = standing.filter(({ verdict }) => verdict === "unreviewed").length;
  if (!entries.length) return isMeasured ? "No episodes" : "Not measured";
  return `${count(standing.length, "episode")} · ${waiting ? `${waiting} to review` : "all reviewed"}`;
}

/** scrollIntoView would move the page too, away from the video. */
function scrollTo({ offsetTop, offsetHeight }, scroller) {
  const least = offsetTop + offsetHeight - scroller.clientHeight;
  scroller.scrollTop = Math.min(offsetTop, Math.max(scroller.scrollTop, least));
}

export function connectEpisodes(context) {
  const { page, review } = context;
  const panel = document.querySelector("#episodes");
  const list = panel.querySelector("ol");
  let items = new Map();
  let chosen;

  review.addEventListener("change", () => {
    const { entries, selected } = review;
    items = new Map(entries.map(keyOf).map((key) => [key, items.get(key) ?? new EpisodeItem(context)]));
    for (const entry of entries) items.get(keyOf(entry)).show(entry, entry === selected);
    const nodes = [...items.values()].map(({ node }) => node);
    if (nodes.length !== list.children.length || nodes.some((node, place) => node !== list.children[place])) list.replaceChildren(...nodes);
    panel.querySelector(".empty").hidden = entries.length > 0;
    panel.querySelector("#tally").textContent = tally(entries, page.isMeasured);
    document.querySelector("#episodes-tab .badge").textContent = entries.length || page.isMeasured ? entries.filter(stands).length : "–";

    const node = selected && items.get(keyOf(selected)).node;
    if (node && node !== chosen) scrollTo(node, list.parentElement);
    chosen = node;
  });
}

export function connectSightings({ page, player, review, tasks }) {
  function item(sighting) {
    const { start_s, end_s, peak_s, max_occupancy, pattern } = sighting;
    const words = element(
      "span",
      { class: "words" },
      element("strong", { class: "number" }, when(sighting)),
      element("span", {}, `${length(end_s - start_s)}, up to ${share(max_occupancy)}`),
      element("small", { class: "muted" }, PATTERNS[pattern]?.[0]),
    );
    const head = element("button", { class: "head", onclick: () => player.seek(start_s) }, keyFrame(review.keyFrame(peak_s)), words);
    const label = `Add ${when(sighting)} as an episode`;
    const add = element("button", { class: "small", "aria-label": label, title: "Add as an episode", onclick: () => tasks.add(sighting) }, icon("plus"), "Add");
    return element("li", { class: "finding sighting" }, head, page.user.reviews && add);
  }
  document.querySelector("#sightings ol").replaceChildren(...page.sightings.map(item));
}
