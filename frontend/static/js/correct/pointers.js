// Mouse, pen and touch input. One finger draws, and two pan and zoom. Once a pen has been used, fingers never draw.

const MIDDLE_BUTTON = 4;
const ERASING_BUTTONS = 2 | 32; // the right button, and a pen's eraser end
const WHEEL_STEP = 1.002;
const LINE_HEIGHT = 30; // pixels, for a wheel that counts in lines

export function connectPointers(stage, view, tools, isPanning) {
  const panning = new Map(); // pointer id → position, of the pointers that pan
  let drawing = null;
  let hasPen = false;

  stage.addEventListener("pointerdown", (event) => {
    const at = view.pointerPosition(event);
    const isFinger = event.pointerType === "touch";
    if (drawing && !(isFinger && drawing.pointerType === "touch")) return; // ignore the hand that holds the pen
    hasPen ||= event.pointerType === "pen";
    if (!isFinger) panning.clear(); // forget a palm that touched first
    if (drawing) {
      tools.cancelStroke();
      panning.set(drawing.pointerId, tools.cursor);
      tools.move(null);
      drawing = null;
    }
    if (panning.size || (isFinger && hasPen) || event.buttons & MIDDLE_BUTTON || isPanning()) {
      panning.set(event.pointerId, at);
    } else {
      drawing = event;
      tools.press(at, Boolean(event.buttons & ERASING_BUTTONS));
    }
    stage.setPointerCapture(event.pointerId);
  });

  stage.addEventListener("pointermove", (event) => {
    if (panning.has(event.pointerId)) {
      const before = measurePinch(panning);
      const after = measurePinch(panning.set(event.pointerId, view.pointerPosition(event)));
      view.pan(after.x - before.x, after.y - before.y);
      if (before.spread && after.spread) view.zoom(after.spread / before.spread, after);
    } else if (drawing ? drawing.pointerId === event.pointerId : event.pointerType !== "touch") {
      for (const step of [...(event.getCoalescedEvents?.() ?? []), event]) tools.move(view.pointerPosition(step));
    }
  });

  for (const type of ["pointerup", "pointercancel"]) {
    stage.addEventListener(type, (event) => {
      panning.delete(event.pointerId);
      if (drawing?.pointerId !== event.pointerId) return;
      drawing = null;
      if (type === "pointerup") tools.release(view.pointerPosition(event));
      else tools.cancelStroke();
    });
  }

  stage.addEventListener("pointerleave", () => drawing || tools.move(null));
  stage.addEventListener("contextmenu", (event) => event.preventDefault());
  stage.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      view.zoom(WHEEL_STEP ** (-event.deltaY * (event.deltaMode ? LINE_HEIGHT : 1)), view.pointerPosition(event));
    },
    { passive: false },
  );
}

/** Returns the midpoint of one or two pointers, and the distance between them. */
function measurePinch(pointers) {
  const [a, b = a] = pointers.values();
  return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, spread: Math.hypot(a.x - b.x, a.y - b.y) };
}
