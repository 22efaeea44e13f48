// Saves the masks. Until then the tab keeps a draft, which survives a reload, a crash and an expired login.
// The draft holds the masks, the ticked classes, the dataset and any open polygon.

import { get, send } from "../api.js";
import { confirmDialog, toast, toastOnNextPage } from "../dialogs.js";
import { find } from "../dom.js";

export class MaskSaver {
  #root = find("#editor");
  #dataset = find("#dataset");
  #frame;
  #masks;
  #history;
  #tools;
  #saved;
  #busy = false;

  constructor(frame, { masks, history, tools }) {
    [this.#frame, this.#masks, this.#history, this.#tools] = [frame, masks, history, tools];
    this.#saved = this.#current;
    this.#dataset.onchange = () => this.saveDraft();
    addEventListener("beforeunload", (event) => this.#isUnsaved && event.preventDefault());
    find("#save").onclick = () => this.#save();
    find("#save-next").onclick = async () => {
      if (!(await this.#save()) || this.#isUnsaved) return;
      toastOnNextPage("The frame is saved.");
      location.assign(this.#root.dataset.next);
    };
    find("#withdraw").addEventListener("done", () => this.#discardAndGoTo(location.href));
    find("#discard").addEventListener("done", () => this.#discardAndGoTo(this.#root.dataset.next));
  }

  /** Restores the draft as an undoable step. It keeps its base version, so saving still detects another user's changes. */
  restoreDraft() {
    const draft = JSON.parse(sessionStorage.getItem(this.#key));
    if (draft) {
      if ([...this.#dataset.options].some(({ value }) => value === draft.dataset)) this.#dataset.value = draft.dataset;
      if (draft.outline) this.#tools.outline = draft.outline;
      this.#history.restore(draft.state);
      this.#history.commit();
    }
    if (this.#isUnsaved) {
      this.#frame.version = draft.version;
      toast("Your unsaved changes are back. Use Undo to discard them.");
    }
    this.saveDraft();
  }

  saveDraft() {
    const { correction, version } = this.#frame;
    const [tone, label] = this.#isUnsaved
      ? ["caution", "Unsaved changes"]
      : correction
        ? ["good", "Saved"]
        : ["", "As the model drew it"];
    Object.assign(find("#status"), { className: `badge ${tone}`, textContent: label });
    find("#withdraw").hidden = !correction;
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
    return state !== this.#saved.state || dataset !== this.#saved.dataset || this.#tools.hasOpenPolygon;
  }

  async #save() {
    if (this.#busy) return false;
    this.#busy = true;
    try {
      this.#tools.closePolygon();
      this.#tools.removeCorners(); // one or two corners enclose nothing
      return await this.#upload();
    } catch (error) {
      toast(`Not saved. ${error.message} Your changes are kept in this tab.`, { error: true });
      return false;
    } finally {
      this.#busy = false;
    }
  }

  async #upload() {
    const [{ state, dataset }, url, body] = [this.#current, this.#root.dataset.frame, new FormData()];
    const names = [...document.querySelectorAll("[data-saves]:checked")].map(({ dataset }) => dataset.saves);
    const pngs = await Promise.all(names.map((name) => this.#masks[name].png()));
    names.forEach((name, index) => body.set(name, pngs[index], `${name}.png`));
    body.set("version", this.#frame.version);
    if (dataset) body.set("dataset", dataset);
    try {
      this.#frame = await send("PUT", `${url}correction/`, body);
    } catch (error) {
      if (error.status !== 409) throw error;
      const { version } = await get(url);
      if (!(await confirmDialog(error.message, { detail: "Saving replaces their masks with yours.", action: "Save mine" }))) return false;
      this.#frame.version = version;
      return this.#upload();
    }
    this.#saved = { state, dataset: this.#frame.correction.dataset };
    if (!dataset) this.#showCreatedDataset();
    this.saveDraft();
    return true;
  }

  #showCreatedDataset() {
    const option = this.#dataset.querySelector("[data-name]");
    Object.assign(option, { value: this.#saved.dataset, text: option.dataset.name });
  }

  #discardAndGoTo(url) {
    this.#saved = this.#current;
    this.#tools.removeCorners();
    this.saveDraft();
    location.assign(url);
  }
}
