// The editor's keys. Most press the control that has them in its data-key.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const STEP = 8; // screen pixels; one with Shift

const control = (selector) => document.querySelector(selector);

export function followKeys(editor, stage) {
  const { tools, view } = editor;
  let pressing = false;

  function withControl({ key, shiftKey }) {
    return { z: shiftKey ? "#redo" : "#undo", y: "#redo", s: "#save", enter: "#save-next" }[key.toLowerCase()];
  }

  function moveCursor([across, down], step) {
    const { x, y } = tools.cursor ?? view.middle;
    const [wantedX, wantedY] = [x + across * step, y + down * step];
    const within = (at, side) => Math.max(0, Math.min(side, at));
    const at = { x: within(wantedX, stage.clientWidth), y: within(wantedY, stage.clientHeight) };
    if (at.x !== wantedX || at.y !== wantedY) view.pan(at.x - wantedX, at.y - wantedY);
    tools.move(at);
  }

  /** Gives true if the key was the editor's. */
  function handle(event) {
    const { key, target, repeat } = event;
    const commands = (event.ctrlKey || event.metaKey) && !event.altKey; // both together are AltGr, which types [ and ]
    const pressed = control(commands ? withControl(event) : `[data-key~="${CSS.escape(key.toLowerCase())}"]`);
    if (pressed) pressed.click();
    else if (commands) return false;
    else if (key === "[" || key === "]") editor.resize(key === "[" ? -1 : 1);
    else if (key === "Escape") tools.dropCorners();
    else if (key === "Backspace" && tools.isOutlining) tools.dropCorners(1);
    else if (key.toLowerCase() === "f") tools.close();
    else if (key === " " && (target === stage || stage.matches(":hover"))) editor.holdToPan(true);
    else if (target !== stage) return false;
    else if (key in ARROWS) moveCursor(ARROWS[key], event.shiftKey ? 1 : STEP);
    else if (key !== "Enter") return false;
    else if (!repeat) {
      pressing = true;
      tools.press(tools.cursor ?? view.middle, false);
    }
    return true;
  }

  document.addEventListener("keydown", (event) => {
    const elsewhere = event.target.matches("select") || control("dialog[open], #editor[inert]");
    if (!elsewhere && !(event.altKey && event.key.startsWith("Arrow")) && handle(event)) event.preventDefault();
  });
  document.addEventListener("keyup", ({ key }) => {
    if (key === " ") editor.holdToPan(false);
    if (key !== "Enter" || !pressing) return;
    pressing = false;
    tools.release(tools.cursor ?? view.middle);
  });
  addEventListener("blur", () => editor.holdToPan(false));
}
