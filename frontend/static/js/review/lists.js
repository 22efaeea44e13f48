// The lists of episodes and of blood in view, beside the player.

import { element, icon } from "../dom.js";
import { formatDuration, formatShare, formatTimeRange, pluralize } from "../format.js";
import { EpisodeItem, keyFrameImage } from "./episode.js";
import { GROUPS, groupOf, isPossible, keyOf, needsReview } from "./review.js";

const GROUP_TITLES = { likely: "Likely", people: "Marked by a person", possible: "Possible", earlier: "Set aside on another analysis" };

function summarizeCounts(entries, isMeasured) {
  if (!entries.length) return isMeasured ? "No episodes" : "Not measured";
  const [counted, possible, waiting] = [({ counts }) => counts, isPossible, needsReview].map((test) => entries.filter(test).length);
  const parts = [pluralize(counted, "episode"), possible && `${possible} possible`, waiting ? `${waiting} to review` : "all reviewed"];
  return parts.filter(Boolean).join(" · ");
}

/** Scrolls an item into view within its list. scrollIntoView would also scroll the page, away from the video. */
function scrollWithin({ offsetTop, offsetHeight }, scroller) {
  const minTop = offsetTop + offsetHeight - scroller.clientHeight;
  scroller.scrollTop = Math.min(offsetTop, Math.max(scroller.scrollTop, minTop));
}

export function connectEpisodes(context) {
  const { page, review } = context;
  const panel = document.querySelector("#episodes");
  const list = panel.querySelector("ol");
  let items = new Map();
  let selectedNode;
  const titles = { ...GROUP_TITLES, ...(!page.isRanked && { likely: "Found by the earlier detector" }) };
  const headings = Object.fromEntries(GROUPS.map((group) => [group, element("li", { class: "group" }, element("h2", {}, titles[group]))]));

  review.addEventListener("change", () => {
    const { entries, selected } = review;
    items = new Map(entries.map(keyOf).map((key) => [key, items.get(key) ?? new EpisodeItem(context)]));
    for (const entry of entries) items.get(keyOf(entry)).show(entry, entry === selected);
    const nodes = [...new Set(review.ranked.flatMap((entry) => [headings[groupOf(entry)], items.get(keyOf(entry)).node]))];
    if (nodes.length !== list.children.length || nodes.some((node, index) => node !== list.children[index])) list.replaceChildren(...nodes);
    panel.querySelector(".empty").hidden = entries.length > 0;
    panel.querySelector("#episode-counts").textContent = summarizeCounts(entries, page.isMeasured);
    panel.querySelector("[data-command=nextToReview]").hidden = !entries.some(needsReview);
    const listed = entries.filter((entry) => entry.counts || isPossible(entry));
    document.querySelector("#episodes-tab .badge").textContent = entries.length || page.isMeasured ? listed.length : "–";

    const node = selected && items.get(keyOf(selected)).node;
    if (node && node !== selectedNode) scrollWithin(node, list.parentElement);
    selectedNode = node;
  });
}

export function connectSightings({ page, player, review, actions }) {
  function item(sighting) {
    const { start_s, end_s, peak_s, max_occupancy } = sighting;
    const summary = element(
      "span",
      { class: "words" },
      element("strong", { class: "number" }, formatTimeRange(sighting)),
      element("span", {}, `${formatDuration(end_s - start_s)}, up to ${formatShare(max_occupancy)} of the view`),
    );
    const head = element("button", { class: "head", onclick: () => player.seek(start_s) }, keyFrameImage(review.keyFrameUrl(peak_s)), summary);
    const label = `Add ${formatTimeRange(sighting)} as an episode`;
    const add = element("button", { class: "small", "aria-label": label, title: "Add as an episode", onclick: () => actions.add(sighting) }, icon("plus"), "Add");
    return element("li", { class: "finding sighting" }, head, page.user.reviews && add);
  }
  document.querySelector("#sightings ol").replaceChildren(...page.sightings.map(item));
}
