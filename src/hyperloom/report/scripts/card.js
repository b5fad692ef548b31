// What the page says of one row: a tip under the pointer, and a card for the chosen row.

const [card, tip] = ["card", "tip"].map(byId);
const isOnTest = "test" in card.dataset;
const altered = new Set(atlas.altered);

// Classes come as codes, which take less room, and other answers as text.
const textOf = (value) => (typeof value === "number" ? atlas.names[value] : value);
const sureness = (thousandths) => (thousandths < 1000 ? `${(thousandths / 10).toFixed(1)}%` : ">99.9%");
const fact = (title, text, remark) => element("p", "", `${title}: `, isolated(text), remark ? ` (${remark})` : "");

function facts(row) {
  const [said, given, held] = [atlas.said, atlas.given, atlas.held].map((column) => textOf(column?.[row]));
  return [
    said && fact(atlas.title, said, atlas.sure?.length && `${sureness(atlas.sure[row])} sure`),
    given && fact("Label", given, held && isOnTest && "a test row, whose label the model never saw"),
    held && !isOnTest && held !== said && fact("Answer while its label was held out", held),
  ].filter(Boolean);
}

function nearestList(row) {
  const nearest = atlas.nearest[row];
  if (!nearest) return [element("small", "", "For its most similar rows, run ", element("code", "", "hyperloom similar"), ".")];
  if (!nearest.length) return [element("small", "", "No row is more similar to it than another.")];
  const items = nearest.map((other, rank) => {
    // A row that search does not cover comes as its id.
    const name = isolated(typeof other === "number" ? atlas.ids[other] : other, "id");
    const link = typeof other === "number" ? button("link", () => visit(other), name) : name;
    return element("li", "", link, " ", element("small", "inline", (atlas.cosines[row][rank] / 1000).toFixed(3)));
  });
  return [element("h3", "", "Most similar rows ", element("small", "inline", "with their similarity, up to 1")), element("ol", "", ...items)];
}

function heading(row) {
  const line = element("div", "actions", isolated(atlas.ids[row], "id"));
  // An id that is shortened here would be wrong on the clipboard.
  if (!altered.has(row)) line.append(button("action", ({ currentTarget }) => copy(atlas.ids[row], currentTarget), "Copy id"));
  line.append(Object.assign(element("small", ""), { role: "status" }));
  return line;
}

function choose(row) {
  changeView({ chosenRow: row });
  card.hidden = row === null;
  if (row === null) return;
  const note = row < drawn ? atlas.notes[row] : "Not among the rows that the map draws.";
  const notes = note ? [element("small", "about", isolated(note))] : [];
  card.replaceChildren(heading(row), ...facts(row), ...notes, ...nearestList(row));
}

// Choose a row and move the keyboard to its card, since what was pressed may be gone or far away.
function visit(row) {
  choose(row);
  bringIntoView(row);
  card.focus({ preventScroll: true });
}

function showTip(row) {
  tip.hidden = row === null;
  if (row === null) return;
  tip.replaceChildren(isolated(atlas.ids[row], "id"), ...facts(row));
  const [x, y] = spots[row], [width, height] = canvasSize();
  const left = Math.max(0, Math.min(x + 12, width - tip.offsetWidth));
  const top = y + 12 + tip.offsetHeight < height ? y + 12 : Math.max(0, y - 12 - tip.offsetHeight);
  Object.assign(tip.style, { left: `${left}px`, top: `${top}px` });
}

canvas.addEventListener("pointermove", (event) => showTip(event.buttons ? null : rowAt(event)));
canvas.addEventListener("pointerleave", () => showTip(null));
canvas.addEventListener("click", (event) => {
  if (dragged >= LEAST_DRAG) return;
  clearSearch();
  choose(rowAt(event));
});
