// On a click on a symbol, marks its occurrences in this file and lists them beside the source.
// Source text is only ever put into the page as text.
"use strict";

const MAX_LISTED = 1000;
const panel = document.querySelector("aside");
let marked = [];

function add(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function showUses(symbol) {
  marked.forEach((other) => other.classList.remove("same"));
  marked = symbol ? [...document.querySelectorAll(`[data-s="${symbol.dataset.s}"]`)] : [];
  marked.forEach((other) => other.classList.add("same"));
  panel.replaceChildren();
  panel.hidden = !symbol;
  if (!symbol) return;

  const lines = [...new Set(marked.map((other) => other.parentElement))];
  add(panel, "button", { textContent: "Close", onclick: () => showUses(null) });
  add(panel, "h2", { textContent: `${symbol.textContent} on ${lines.length} line${lines.length === 1 ? "" : "s"}` });
  if (symbol.matches(".g, .t")) {
    const href = `../index.html?q=${encodeURIComponent(`refs:${symbol.textContent}`)}`;
    add(panel, "a", { href, className: "everywhere", textContent: "Search all files" });
  }
  for (const line of lines.slice(0, MAX_LISTED)) {
    const number = line.firstChild.textContent;
    add(panel, "a", { href: `#${line.id}`, textContent: `${number} ${line.textContent.slice(number.length).trim()}` });
  }
  if (lines.length > MAX_LISTED) add(panel, "p", { textContent: `and ${lines.length - MAX_LISTED} more` });
}

document.addEventListener("click", (event) => {
  const symbol = event.target.closest("[data-s]");
  if (symbol) showUses(symbol);
});
document.addEventListener("keydown", (event) => event.key === "Escape" && showUses(null));
