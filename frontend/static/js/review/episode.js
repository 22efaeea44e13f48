// One episode in the list: its head, and all about it once it is chosen.

import { element, icon } from "../dom.js";
import { count, localTime } from "../words.js";
import { commentForm, commentItem } from "./comments.js";
import { figureList } from "./figures.js";
import { clock, length, share, when } from "./format.js";
import { isPossible } from "./review.js";

let wantsFigures = false; // it holds from one episode to the next

export function keyFrame(src) {
  const picture = element("img", { src, alt: "", loading: "lazy", onerror: () => picture.remove() });
  return element("span", { class: "still" }, icon("image"), picture);
}

function badge(entry) {
  const [tone, symbol, text] = {
    unreviewed: entry.model ? ["caution", null, "To review"] : ["", null, "Not reviewed"],
    confirmed: entry.origin === "added" ? ["blood", "plus", "Added"] : ["blood", "check", "Confirmed"],
    rejected: ["", "close", "Rejected"],
  }[entry.verdict];
  return element("span", { class: `badge ${tone}` }, symbol && icon(symbol), text);
}

/** Says, in place of the model's reason, how a person's episode relates to this analysis. */
function withoutFinding({ origin, overlaps }) {
  const relation = overlaps.length ? `It overlaps episode ${overlaps.join(" and ")}.` : "This analysis has no episode here.";
  return `${origin === "added" ? "Marked by a person." : "From another analysis."} ${relation}`;
}

/** Who said what, where that needs saying. */
function provenance({ review, model, origin, verdict, carried_over }) {
  if (!review) return [];
  const deed = verdict === "confirmed" && origin === "added" ? "Added" : verdict[0].toUpperCase() + verdict.slice(1);
  const lines = [];
  if (verdict !== "unreviewed") lines.push(`${deed} by ${review.reviewer ?? "a former user"}, ${localTime(review.reviewed_at)}.`);
  if (model && carried_over) lines.push("Carried over from another analysis, which had an episode at the same time.");
  if (model && review.start_s !== null) lines.push(`The model's times are ${when(model)}.`);
  return lines;
}

export class EpisodeItem {
  node = element("li", { class: "finding" });
  #context;
  #entry;
  #shown;
  #head = element("button", { class: "head" });
  #facts = element("div", { class: "stack" });
  #body = element("div", { class: "body stack" }, this.#facts);
  #figures = element("details", {}, element("summary", {}, "Figures, explained"), element("div"));
  #still = {};

  constructor(context) {
    const { page, review, goTo } = (this.#context = context);
    this.#head.onclick = () => (this.#body.hidden ? goTo(this.#entry) : review.select(null));
    const about = ({ episode, review: own }) => (episode ? { episode } : { review: own.id });
    if (page.user.reviews) this.#body.append(commentForm("Add a comment", (text) => review.comment(text, about(this.#entry))));
    this.#figures.ontoggle = () => (wantsFigures = this.#figures.open);
    this.#body.append(this.#figures);
    this.node.append(this.#head, this.#body);
  }

  /** The comment that is being written, and the focus, outlast it. */
  show(entry, open) {
    this.#entry = entry;
    const peak = this.#context.peakOf(entry);
    const wanted = JSON.stringify([entry, open, peak]);
    if (this.#shown === wanted) return;
    this.#shown = wanted;
    if (this.#still.peak !== peak) this.#still = { peak, node: keyFrame(this.#context.review.keyFrame(peak)) };
    this.node.classList.toggle("struck", !entry.counts && !isPossible(entry));
    this.#head.ariaExpanded = String(open);
    this.#head.replaceChildren(this.#still.node, this.#title(entry), element("small", { class: "reason" }, entry.reason ?? withoutFinding(entry)));
    this.#body.hidden = !open;
    if (!open) return;
    this.#figures.open = wantsFigures;
    const focused = this.#facts.contains(document.activeElement) && document.activeElement.textContent;
    this.#facts.replaceChildren(...this.#about(entry, peak).filter(Boolean));
    [...this.#facts.querySelectorAll("button")].find((button) => button.textContent === focused)?.focus();
    this.#showFigures(entry);
  }

  #title(entry) {
    const comments = entry.review?.comments.length;
    const gist = entry.figures ? `Up to ${share(entry.figures.max_occupancy)} of the view` : "No figures";
    return element(
      "span",
      { class: "words" },
      element("span", { class: "row tight" }, element("strong", { class: "grow" }, `Episode ${entry.label}`), badge(entry)),
      element("span", { class: "number" }, `${when(entry)} · ${length(entry.end_s - entry.start_s)}`),
      element("small", { class: "muted" }, gist, comments ? ` · ${count(comments, "comment").replace(" ", "\u00a0")}` : ""),
    );
  }

  #about(entry, peak) {
    const { page, player } = this.#context;
    const { origin, review, verdict } = entry;
    const toPeak = element("button", { class: "link", onclick: () => player.seek(peak) }, `Peak at ${clock(peak)}`);
    const counted = verdict === "confirmed" ? "It still counts, since a person confirmed it." : "It does not count.";
    const lines = provenance(entry);
    return [
      element("p", {}, toPeak),
      page.user.reviews && this.#buttons(entry),
      isPossible(entry) && element("small", { class: "muted" }, "A possible episode counts only once it is confirmed."),
      origin === "earlier" && element("p", { class: "note" }, `This episode was reviewed on another analysis. ${counted}`),
      lines.length && element("small", { class: "muted" }, lines.join(" "), " ", this.#undo(entry)),
      review?.comments.length && element("ol", { class: "comments" }, ...review.comments.map((one) => commentItem(one, this.#context))),
    ];
  }

  #buttons(entry) {
    const { tasks } = this.#context;
    const button = (symbol, text, onclick, more) => element("button", { class: "small", onclick, ...more }, icon(symbol), text);
    const verdict = (name, symbol, text) =>
      button(symbol, text, (event) => tasks.judge(entry, name, event), { "aria-pressed": String(entry.verdict === name) });
    return element(
      "div",
      { class: "row tight" },
      element("div", { class: "joined" }, verdict("confirmed", "check", "Confirm"), verdict("rejected", "close", "Reject")),
      button("scissors", "Trim", () => tasks.trim(entry)),
      button("download", "Clip", () => tasks.clip(entry.clip)),
    );
  }

  #undo(entry) {
    const { page, tasks } = this.#context;
    const link = (text, task) => element("button", { class: "link", onclick: () => task(entry) }, text);
    if (!page.user.reviews) return null;
    if (!entry.model || entry.origin === "added") return link("Delete", tasks.remove);
    return entry.review.start_s !== null && link("Go back to them", tasks.untrim);
  }

  #showFigures({ model, review, figures }) {
    const note = (text) => element("p", { class: "muted" }, text);
    const hasOwnTimes = !model || review?.start_s != null;
    const whose = hasOwnTimes ? "Measured on all blood in view between these times." : "Measured by the model over this episode.";
    const parts = figures ? [note(whose), figureList(figures, model)] : [note("There are no figures: no frame between these times was measured, or they are over 30 minutes apart.")];
    this.#figures.lastChild.replaceChildren(...parts);
  }
}
