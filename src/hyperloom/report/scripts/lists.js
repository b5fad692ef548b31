// Copy and save. Each such button holds its whole list, as gzip in base 64.

function unpacked(data) {
  const bytes = Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

// Say what happened in the status that follows the button.
async function copy(text, source) {
  const status = source.parentElement.querySelector("[role=status]");
  try {
    await navigator.clipboard.writeText(text);
    status.textContent = "Copied.";
  } catch {
    status.textContent = "The browser did not allow copying. Select the text, or save the list.";
  }
  source.addEventListener("blur", () => (status.textContent = ""), { once: true });
}

for (const source of document.querySelectorAll("[data-copy]")) {
  const text = unpacked(source.dataset.copy).text(); // Safari copies only at once after a click.
  source.addEventListener("click", async () => copy(await text, source));
}

for (const source of document.querySelectorAll("[data-save]")) {
  source.addEventListener("click", async () => {
    const file = new Blob([await unpacked(source.dataset.save).blob()], { type: "text/csv" });
    Object.assign(element("a", ""), { href: URL.createObjectURL(file), download: source.name }).click();
  });
}
