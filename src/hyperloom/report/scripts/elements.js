// What the other scripts share. Users' text reaches the page only as text nodes, never as HTML.
"use strict";

const byId = (id) => document.getElementById(id);
const atlas = JSON.parse(byId("atlas").textContent);
const drawn = atlas.x.length;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function button(className, onClick, ...children) {
  const made = element("button", className, ...children);
  made.addEventListener("click", onClick);
  return made;
}

// Right-to-left text stays in its place among the words around it.
const isolated = (text, className = "") => element("bdi", className, text);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// Drop the middle of a long text, as the writer of this page did for ids.
function shortened(text, longest) {
  const letters = [...text], half = longest / 2;
  return letters.length > longest ? [...letters.slice(0, half), "…", ...letters.slice(-half)].join("") : text;
}
