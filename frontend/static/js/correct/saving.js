// Saves the masks. Until then the tab keeps a draft, which outlasts a reload, a crash and an expired login.

import { read, send } from "../api.js";
import { ask, toast, toastOnNextPage } from "../dialogs.js";

const control = (selector) => document.querySelector(selector);

export class Saving {
  #root = control("#editor");
  #frame;
  #masks;
  #history;
  #saved;
  #busy = false;

  constructor(frame, masks, history) {
    [this.#frame, this.#masks, this.#history, this.#saved] = [frame, masks, history, history.state];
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
    if (draft && draft.state !== this.#saved) {
      this.#frame.version = draft.version;
      this.#history.show(draft.state);
      this.#history.commit();
      toast("Your unsaved changes are back. Undo drops them.");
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
    if (this.#isUnsaved) sessionStorage.setItem(this.#key, JSON.stringify({ version, state: this.#history.state }));
  }

  get #key() {
    return `trocar.draft.${this.#frame.id}`;
  }

  get #isUnsaved() {
    return this.#history.state !== this.#saved;
  }

  async #save() {
    if (this.#busy) return false;
    this.#busy = true;
    try {
      this.#root.dispatchEvent(new Event("saving"));
      return await this.#put();
    } catch (fault) {
      toast(`Not saved. ${fault.message} Your changes are kept in this tab.`, { error: true });
      return false;
    } finally {
      this.#busy = false;
    }
  }

  async #put() {
    const [{ state }, url, body] = [this.#history, this.#root.dataset.frame, new FormData()];
    const names = [...document.querySelectorAll("[data-saves]:checked")].map(({ dataset }) => dataset.saves);
    const pngs = await Promise.all(names.map((name) => this.#masks[name].png()));
    names.forEach((name, place) => body.set(name, pngs[place], `${name}.png`));
    body.set("version", this.#frame.version);
    if (control("#dataset").value) body.set("dataset", control("#dataset").value);
    try {
      this.#frame = await send("PUT", `${url}correction/`, body);
    } catch (fault) {
      if (fault.status !== 409) throw fault;
      const { version } = await read(url);
      if (!(await ask(fault.message, { detail: "Saving puts your masks in place of theirs.", action: "Save mine" }))) return false;
      this.#frame.version = version;
      return this.#put();
    }
    this.#saved = state;
    this.keepDraft();
    return true;
  }

  #abandon(address) {
    this.#saved = this.#history.state;
    this.keepDraft();
    location.assign(address);
  }
}
