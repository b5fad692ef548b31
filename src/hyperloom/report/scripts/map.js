// Draw the map.

const MARGIN = 18, REACH = 20, MOST_NAMED_ROWS = 60;
const canvas = byId("points");

// The middle of the view is in shares of the whole map's width and height.
const view = { zoom: 1, middle: [0.5, 0.5], soleKey: null, chosenRow: null };
let spots = []; // Where each drawn row is, in CSS pixels.

function inUnitRange(values) {
  const low = Math.min(...values), span = Math.max(...values) - low;
  return values.map((value) => (span ? (value - low) / span : 0.5));
}

const [acrossMap, downMap] = [atlas.x, atlas.y].map(inUnitRange);
const canvasSize = () => [canvas.clientWidth, canvas.clientHeight];
const mapSize = () => canvasSize().map((length) => (length - 2 * MARGIN) * view.zoom);
const isShown = (row) => view.soleKey === null || keyOf[row] === view.soleKey;
const drawnNearest = (row) => (atlas.nearest[row] ?? []).filter((other) => Number.isInteger(other) && other < drawn);

function draw() {
  const [width, height] = canvasSize(), [across, down] = mapSize(), [left, top] = view.middle;
  const density = Math.max(2, devicePixelRatio); // Sharp on paper too.
  Object.assign(canvas, { width: density * width, height: density * height });
  const pen = canvas.getContext("2d");
  pen.scale(density, density);
  spots = acrossMap.map((x, row) => [width / 2 + (x - left) * across, height / 2 + (downMap[row] - top) * down]);
  const inView = [...spots.keys()].filter((row) => spots[row].every((at, axis) => at >= 0 && at <= [width, height][axis]));
  const radius = Math.min(5, Math.max(1.5, (0.17 * width * Math.sqrt(view.zoom)) / Math.sqrt(drawn)));
  for (const row of inView) {
    pen.globalAlpha = isShown(row) ? 0.85 : 0.07;
    mark(pen, keyOf[row], spots[row], radius);
  }
  pen.globalAlpha = 1;
  drawChosen(pen);
  const shown = inView.filter(isShown), write = labeller(pen, width);
  const byName = view.zoom > 1 && shown.length <= MOST_NAMED_ROWS;
  // Where names collide, the chosen row's wins, and then those of its most similar rows.
  const named = [view.chosenRow, ...(byName ? [...drawnNearest(view.chosenRow), ...shown] : [])];
  for (const row of named.filter((row) => inView.includes(row))) {
    write(shortened(atlas.ids[row], LONGEST_ON_MAP), spots[row][0], spots[row][1] - 18);
  }
  if (!byName) nameClasses(shown, write);
}

// Ring the chosen row, and join it to its most similar rows, wherever the map has put them.
function drawChosen(pen) {
  const spot = spots[view.chosenRow];
  byId("ring").hidden = !spot;
  if (spot) Object.assign(byId("ring").style, { left: `${spot[0]}px`, top: `${spot[1]}px` });
  pen.strokeStyle = "#1b2430";
  for (const [x, y] of drawnNearest(view.chosenRow).map((row) => spots[row])) {
    pen.beginPath();
    if (spot) pen.moveTo(...spot);
    pen.lineTo(x, y);
    pen.moveTo(x + 5, y);
    pen.arc(x, y, 5, 0, 2 * Math.PI);
    pen.stroke();
  }
}

// Return a function that writes a name on the map, unless an earlier one is in the way.
function labeller(pen, width) {
  Object.assign(pen, { font: `600 12px ${getComputedStyle(canvas).fontFamily}`, textAlign: "center", textBaseline: "middle" });
  const taken = [];
  return (name, centre, level) => {
    const half = pen.measureText(name).width / 2 + 5;
    const x = Math.min(Math.max(centre, half), width - half), y = Math.max(10, level);
    if (taken.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < 18)) return;
    taken.push({ x, y, half });
    pen.fillStyle = "#ffffffe0";
    pen.beginPath();
    pen.roundRect(x - half, y - 9, 2 * half, 17, 5);
    pen.fill();
    pen.fillStyle = "#1b2430";
    pen.fillText(name, x, y);
  };
}

// Write each class's name where its rows are densest, or above them if they are few.
function nameClasses(rows, write) {
  for (const key of atlas.levels ? [] : atlas.legend.keys()) {
    const some = rows.filter((row) => keyOf[row] === key).slice(-150).map((row) => spots[row]);
    if (!some.length) continue;
    const crowds = some.map(([x, y]) => some.reduce((sum, [a, b]) => sum + 1 / (30 + Math.hypot(a - x, b - y)), 0));
    const [x, y] = some[crowds.indexOf(Math.max(...crowds))];
    write(nameOnMap(key), x, y - (some.length < 60 ? 18 : 0));
  }
}

function rowAt({ offsetX, offsetY }) {
  let nearest = null, least = REACH;
  spots.forEach(([x, y], row) => {
    const distance = Math.hypot(x - offsetX, y - offsetY);
    if (distance < least && isShown(row)) [nearest, least] = [row, distance];
  });
  return nearest;
}

function changeView(changes) {
  Object.assign(view, changes);
  draw();
}

new ResizeObserver(draw).observe(canvas);
fillLegend((soleKey) => changeView({ soleKey }));
