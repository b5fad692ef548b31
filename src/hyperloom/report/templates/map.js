// The map, its legend and its search. Users' text reaches the page through textContent alone.
"use strict";

const byId = (id) => document.getElementById(id);
const atlas = JSON.parse(byId("atlas").textContent);
const [canvas, ring, card, search, matches] = ["points", "ring", "card", "search", "matches"].map(byId);
const drawn = atlas.x.length;

// Petroff's colours for colour-blind readers (Matplotlib's "petroff10"). Their count and the shapes'
// share no factor, so no pair repeats.
const COLOURS = ["#3f90da", "#ffa90e", "#bd1f01", "#94a4a2", "#832db6", "#a96b59", "#e76300", "#b9ac70", "#717581", "#92dadd"];
const SCALE = ["#440154", "#443983", "#31688e", "#21918c", "#35b779", "#90d743", "#e8d019"]; // Viridis, for ranges of numbers.
const CORNERS = [12, 3, 4];
const OTHER = -1, MARGIN = 18, REACH = 20, MOST_MATCHES = 6;

const keyOf = atlas.x.map((_, row) => (atlas.answers ? atlas.keys.indexOf(atlas.answers[row]) : 0));
let spots = []; // Where each drawn row is, in CSS pixels.
let soleKey = null, chosenRow = null;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const isolated = (text, className = "") => element("bdi", className, text);
const isShown = (row) => soleKey === null || keyOf[row] === soleKey;
const nameOf = (key) => (key === OTHER ? "all others" : atlas.classes[atlas.keys[key]]);

// Drop the middle of a long text, as the writer of this page did for ids.
function shortened(text, longest) {
  const letters = [...text], half = longest / 2;
  return letters.length > longest ? [...letters.slice(0, half), "…", ...letters.slice(-half)].join("") : text;
}

// Drawing

function mark(pen, key, [x, y], radius) {
  const corners = CORNERS[atlas.ordered ? 0 : Math.max(key, 0) % CORNERS.length];
  const reach = radius * (1 + 4 / corners ** 2);
  if (atlas.ordered) pen.fillStyle = SCALE[Math.round((atlas.keys[key] * (SCALE.length - 1)) / (atlas.classes.length - 1 || 1))];
  else pen.fillStyle = key === OTHER ? "#ccd2da" : COLOURS[key % COLOURS.length];
  pen.beginPath();
  for (let corner = 0; corner < corners; corner++) {
    const angle = (2 * Math.PI * corner) / corners;
    pen.lineTo(x + reach * Math.sin(angle), y - reach * Math.cos(angle));
  }
  pen.fill();
}

function stretched(values, length) {
  const low = Math.min(...values), span = Math.max(...values) - low;
  return values.map((value) => MARGIN + (length - 2 * MARGIN) * (span ? (value - low) / span : 0.5));
}

function draw() {
  const { clientWidth: width, clientHeight: height } = canvas;
  const density = Math.max(2, devicePixelRatio); // Sharp on paper too.
  Object.assign(canvas, { width: density * width, height: density * height });
  const pen = canvas.getContext("2d");
  pen.scale(density, density);
  const ys = stretched(atlas.y, height);
  spots = stretched(atlas.x, width).map((x, row) => [x, ys[row]]);
  const radius = Math.min(5, Math.max(1.5, (0.17 * width) / Math.sqrt(drawn)));
  spots.forEach((spot, row) => {
    pen.globalAlpha = isShown(row) ? 0.85 : 0.07;
    mark(pen, keyOf[row], spot, radius);
  });
  pen.globalAlpha = 1;
  if (!atlas.ordered) nameClasses(pen, width);
  describe(chosenRow);
}

// Write each class's name where its rows are densest, unless another name is in the way.
function nameClasses(pen, width) {
  Object.assign(pen, { font: `600 12px ${getComputedStyle(canvas).fontFamily}`, textAlign: "center", textBaseline: "middle" });
  const taken = [];
  atlas.keys.forEach((_, key) => {
    const some = spots.filter((_, row) => keyOf[row] === key && isShown(row)).slice(-150);
    if (!some.length) return;
    const crowds = some.map(([x, y]) => some.reduce((sum, [a, b]) => sum + 1 / (30 + Math.hypot(a - x, b - y)), 0));
    const [centre, level] = some[crowds.indexOf(Math.max(...crowds))];
    const name = shortened(nameOf(key), 22), y = Math.max(10, level - (some.length < 60 ? 18 : 0)); // Above a small class.
    const half = pen.measureText(name).width / 2 + 5, x = Math.min(Math.max(centre, half), width - half);
    if (taken.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < 18)) return;
    taken.push({ x, y, half });
    pen.fillStyle = "#ffffffe0";
    pen.beginPath();
    pen.roundRect(x - half, y - 9, 2 * half, 17, 5);
    pen.fill();
    pen.fillStyle = "#1b2430";
    pen.fillText(name, x, y);
  });
}

