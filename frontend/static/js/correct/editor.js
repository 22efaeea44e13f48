// The mask editor's entry point: loads a frame's masks, and connects the controls to the tools.

import { get } from "../api.js";
import { toast } from "../dialogs.js";
import { find, on } from "../dom.js";
import { History, saveCheckbox } from "./history.js";
import { connectKeys } from "./keys.js";
import { Mask } from "./mask.js";
import { connectPointers } from "./pointers.js";
import { MaskSaver } from "./saving.js";
import { Tools } from "./tools.js";
import { View } from "./view.js";

const SIZE_STEP = 1.45;
const findAll = (selector) => [...document.querySelectorAll(selector)];

class Editor {
  guides = find("#guides");
  tool = "brush";
  #stage = find("#stage");
  #isSpaceHeld = false;

  constructor(frame, masks) {
    this.masks = masks;
    this.history = new History(masks, () => {
      this.saver.saveDraft();
      this.show();
    });
    this.tools = new Tools(this);
    this.saver = new MaskSaver(frame, this);
    this.view = new View(this.#stage, find("#sheet"), frame, () => this.tools.drawGuides());
    connectPointers(this.#stage, this.view, this.tools, () => this.#isPanning);
    connectKeys(this, this.#stage);
  }

  get className() {
    return find("[name=class]:checked").value;
  }

  set className(name) {
    find(`[name=class][value=${name}]`).checked = true;
  }

  get mask() {
    return this.masks[this.className];
  }

  /** The brush radius, in image pixels. */
  get radius() {
    return SIZE_STEP ** find("#size").valueAsNumber;
  }

  get #isPanning() {
    return this.#isSpaceHeld || this.tool === "hand";
  }

  resizeBrush(steps) {
    find("#size").stepUp(steps);
    this.tools.drawGuides();
  }

  holdToPan(holding) {
    this.#isSpaceHeld = holding;
    this.show();
  }

  /** Records an undo step for the current class, marks its mask to be saved, and makes the masks visible. */
  commit() {
    saveCheckbox(this.className).checked = true;
    this.history.commit();
    find("#bare").ariaPressed = "false";
  }

  show() {
    const { hasOpenPolygon } = this.tools;
    for (const button of findAll("[data-tool]")) button.ariaPressed = String(button.dataset.tool === this.tool);
    for (const canvas of findAll("[data-mask]")) canvas.classList.toggle("chosen", canvas.dataset.mask === this.className);
    find("#undo").disabled = !this.history.canUndo && !hasOpenPolygon;
    find("#redo").disabled = !this.history.canRedo;
    find("#sizing").hidden = hasOpenPolygon;
    find("#outlining").hidden = !hasOpenPolygon;
    find("#sheet").classList.toggle("magnified", this.view.scale > 2);
    this.#stage.classList.toggle("panning", this.#isPanning);
  }
}

function connectControls(editor, frame) {
  const { tools, history, view } = editor;
  const modelMaskUrl = () => frame.files[`model-${editor.className}.png`];
  const actions = {
    "[data-tool]": ({ dataset }) => {
      editor.tool = dataset.tool;
      if (["brush", "eraser"].includes(editor.tool)) tools.removeCorners();
    },
    "[data-zoom]": ({ dataset }) => view.zoom(Number(dataset.zoom), tools.cursor ?? undefined),
    "[name=class]": () => {},
    "[data-saves]": () => history.commit(),
    "#fit": () => view.fit(),
    "#bare": (button) => (button.ariaPressed = String(button.ariaPressed !== "true")),
    "#undo": () => (tools.hasOpenPolygon ? tools.removeCorners(1) : history.move(-1)),
    "#redo": () => history.move(1),
    "#close": () => tools.closePolygon(),
    "#drop": () => tools.removeCorners(),
    "#clear": () => {
      editor.mask.runs = [];
      editor.commit();
    },
    "#reset": () => editor.mask.load(modelMaskUrl()).then(() => history.commit(), showLoadError), // ticks no class
  };
  for (const [selector, action] of Object.entries(actions)) {
    on("click", selector, (target) => {
      action(target);
      editor.saver.saveDraft(); // an open polygon follows the chosen tool and class
      tools.drawGuides();
    });
  }
}

function showLoadError() {
  toast("The masks could not be loaded. Check the connection, and reload the page.", { error: true });
}

async function load() {
  const root = find("#editor");
  const frame = await get(root.dataset.frame);
  const masks = Object.fromEntries(findAll("[data-mask]").map((canvas) => [canvas.dataset.mask, new Mask(canvas)]));
  const urlOf = (name) => frame.files[`${name}.png`] ?? frame.files[`model-${name}.png`];
  await Promise.all(Object.entries(masks).map(([name, mask]) => mask.load(urlOf(name))));
  return { root, frame, masks };
}

load().then(({ root, frame, masks }) => {
  const editor = new Editor(frame, masks);
  connectControls(editor, frame);
  editor.saver.restoreDraft();
  editor.show();
  root.inert = false;
}, showLoadError);
