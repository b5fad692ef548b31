// Search by id. A row is shown unasked only if it is the one that was typed.

const MOST_MATCHES = 8;
const [search, matches, found] = ["search", "matches", "found"].map(byId);
let active = -1; // The match that the arrow keys are on.

// Accents go, but not the marks that tell letters apart in scripts such as Devanagari and kana.
const plain = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase().trim();
// This also knows the letters that have no accent to drop, such as Ł, ø and ß.
const collator = new Intl.Collator("en", { sensitivity: "base" });
let plainIds = null;

// Return the rows whose id is the `query` but for spaces, case and accents, and those that
// contain it, the shortest first.
function find(query) {
  plainIds ??= atlas.ids.map(plain);
  const needle = plain(query), rows = [...plainIds.keys()];
  const holding = rows.filter((row) => plainIds[row].includes(needle));
  const alike = holding.length
    ? holding.filter((row) => plainIds[row] === needle)
    : rows.filter((row) => collator.compare(plainIds[row], needle) === 0);
  const partly = holding.filter((row) => plainIds[row] !== needle);
  return [alike, partly.sort((a, b) => plainIds[a].length - plainIds[b].length)];
}

function outcome(query, row, alike, partly) {
  const sample = atlas.ids.length < atlas.total ? ` in the sample of ${counted(atlas.ids.length, "row")}` : "";
  const contain = `${counted(partly.length, row === null ? "id" : "other id")} contain${partly.length === 1 ? "s" : ""} it:`;
  if (row === null && alike.length) return `${counted(alike.length, "id")} differ from it only in case, accents or spaces:`;
  if (row === null) return partly.length ? `No id is exactly that${sample}. ${contain}` : `No such id${sample}.`;
  return [atlas.ids[row] !== query.trim() && "Found with other case, accents or spaces.", partly.length && contain].filter(Boolean).join(" ");
}

function listMatches() {
  if (!search.value.trim()) {
    offer([], "");
    return choose(null);
  }
  const [typed, query] = [search.value, search.value.trim()].map((text) => shortened(text, atlas.longest));
  const [alike, partly] = find(query);
  const exactly = (text) => alike.find((row) => atlas.ids[row] === text);
  const row = exactly(typed) ?? exactly(query) ?? (alike.length === 1 ? alike[0] : null);
  offer([...alike, ...partly].filter((other) => other !== row), outcome(query, row, alike, partly));
  choose(row);
  bringIntoView(row);
}

function offer(rows, status) {
  const options = rows.slice(0, MOST_MATCHES).map((row, place) => {
    const option = button("", () => pick(row), isolated(atlas.ids[row], "id"));
    return Object.assign(option, { id: `match${place}`, role: "option", tabIndex: -1 });
  });
  matches.replaceChildren(...options);
  found.textContent = status;
  search.ariaExpanded = options.length > 0;
  activate(-1);
}

function activate(place) {
  active = place;
  [...matches.children].forEach((option, each) => (option.ariaSelected = each === place));
  search.setAttribute("aria-activedescendant", matches.children[place]?.id ?? "");
}

function pick(row) {
  search.value = atlas.ids[row];
  offer([], "");
  visit(row);
}

function clearSearch() {
  search.value = "";
  offer([], "");
}

search.addEventListener("input", listMatches);
search.addEventListener("keydown", (event) => {
  const count = matches.children.length, step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!count || event.isComposing) return;
  if (step) {
    event.preventDefault();
    activate((Math.max(active, step < 0 ? 0 : -1) + step + count) % count);
  } else if (event.key === "Enter" && (active >= 0 || view.chosenRow === null)) {
    matches.children[Math.max(active, 0)].click();
    search.focus();
  }
});
