// The editor's page: loads a frame's masks, and joins the controls to the tools.

import { read } from "../api.js";
import { toast } from "../dialogs.js";
import { on } from "../dom.js";
import { History, tickOf } from "./history.js";
import { followKeys } from "./keys.js";
import { Mask } from "./mask.js";
import { followPointers } from "./pointers.js";
import { Saving } from "./saving.js";
import { Tools } from "./tools.js";
import { View } from "./view.js";

const SIZE_STEP = 1.45;
const control = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];

class Editor {
  guides = control("#guides");
  tool = "brush";
  #stage = control("#stage");
  #holdsSpace = false;

  constructor(frame, masks) {
    this.masks = masks;
    this.history = new History(masks, () => {
      this.saving.keepDraft();
      this.show();
    });
    this.tools = new Tools(this);
    this.saving = new Saving(frame, this);
    this.view = new View(this.#stage, control("#sheet"), frame, () => this.tools.showGuides());
    followPointers(this.#stage, this.view, this.tools, () => this.#isPanning);
    followKeys(this, this.#stage);
  }

  get className() {
    return control("[name=class]:checked").value;
  }

  set className(name) {
    control(`[name=class][value=${name}]`).checked = true;
  }

  get mask() {
    return this.masks[this.className];
  }

  /** In the picture's pixels. */
  get radius() {
    return SIZE_STEP ** control("#size").valueAsNumber;
  }

  get #isPanning() {
    return this.#holdsSpace || this.tool === "hand";
  }

  resize(steps) {
    control("#size").stepUp(steps);
    this.tools.showGuides();
  }

  holdToPan(holding) {
    this.#holdsSpace = holding;
    this.show();
  }

  /** A mask that has been drawn on is shown, and is saved. */
  commit() {
    tickOf(this.className).checked = true;
    this.history.commit();
    control("#bare").ariaPressed = "false";
  }

  show() {
    const { isOutlining } = this.tools;
    for (const button of all("[data-tool]")) button.ariaPressed = String(button.dataset.tool === this.tool);
    for (const canvas of all("[data-mask]")) canvas.classList.toggle("chosen", canvas.dataset.mask === this.className);
    control("#undo").disabled = !this.history.canUndo && !isOutlining;
    control("#redo").disabled = !this.history.canRedo;
    control("#sizing").hidden = isOutlining;
    control("#outlining").hidden = !isOutlining;
    control("#sheet").classList.toggle("magnified", this.view.scale > 2);
    this.#stage.classList.toggle("panning", this.#isPanning);
  }
}

function connect(editor, frame) {
  const { tools, history, view } = editor;
  const modelsMask = () => frame.files[`model-${editor.className}.png`];
  const actions = {
    "[data-tool]": ({ dataset }) => {
      editor.tool = dataset.tool;
      if (["brush", "eraser"].includes(editor.tool)) tools.dropCorners();
    },
    "[data-zoom]": ({ dataset }) => view.zoom(Number(dataset.zoom), tools.cursor ?? undefined),
    "[name=class]": () => {},
    "[data-saves]": () => history.commit(),
    "#fit": () => view.fit(),
    "#bare": (button) => (button.ariaPressed = String(button.ariaPressed !== "true")),
    "#undo": () => (tools.isOutlining ? tools.dropCorners(1) : history.move(-1)),
    "#redo": () => history.move(1),
    "#close": () => tools.close(),
    "#drop": () => tools.dropCorners(),
    "#clear": () => {
      editor.mask.runs = [];
      editor.commit();
    },
    "#reset": () => editor.mask.load(modelsMask()).then(() => history.commit(), cannotLoad), // ticks no class
  };
  for (const [selector, act] of Object.entries(actions)) {
    on("click", selector, (target) => {
      act(target);
      editor.saving.keepDraft(); // an open polygon follows the chosen tool and class
      tools.showGuides();
    });
  }
}

function cannotLoad() {
  toast("The masks could not be loaded. Check the connection, and reload the page.", { error: true });
}

async function load() {
  const root = control("#editor");
  const frame = await read(root.dataset.frame);
  const masks = Object.fromEntries(all("[data-mask]").map((canvas) => [canvas.dataset.mask, new Mask(canvas)]));
  const urlOf = (name) => frame.files[`${name}.png`] ?? frame.files[`model-${name}.png`];
  await Promise.all(Object.entries(masks).map(([name, mask]) => mask.load(urlOf(name))));
  return { root, frame, masks };
}

load().then(({ root, frame, masks }) => {
  const editor = new Editor(frame, masks);
  connect(editor, frame);
  editor.saving.restoreDraft();
  editor.show();
  root.inert = false;
}, cannotLoad);
