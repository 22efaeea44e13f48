// Mouse, pen and fingers. One finger draws and two move the picture; once a pen has been used, fingers only move it.

const MIDDLE_BUTTON = 4;
const ERASING_BUTTONS = 2 | 32; // the right one, and a pen's blunt end
const WHEEL_STEP = 1.002;
const LINE_HEIGHT = 30; // pixels, for a wheel that counts in lines

export function followPointers(stage, view, tools, isPanning) {
  const moving = new Map(); // pointers that move the picture → where each is
  let drawing = null;
  let hasPen = false;

  stage.addEventListener("pointerdown", (event) => {
    const at = view.onStage(event);
    const isFinger = event.pointerType === "touch";
    if (drawing && !(isFinger && drawing.pointerType === "touch")) return; // the hand that holds the pen
    hasPen ||= event.pointerType === "pen";
    if (!isFinger) moving.clear(); // a palm that came down first
    if (drawing) {
      tools.dropStroke();
      moving.set(drawing.pointerId, tools.cursor);
      tools.move(null);
      drawing = null;
    }
    if (moving.size || (isFinger && hasPen) || event.buttons & MIDDLE_BUTTON || isPanning()) {
      moving.set(event.pointerId, at);
    } else {
      drawing = event;
      tools.press(at, Boolean(event.buttons & ERASING_BUTTONS));
    }
    stage.setPointerCapture(event.pointerId);
  });

  stage.addEventListener("pointermove", (event) => {
    if (moving.has(event.pointerId)) {
      const before = grip(moving);
      const after = grip(moving.set(event.pointerId, view.onStage(event)));
      view.pan(after.x - before.x, after.y - before.y);
      if (before.spread && after.spread) view.zoom(after.spread / before.spread, after);
    } else if (drawing ? drawing.pointerId === event.pointerId : event.pointerType !== "touch") {
      for (const step of [...(event.getCoalescedEvents?.() ?? []), event]) tools.move(view.onStage(step));
    }
  });

  for (const type of ["pointerup", "pointercancel"]) {
    stage.addEventListener(type, (event) => {
      moving.delete(event.pointerId);
      if (drawing?.pointerId !== event.pointerId) return;
      drawing = null;
      if (type === "pointerup") tools.release(view.onStage(event));
      else tools.dropStroke();
    });
  }

  stage.addEventListener("pointerleave", () => drawing || tools.move(null));
  stage.addEventListener("contextmenu", (event) => event.preventDefault());
  stage.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      view.zoom(WHEEL_STEP ** (-event.deltaY * (event.deltaMode ? LINE_HEIGHT : 1)), view.onStage(event));
    },
    { passive: false },
  );
}

/** The middle of one or two pointers, and the distance between them. */
function grip(pointers) {
  const [a, b = a] = pointers.values();
  return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, spread: Math.hypot(a.x - b.x, a.y - b.y) };
}
