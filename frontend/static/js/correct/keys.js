// The editor's keyboard shortcuts. Most click the control that lists the key in its data-key.

import { find } from "../dom.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const STEP_PX = 8; // screen pixels; one with Shift

export function connectKeys(editor, stage) {
  const { tools, view } = editor;
  let pressing = false;

  function ctrlShortcutTarget({ key, shiftKey }) {
    return { z: shiftKey ? "#redo" : "#undo", y: "#redo", s: "#save", enter: "#save-next" }[key.toLowerCase()];
  }

  function moveCursor([dx, dy], step) {
    const { x, y } = tools.cursor ?? view.centre;
    const [wantedX, wantedY] = [x + dx * step, y + dy * step];
    const clampTo = (at, side) => Math.max(0, Math.min(side, at));
    const at = { x: clampTo(wantedX, stage.clientWidth), y: clampTo(wantedY, stage.clientHeight) };
    if (at.x !== wantedX || at.y !== wantedY) view.pan(at.x - wantedX, at.y - wantedY);
    tools.move(at);
  }

  /** Handles a key press, and returns whether it was an editor shortcut. */
  function handleKey(event) {
    const { key, target, repeat } = event;
    const hasModifier = (event.ctrlKey || event.metaKey) && !event.altKey; // both together are AltGr, which types [ and ]
    const button = find(hasModifier ? ctrlShortcutTarget(event) : `[data-key~="${CSS.escape(key.toLowerCase())}"]`);
    if (button) button.click();
    else if (hasModifier) return false;
    else if (key === "[" || key === "]") editor.resizeBrush(key === "[" ? -1 : 1);
    else if (key === "Escape") tools.removeCorners();
    else if (key === "Backspace" && tools.hasOpenPolygon) tools.removeCorners(1);
    else if (key.toLowerCase() === "f") tools.closePolygon();
    else if (key === " " && (target === stage || stage.matches(":hover"))) editor.holdToPan(true);
    else if (target !== stage) return false;
    else if (key in ARROWS) moveCursor(ARROWS[key], event.shiftKey ? 1 : STEP_PX);
    else if (key !== "Enter") return false;
    else if (!repeat) {
      pressing = true;
      tools.press(tools.cursor ?? view.centre, false);
    }
    return true;
  }

  document.addEventListener("keydown", (event) => {
    const elsewhere = event.target.matches("select") || find("dialog[open], #editor[inert]");
    if (!elsewhere && !(event.altKey && event.key.startsWith("Arrow")) && handleKey(event)) event.preventDefault();
  });
  document.addEventListener("keyup", ({ key }) => {
    if (key === " ") editor.holdToPan(false);
    if (key !== "Enter" || !pressing) return;
    pressing = false;
    tools.release(tools.cursor ?? view.centre);
  });
  addEventListener("blur", () => editor.holdToPan(false));
}
