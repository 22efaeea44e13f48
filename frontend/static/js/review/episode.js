// One episode in the list: its header and, when it is selected, its details.

import { element, icon } from "../dom.js";
import { formatClock, formatDuration, formatLocalTime, formatShare, formatTimeRange, pluralize } from "../format.js";
import { commentForm, commentItem } from "./comments.js";
import { figureList } from "./figures.js";
import { isPossible } from "./review.js";

let figuresOpen = false; // shared by all episodes

export function keyFrameImage(src) {
  const image = element("img", { src, alt: "", loading: "lazy", onerror: () => image.remove() });
  return element("span", { class: "still" }, icon("image"), image);
}

function verdictBadge(entry) {
  const [tone, iconName, text] = {
    unreviewed: entry.model ? ["caution", null, "To review"] : ["", null, "Not reviewed"],
    confirmed: entry.origin === "added" ? ["blood", "plus", "Added"] : ["blood", "check", "Confirmed"],
    rejected: ["", "close", "Rejected"],
  }[entry.verdict];
  return element("span", { class: `badge ${tone}` }, iconName && icon(iconName), text);
}

/** Returns text that relates a person's episode to this analysis, shown where the model's reason would be. */
function describeOverlap({ origin, overlaps }) {
  const relation = overlaps.length ? `It overlaps episode ${overlaps.join(" and ")}.` : "This analysis has no episode here.";
  return `${origin === "added" ? "Marked by a person." : "From another analysis."} ${relation}`;
}

/** Returns sentences that say who reviewed the episode and where its times come from. */
function provenance({ review, model, origin, verdict, carried_over }) {
  if (!review) return [];
  const action = verdict === "confirmed" && origin === "added" ? "Added" : verdict[0].toUpperCase() + verdict.slice(1);
  const lines = [];
  if (verdict !== "unreviewed") lines.push(`${action} by ${review.reviewer ?? "a former user"}, ${formatLocalTime(review.reviewed_at)}.`);
  if (model && carried_over) lines.push("Carried over from another analysis, which had an episode at the same time.");
  if (model && review.start_s !== null) lines.push(`The model's times are ${formatTimeRange(model)}.`);
  return lines;
}

export class EpisodeItem {
  node = element("li", { class: "finding" });
  #context;
  #entry;
  #rendered;
  #head = element("button", { class: "head" });
  #details = element("div", { class: "stack" });
  #body = element("div", { class: "body stack" }, this.#details);
  #figures = element("details", {}, element("summary", {}, "Figures, explained"), element("div"));
  #thumbnail = {};

  constructor(context) {
    const { page, review, goTo } = (this.#context = context);
    this.#head.onclick = () => (this.#body.hidden ? goTo(this.#entry) : review.select(null));
    const commentTarget = ({ episode, review: own }) => (episode ? { episode } : { review: own.id });
    if (page.user.reviews) this.#body.append(commentForm("Add a comment", (text) => review.comment(text, commentTarget(this.#entry))));
    this.#figures.ontoggle = () => (figuresOpen = this.#figures.open);
    this.#body.append(this.#figures);
    this.node.append(this.#head, this.#body);
  }

  /** Updates the item, keeping the focus and any comment that is being written. */
  show(entry, open) {
    this.#entry = entry;
    const peak = this.#context.peakTime(entry);
    const state = JSON.stringify([entry, open, peak]);
    if (this.#rendered === state) return;
    this.#rendered = state;
    if (this.#thumbnail.peak !== peak) this.#thumbnail = { peak, node: keyFrameImage(this.#context.review.keyFrameUrl(peak)) };
    this.node.classList.toggle("struck", !entry.counts && !isPossible(entry));
    this.#head.ariaExpanded = String(open);
    this.#head.replaceChildren(this.#thumbnail.node, this.#renderTitle(entry), element("small", { class: "reason" }, entry.reason ?? describeOverlap(entry)));
    this.#body.hidden = !open;
    if (!open) return;
    this.#figures.open = figuresOpen;
    const focused = this.#details.contains(document.activeElement) && document.activeElement.textContent;
    this.#details.replaceChildren(...this.#renderDetails(entry, peak).filter(Boolean));
    [...this.#details.querySelectorAll("button")].find((button) => button.textContent === focused)?.focus();
    this.#showFigures(entry);
  }

  #renderTitle(entry) {
    const comments = entry.review?.comments.length;
    const summary = entry.figures ? `Up to ${formatShare(entry.figures.max_occupancy)} of the view` : "No figures";
    return element(
      "span",
      { class: "words" },
      element("span", { class: "row tight" }, element("strong", { class: "grow" }, `Episode ${entry.label}`), verdictBadge(entry)),
      element("span", { class: "number" }, `${formatTimeRange(entry)} · ${formatDuration(entry.end_s - entry.start_s)}`),
      element("small", { class: "muted" }, summary, comments ? ` · ${pluralize(comments, "comment").replace(" ", "\u00a0")}` : ""),
    );
  }

  #renderDetails(entry, peak) {
    const { page, player } = this.#context;
    const { origin, review, verdict } = entry;
    const toPeak = element("button", { class: "link", onclick: () => player.seek(peak) }, `Peak at ${formatClock(peak)}`);
    const counted = verdict === "confirmed" ? "It still counts, since a person confirmed it." : "It does not count.";
    const lines = provenance(entry);
    return [
      element("p", {}, toPeak),
      page.user.reviews && this.#renderButtons(entry),
      isPossible(entry) && element("small", { class: "muted" }, "A possible episode counts only once it is confirmed."),
      origin === "earlier" && element("p", { class: "note" }, `This episode was reviewed on another analysis. ${counted}`),
      lines.length && element("small", { class: "muted" }, lines.join(" "), " ", this.#renderUndoLink(entry)),
      review?.comments.length && element("ol", { class: "comments" }, ...review.comments.map((one) => commentItem(one, this.#context))),
    ];
  }

  #renderButtons(entry) {
    const { actions } = this.#context;
    const button = (iconName, text, onclick, attributes) => element("button", { class: "small", onclick, ...attributes }, icon(iconName), text);
    const verdict = (name, iconName, text) =>
      button(iconName, text, (event) => actions.toggleVerdict(entry, name, event), { "aria-pressed": String(entry.verdict === name) });
    return element(
      "div",
      { class: "row tight" },
      element("div", { class: "joined" }, verdict("confirmed", "check", "Confirm"), verdict("rejected", "close", "Reject")),
      button("scissors", "Trim", () => actions.trim(entry)),
      button("download", "Clip", () => actions.clip(entry.clip)),
    );
  }

  #renderUndoLink(entry) {
    const { page, actions } = this.#context;
    const link = (text, task) => element("button", { class: "link", onclick: () => task(entry) }, text);
    if (!page.user.reviews) return null;
    if (!entry.model || entry.origin === "added") return link("Delete", actions.remove);
    return entry.review.start_s !== null && link("Restore these times", actions.untrim);
  }

  #showFigures({ model, review, figures }) {
    const note = (text) => element("p", { class: "muted" }, text);
    const hasOwnTimes = !model || review?.start_s != null;
    const method = hasOwnTimes ? "Measured on all blood in view between these times." : "Measured by the model over this episode.";
    const parts = figures ? [note(method), figureList(figures, model)] : [note("There are no figures: no frame between these times was measured, or the episode is over 30 minutes long.")];
    this.#figures.lastChild.replaceChildren(...parts);
  }
}
