// Undo and redo. A state holds each class's mask, and whether the class is ticked to be saved.

const MAX_STEPS = 500;

export const saveCheckbox = (name) => document.querySelector(`[data-saves=${name}]`);

export class History {
  #masks;
  #onChange;
  #states;
  #index = 0;

  constructor(masks, onChange) {
    this.#masks = masks;
    this.#onChange = onChange;
    this.#states = [this.#snapshot()];
  }

  /** The current state as JSON, so that states are immutable and can be compared with ===. */
  get state() {
    return this.#states[this.#index];
  }

  get canUndo() {
    return this.#index > 0;
  }

  get canRedo() {
    return this.#index < this.#states.length - 1;
  }

  /** Records everything drawn since the last step as a new undo step. */
  commit() {
    const state = this.#snapshot();
    if (state === this.state) return;
    this.#states = [...this.#states.slice(0, this.#index + 1), state].slice(-MAX_STEPS);
    this.#index = this.#states.length - 1;
    this.#onChange();
  }

  /** Restores the masks to a state. By default, discards what was drawn since the last step. */
  restore(state = this.state) {
    for (const { name, runs, ticked } of JSON.parse(state)) {
      this.#masks[name].runs = runs;
      saveCheckbox(name).checked = ticked;
    }
  }

  move(steps) {
    this.#index = Math.max(0, Math.min(this.#states.length - 1, this.#index + steps));
    this.restore();
    this.#onChange();
  }

  #snapshot() {
    return JSON.stringify(Object.entries(this.#masks).map(([name, { runs }]) => ({ name, runs, ticked: saveCheckbox(name).checked })));
  }
}
