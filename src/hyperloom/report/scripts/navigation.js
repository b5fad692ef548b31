// Links within the page, which take the keyboard along and can bring it back. Also printing.

const back = byId("back");
let cameFrom = null; // The link that led to the card.

function goTo(target, block) {
  target.scrollIntoView({ block });
  target.focus({ preventScroll: true });
}

function goBack() {
  back.hidden = true;
  if (cameFrom) goTo(cameFrom, "center");
  cameFrom = null;
}

for (const link of document.querySelectorAll("a[href^='#']")) {
  link.addEventListener("click", (event) => {
    event.preventDefault(); // In a notebook's frame, the link would load the notebook.
    if (!link.dataset.place) return goTo(Object.assign(byId(link.hash.slice(1)), { tabIndex: -1 }), "start");
    [cameFrom, back.hidden] = [link, false];
    clearSearch();
    visit(Number(link.dataset.place));
    byId("map").scrollIntoView();
    byId("answer").scrollIntoView({ block: "nearest" });
  });
}
back.addEventListener("click", goBack);
byId("answer").addEventListener("keydown", (event) => event.key === "Escape" && goBack());

addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details.printed:not([open])");
  closed.forEach((part) => (part.open = true));
  addEventListener("afterprint", () => closed.forEach((part) => (part.open = false)), { once: true });
});
