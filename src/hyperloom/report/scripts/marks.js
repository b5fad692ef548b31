// The colour, shape and name of each answer on the map. A key is a place in the legend.

// Petroff's colours for colour-blind readers (Matplotlib's "petroff10"). Their count and the shapes'
// share no factor, so no pair repeats.
const COLOURS = ["#3f90da", "#ffa90e", "#bd1f01", "#94a4a2", "#832db6", "#a96b59", "#e76300", "#b9ac70", "#717581", "#92dadd"];
const SCALE = ["#440154", "#443983", "#31688e", "#21918c", "#35b779", "#90d743", "#e8d019"]; // Viridis, for ranges of numbers.
const CORNERS = [12, 3, 4];
const OTHER = -1, LONGEST_ON_MAP = 22;

const keyOf = atlas.keys ?? atlas.x.map(() => 0);
const shortNames = atlas.legend.map((name) => shortened(name, LONGEST_ON_MAP));
// Long names that differ only in their middles go on the map as numbers, which the legend explains.
const isNumbered = new Set(shortNames).size < shortNames.length;
const nameOnMap = (key) => (isNumbered ? `${key + 1}` : shortNames[key]);

function colourOf(key) {
  if (atlas.levels) return SCALE[Math.round(atlas.levels[key] * (SCALE.length - 1))];
  return key === OTHER ? "#ccd2da" : COLOURS[key % COLOURS.length];
}

function mark(pen, key, [x, y], radius) {
  const corners = CORNERS[atlas.levels ? 0 : Math.max(key, 0) % CORNERS.length];
  const reach = radius * (1 + 4 / corners ** 2);
  pen.fillStyle = colourOf(key);
  pen.beginPath();
  for (let corner = 0; corner < corners; corner++) {
    const angle = (2 * Math.PI * corner) / corners;
    pen.lineTo(x + reach * Math.sin(angle), y - reach * Math.cos(angle));
  }
  pen.fill();
}

// `onChange` gets the one key to show, or null for all.
function fillLegend(onChange) {
  const keys = [...atlas.legend.keys(), ...(keyOf.includes(OTHER) ? [OTHER] : [])];
  const buttons = keys.map((key) => {
    const swatch = Object.assign(element("canvas", ""), { width: 28, height: 28 });
    mark(swatch.getContext("2d"), key, [14, 15], 9);
    const number = isNumbered && key !== OTHER ? [element("b", "", nameOnMap(key))] : [];
    const toggle = ({ currentTarget }) => {
      const alone = currentTarget.ariaPressed !== "true";
      for (const each of buttons) each.ariaPressed = alone && each === currentTarget;
      onChange(alone ? key : null);
    };
    const made = button("", toggle, swatch, ...number, isolated(atlas.legend[key] ?? "all others"));
    return Object.assign(made, { ariaPressed: false });
  });
  byId("legend").append(...buttons);
}
