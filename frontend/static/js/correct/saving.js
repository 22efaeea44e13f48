// Saves the masks. Until then the tab keeps a draft, which outlasts a reload, a crash and an expired login.
// The draft holds all that decides what is saved: the masks, the ticks, the dataset and any open polygon.

import { read, send } from "../api.js";
import { ask, toast, toastOnNextPage } from "../dialogs.js";

const control = (selector) => document.querySelector(selector);

export class Saving {
  #root = control("#editor");
  #dataset = control("#dataset");
  #frame;
  #masks;
  #history;
  #tools;
  #saved;
  #busy = false;

  constructor(frame, { masks, history, tools }) {
    [this.#frame, this.#masks, this.#history, this.#tools] = [frame, masks, history, tools];
    this.#saved = this.#current;
    this.#dataset.onchange = () => this.keepDraft();
    addEventListener("beforeunload", (event) => this.#isUnsaved && event.preventDefault());
    control("#save").onclick = () => this.#save();
    control("#save-next").onclick = async () => {
      if (!(await this.#save()) || this.#isUnsaved) return;
      toastOnNextPage("The frame is saved.");
      location.assign(this.#root.dataset.next);
    };
    control("#withdraw").addEventListener("done", () => this.#abandon(location.href));
    control("#discard").addEventListener("done", () => this.#abandon(this.#root.dataset.next));
  }

  /** As a step that can be undone. It keeps the version that it began from, so saving it overwrites nobody unasked. */
  restoreDraft() {
    const draft = JSON.parse(sessionStorage.getItem(this.#key));
    if (draft) {
      if ([...this.#dataset.options].some(({ value }) => value === draft.dataset)) this.#dataset.value = draft.dataset;
      if (draft.outline) this.#tools.outline = draft.outline;
      this.#history.show(draft.state);
      this.#history.commit();
    }
    if (this.#isUnsaved) {
      this.#frame.version = draft.version;
      toast("Your unsaved changes are back. Undo drops what was drawn or ticked.");
    }
    this.keepDraft();
  }

  keepDraft() {
    const { correction, version } = this.#frame;
    const [tone, words] = this.#isUnsaved
      ? ["caution", "Unsaved changes"]
      : correction
        ? ["good", "Saved"]
        : ["", "As the model drew it"];
    Object.assign(control("#status"), { className: `badge ${tone}`, textContent: words });
    control("#withdraw").hidden = !correction;
    sessionStorage.removeItem(this.#key);
    if (this.#isUnsaved) sessionStorage.setItem(this.#key, JSON.stringify({ version, outline: this.#tools.outline, ...this.#current }));
  }

  get #key() {
    return `trocar.correction.${this.#frame.id}`;
  }

  get #current() {
    return { state: this.#history.state, dataset: this.#dataset.value };
  }

  get #isUnsaved() {
    const { state, dataset } = this.#current;
    return state !== this.#saved.state || dataset !== this.#saved.dataset || this.#tools.isOutlining;
  }

  async #save() {
    if (this.#busy) return false;
    this.#busy = true;
    try {
      this.#tools.close();
      this.#tools.dropCorners(); // one or two corners enclose nothing
      return await this.#put();
    } catch (fault) {
      toast(`Not saved. ${fault.message} Your changes are kept in this tab.`, { error: true });
      return false;
    } finally {
      this.#busy = false;
    }
  }

  async #put() {
    const [{ state, dataset }, url, body] = [this.#current, this.#root.dataset.frame, new FormData()];
    const names = [...document.querySelectorAll("[data-saves]:checked")].map(({ dataset }) => dataset.saves);
    const pngs = await Promise.all(names.map((name) => this.#masks[name].png()));
    names.forEach((name, place) => body.set(name, pngs[place], `${name}.png`));
    body.set("version", this.#frame.version);
    if (dataset) body.set("dataset", dataset);
    try {
      this.#frame = await send("PUT", `${url}correction/`, body);
    } catch (fault) {
      if (fault.status !== 409) throw fault;
      const { version } = await read(url);
      if (!(await ask(fault.message, { detail: "Saving puts your masks in place of theirs.", action: "Save mine" }))) return false;
      this.#frame.version = version;
      return this.#put();
    }
    this.#saved = { state, dataset: this.#frame.correction.dataset };
    if (!dataset) this.#showCreatedDataset();
    this.keepDraft();
    return true;
  }

  #showCreatedDataset() {
    const option = this.#dataset.querySelector("[data-name]");
    Object.assign(option, { value: this.#saved.dataset, text: option.dataset.name });
  }

  #abandon(address) {
    this.#saved = this.#current;
    this.#tools.dropCorners();
    this.keepDraft();
    location.assign(address);
  }
}
