// Undo and redo. A state holds each class's mask, and whether the class is ticked to be saved.

const MOST_STEPS = 500;

export const tickOf = (name) => document.querySelector(`[data-saves=${name}]`);

export class History {
  #masks;
  #changed;
  #states;
  #place = 0;

  constructor(masks, changed) {
    this.#masks = masks;
    this.#changed = changed;
    this.#states = [this.#drawn()];
  }

  /** As text, so that states are compared with === and kept as they are. */
  get state() {
    return this.#states[this.#place];
  }

  get canUndo() {
    return this.#place > 0;
  }

  get canRedo() {
    return this.#place < this.#states.length - 1;
  }

  /** Makes a step of all that was drawn since the last one. */
  commit() {
    const state = this.#drawn();
    if (state === this.state) return;
    this.#states = [...this.#states.slice(0, this.#place + 1), state].slice(-MOST_STEPS);
    this.#place = this.#states.length - 1;
    this.#changed();
  }

  /** Shows a state. With none, it drops what was drawn since the last step. */
  show(state = this.state) {
    for (const { name, runs, ticked } of JSON.parse(state)) {
      this.#masks[name].runs = runs;
      tickOf(name).checked = ticked;
    }
  }

  move(steps) {
    this.#place = Math.max(0, Math.min(this.#states.length - 1, this.#place + steps));
    this.show();
    this.#changed();
  }

  #drawn() {
    return JSON.stringify(Object.entries(this.#masks).map(([name, { runs }]) => ({ name, runs, ticked: tickOf(name).checked })));
  }
}
