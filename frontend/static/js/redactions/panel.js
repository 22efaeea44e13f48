// Lists a case's redactions, and lets a reviewer hide or restore an area.
//
// Rendering the outputs again takes minutes, with no video meanwhile, so changes can be collected and sent together.

import { get, send } from "../api.js";
import { confirmDialog, toast } from "../dialogs.js";
import { element, find, on } from "../dom.js";
import { clamp, formatTimeRange } from "../format.js";
import { BoxLayer } from "./boxes.js";

const RANGE_S = 10;
const REDRAWN = "The video, clips and PDFs of this case are drawn again, and cannot be opened until then. The figures and the review stay.";
const DELETED = "Dataset exports and synthetic sets that may show it are deleted, as are unfinished runs on them.";
const FRAMES_DELETED = "Frames taken for correction in that time are also deleted, with their corrections.";
const SHOWN_TO_ALL = "Anything that was hidden there will be visible. The audit log records who restored it.";

function redactionLabel({ kind, box }) {
  if (kind === "text") return "Text";
  if (kind === "outside") return box ? "Inset from another camera" : "Outside the body, or no picture";
  return box ? "Area hidden by hand" : "Blurred by hand";
}

class Redactions {
  #hidden = [];
  #toHide = [];
  #toRestore = [];
  #highlighted = null;
  #context;
  #layer;
  #url;

  constructor(context) {
    const { page, player, timeline } = (this.#context = context);
    this.#url = `/api/v1/cases/${page.case}/redactions/`;
    this.#layer = new BoxLayer(find(".screen"), page.frameSize);
    timeline.addEventListener("view", () => this.#drawLane());
    player.addEventListener("time", () => this.#outline());
    if (!page.user.reviews) return;
    on("click", "[data-hides]", ({ dataset }) => this.#startMarking(dataset.hides === "box"));
    find("#unapplied [data-apply]").onclick = () => this.#apply();
    find("#unapplied [data-discard]").onclick = () => this.#discard();
    window.addEventListener("beforeunload", (event) => this.#unapplied && event.preventDefault());
  }

  get #unapplied() {
    return this.#toHide.length + this.#toRestore.length;
  }

  async load() {
    this.#hidden = (await get(`${this.#url}?analysis=${this.#context.page.analysis}`)).redactions;
    this.#draw();
  }

  #startMarking(withBox) {
    const { page, player, editor } = this.#context;
    const start_s = withBox ? 0 : clamp(player.time, 0, Math.max(page.duration - RANGE_S, 0));
    const save = (span) => {
      if (withBox && !this.#layer.box) return toast("Drag over the picture to mark the area.", { error: true });
      this.#toHide.push({ ...span, box: this.#layer.box });
      editor.close();
      this.#apply();
    };
    player.video?.pause();
    editor.open({
      title: withBox ? "Drag over the area" : "Blur the whole picture",
      action: withBox ? "Hide area" : "Blur",
      span: { start_s, end_s: withBox ? page.duration : Math.min(start_s + RANGE_S, page.duration) },
      save,
      onClose: () => this.#layer.stop(),
    });
    if (withBox) this.#layer.start();
  }

  #restore(redaction) {
    this.#toRestore.push(redaction);
    this.#apply();
  }

  #discard() {
    [this.#toHide, this.#toRestore] = [[], []];
    this.#draw();
  }

  async #apply() {
    this.#draw();
    const [hide, restore] = [this.#toHide, this.#toRestore];
    const notes = [restore.length && SHOWN_TO_ALL, REDRAWN, hide.length && DELETED, hide.some(({ box }) => !box) && FRAMES_DELETED];
    const question = this.#unapplied > 1 ? `Apply these ${this.#unapplied} changes?` : `${hide.length ? "Hide" : "Restore"} this in every picture of the case?`;
    if (!(await confirmDialog(question, { detail: notes.filter(Boolean).join(" "), action: "Apply", cancelLabel: "Not yet" }))) {
      return find("#unapplied").scrollIntoView({ block: "nearest" });
    }
    try {
      await send("POST", this.#url, { hide, restore, analysis: this.#context.page.analysis });
      this.#discard();
      location.hash = `t=${Number(this.#context.player.time.toFixed(3))}`;
      scrollTo(0, 0); // where the progress will be
      location.reload(); // the video that the page holds has been deleted
    } catch ({ message, status }) {
      toast(message, { error: true });
      if (status !== 409) return;
      this.#toRestore = [];
      await this.load();
    }
  }

  #draw() {
    const rows = this.#hidden.map((redaction) => this.#renderRow(redaction));
    find("#redactions ul").replaceChildren(...(rows.length ? rows : [element("li", { class: "muted" }, "Nothing is listed.")]));
    const bar = find("#unapplied");
    if (bar) {
      bar.hidden = !this.#unapplied;
      bar.firstElementChild.textContent = `${this.#unapplied} ${this.#unapplied > 1 ? "changes are" : "change is"} not applied yet`;
    }
    this.#drawLane();
    this.#outline();
  }

  #renderRow(redaction) {
    const label = `${redactionLabel(redaction)}, ${formatTimeRange(redaction)}`;
    const restoring = this.#toRestore.includes(redaction);
    const restore = { class: "quiet small", "aria-label": `Restore: ${label}`, disabled: restoring, onclick: () => this.#restore(redaction) };
    return element(
      "li",
      {},
      element("button", { class: "link number", onclick: () => this.#highlight(redaction) }, formatTimeRange(redaction)),
      element("span", { class: "grow muted" }, redactionLabel(redaction)),
      this.#context.page.user.reviews && element("button", restore, "Restore"),
    );
  }

  /** Seeks to a redaction and outlines it, to distinguish it from others at the same time. */
  #highlight(redaction) {
    this.#highlighted = redaction;
    this.#context.player.seek(redaction.start_s);
    find(".screen").scrollIntoView({ block: "nearest" });
  }

  #drawLane() {
    const { timeline } = this.#context;
    const marks = [...this.#hidden, ...this.#toHide].map((redaction) => {
      const [left, right] = [redaction.start_s, redaction.end_s].map((seconds) => clamp(timeline.positionOf(seconds), -0.1, 1.1));
      const isUnapplied = this.#toHide.includes(redaction);
      const mark = element("span", { title: `${redactionLabel(redaction)}, ${formatTimeRange(redaction)}`, onclick: () => this.#highlight(redaction) });
      mark.classList.toggle("whole", !redaction.box);
      mark.classList.toggle("unapplied", isUnapplied);
      Object.assign(mark.style, { left: `${left * 100}%`, width: `${(right - left) * 100}%` });
      return mark;
    });
    find("#hidden-lane div").replaceChildren(...marks);
  }

  #outline() {
    const { time, video } = this.#context.player;
    const isNow = (redaction) => video && redaction && redaction.start_s <= time && time < redaction.end_s;
    if (!isNow(this.#highlighted)) this.#highlighted = null;
    this.#layer.outline([...this.#toHide, ...this.#toRestore, this.#highlighted].filter(isNow).map(({ box }) => box));
  }
}

export function connectRedactions(context) {
  new Redactions(context).load().catch(({ message }) => toast(message, { error: true }));
  document.addEventListener("refreshed", () => {
    const isBusy = context.editor?.isOpen || find("dialog[open], textarea:focus, #unapplied:not([hidden])");
    if (!context.page.picturesWithheld || !find("#redrawing").hidden) return;
    if (isBusy) toast("The pictures are ready. Reload the page to see them.");
    else location.reload();
  });
}