function fillLegend() {
  const keys = [...atlas.keys.keys(), ...(keyOf.includes(OTHER) ? [OTHER] : [])];
  const buttons = keys.map((key) => {
    const swatch = Object.assign(element("canvas", ""), { width: 28, height: 28 });
    mark(swatch.getContext("2d"), key, [14, 15], 9);
    const button = element("button", "", swatch, isolated(shortened(nameOf(key), 22)));
    button.title = nameOf(key);
    button.addEventListener("click", () => {
      soleKey = soleKey === key ? null : key;
      buttons.forEach((each, place) => each.setAttribute("aria-pressed", keys[place] === soleKey));
      draw();
    });
    return button;
  });
  byId("legend").append(...buttons);
}

// One row's card

function describe(row) {
  card.hidden = row === null;
  ring.hidden = row === null || row >= drawn;
  if (row === null) return;
  const lines = [element("p", "", isolated(atlas.ids[row], "id"))];
  if (atlas.answers) {
    // Classes come as codes, which take less room, and other answers as text.
    const answer = atlas.said?.[row] ?? atlas.classes[atlas.answers[row]];
    const label = atlas.given?.[row] ?? atlas.classes[atlas.labels?.[row]];
    lines.push(element("p", "", "Answer: ", isolated(answer), atlas.percent ? ` (${atlas.percent[row]}% sure)` : ""));
    if (label) lines.push(element("p", "", "Label: ", isolated(label)));
  }
  const note = row < drawn ? atlas.notes[row] : "Not among the rows that the map draws.";
  if (note) lines.push(element("small", "", isolated(note)));
  card.replaceChildren(...lines);

  const [x, y] = spots[row] ?? [0, 0];
  const left = Math.max(0, Math.min(x + 12, canvas.clientWidth - card.offsetWidth));
  const top = y + 12 + card.offsetHeight < canvas.clientHeight ? y + 12 : y - 12 - card.offsetHeight;
  Object.assign(ring.style, { left: `${x}px`, top: `${y}px` });
  Object.assign(card.style, { left: `${left}px`, top: `${top}px` });
}

function choose(row) {
  matches.replaceChildren();
  describe((chosenRow = row));
}

function rowAt({ offsetX, offsetY }) {
  let nearest = null, least = REACH;
  spots.forEach(([x, y], row) => {
    const distance = Math.hypot(x - offsetX, y - offsetY);
    if (distance < least && isShown(row)) [nearest, least] = [row, distance];
  });
  return nearest;
}

// Search

const folded = atlas.ids.map((id) => id.toLowerCase());

function find(typed) {
  const query = shortened(typed, atlas.longest);
  const needle = query.toLowerCase(), exact = atlas.ids.indexOf(query), rows = exact < 0 ? [] : [exact];
  folded.forEach((id, row) => row !== exact && id.includes(needle) && rows.push(row));
  return { rows, isSure: exact >= 0 || rows.length === 1 };
}

function listMatches() {
  if (!search.value) return choose(null);
  const { rows, isSure } = find(search.value);
  choose(isSure ? rows[0] : null);
  if (rows.length === 1) return;
  for (const row of rows.slice(0, MOST_MATCHES)) {
    const button = element("button", "", isolated(atlas.ids[row], "id"));
    button.addEventListener("click", () => choose(row));
    matches.append(button);
  }
  const count = (number) => number.toLocaleString("en");
  const sample = atlas.ids.length < atlas.total ? ` in the sample of ${count(atlas.ids.length)} rows` : "";
  if (!rows.length) matches.append(element("small", "", `No such id${sample}.`));
  if (rows.length > MOST_MATCHES) matches.append(element("small", "", `${count(rows.length)} matches${sample}.`));
}

// Events

canvas.addEventListener("pointermove", (event) => describe(rowAt(event) ?? chosenRow));
canvas.addEventListener("pointerleave", () => describe(chosenRow));
canvas.addEventListener("click", (event) => choose(rowAt(event)));
search.addEventListener("input", listMatches);
search.addEventListener("keydown", (event) => event.key === "Enter" && matches.querySelector("button")?.click());
for (const link of document.querySelectorAll("[data-place]")) {
  link.addEventListener("click", (event) => {
    event.preventDefault(); // In a notebook's frame, the link would load the notebook.
    byId("map").scrollIntoView();
    choose(Number(link.dataset.place));
  });
}
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((part) => (part.open = true)));
new ResizeObserver(draw).observe(canvas);
fillLegend();
