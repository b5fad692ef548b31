// Zoom and pan, by the buttons, the keyboard, the wheel with Ctrl, and dragging.

const MOST_ZOOM = 64, KEY_STEP = 40, LEAST_DRAG = 5;
let dragged = 0; // How far the pointer has moved since it was pressed.
let lastPointer = null;

const clamped = (value, low, high) => Math.min(Math.max(value, low), high);

function look(zoom, middle) {
  zoom = clamped(zoom, 1, MOST_ZOOM);
  canvas.classList.toggle("zoomed", zoom > 1);
  changeView({ zoom, middle: middle.map((share) => clamped(share, 0.5 / zoom, 1 - 0.5 / zoom)) });
}

const panBy = (...pixels) => look(view.zoom, view.middle.map((share, axis) => share + pixels[axis] / mapSize()[axis]));
const positionOf = (row) => (spots[row] ? [acrossMap[row], downMap[row]] : view.middle);
const bringIntoView = (row) => look(view.zoom, positionOf(row));
const zoomBy = (factor) => look(view.zoom * factor, positionOf(view.chosenRow));

// What lies under the pointer stays there.
function zoomAt({ offsetX, offsetY }, factor) {
  const zoom = clamped(view.zoom * factor, 1, MOST_ZOOM);
  const away = [offsetX, offsetY].map((at, axis) => (at - canvasSize()[axis] / 2) / mapSize()[axis]);
  look(zoom, view.middle.map((share, axis) => share + away[axis] * (1 - view.zoom / zoom)));
}

const MAP_KEYS = {
  "+": () => zoomBy(2),
  "=": () => zoomBy(2),
  "-": () => zoomBy(1 / 2),
  0: () => zoomBy(0),
  ArrowLeft: () => panBy(-KEY_STEP, 0),
  ArrowRight: () => panBy(KEY_STEP, 0),
  ArrowUp: () => panBy(0, -KEY_STEP),
  ArrowDown: () => panBy(0, KEY_STEP),
};

for (const control of document.querySelectorAll("[data-zoom]")) {
  control.addEventListener("click", () => zoomBy(Number(control.dataset.zoom)));
}
canvas.addEventListener("keydown", (event) => {
  if (!MAP_KEYS[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  MAP_KEYS[event.key]();
});
canvas.addEventListener("wheel", (event) => {
  if (!event.ctrlKey && !event.metaKey) return; // The wheel alone scrolls the page. A pinch comes with Ctrl.
  event.preventDefault();
  zoomAt(event, 2 ** -clamped(event.deltaY / 50, -0.5, 0.5));
}, { passive: false });
canvas.addEventListener("dblclick", (event) => zoomAt(event, 2));
canvas.addEventListener("pointerdown", (event) => ([dragged, lastPointer] = [0, event]));
canvas.addEventListener("pointermove", (event) => {
  if (!event.buttons || event.pointerId !== lastPointer?.pointerId || view.zoom === 1) return;
  const step = [lastPointer.clientX - event.clientX, lastPointer.clientY - event.clientY];
  [dragged, lastPointer] = [dragged + Math.hypot(...step), event];
  panBy(...step);
});
addEventListener("pointerup", () => (lastPointer = null));
