// On a click on a symbol, marks its occurrences on this page and lists them beside the source. Lets pictures zoom.
// Source text is only ever put into the page as text.
"use strict";

const MAX_LISTED = 1000;
const PAGE_LINES = Number(document.body.dataset.pageLines);
const ZOOM_STEP = 1.4;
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

// The address of a line works on any page of its file.
function followLine() {
  const { stem, lines } = document.querySelector("main").dataset;
  const line = Number(/^#L(\d+)$/.exec(location.hash)?.[1]);
  if (!(line >= 1 && line <= lines) || document.getElementById(`L${line}`)) return;
  const page = Math.floor((line - 1) / PAGE_LINES);
  location.replace(`${stem}${page ? `.${page}` : ""}.html${location.hash}`);
}
addEventListener("hashchange", followLine);
followLine();

// A picture gets its buttons when it is first opened, and starts at the entry. Zooming keeps its middle in place.
document.addEventListener("toggle", ({ target }) => {
  const picture = target.querySelector("svg");
  if (!picture || target.querySelector("button")) return;
  const frame = picture.parentElement;
  function zoom(factor) {
    const [x, y] = [frame.scrollLeft + frame.clientWidth / 2, frame.scrollTop + frame.clientHeight / 2];
    Object.assign(picture.style, { width: `${picture.clientWidth * factor}px`, height: "auto" });
    frame.scrollTo(x * factor - frame.clientWidth / 2, y * factor - frame.clientHeight / 2);
  }
  const fit = () => Math.min(frame.clientWidth / picture.clientWidth, frame.clientHeight / picture.clientHeight);
  for (const [textContent, factor] of Object.entries({ "−": () => 1 / ZOOM_STEP, "+": () => ZOOM_STEP, Fit: fit })) {
    frame.before(add(target, "button", { textContent, onclick: () => zoom(factor()) }));
  }
  frame.scrollLeft = picture.querySelector("a text")?.getAttribute("x") - frame.clientWidth / 2;
}, true);

// A block shows its instructions while the pointer rests on it.
document.addEventListener("mouseover", ({ target }) => {
  const block = target.closest("a[data-n]");
  if (!block || block.querySelector("title")) return;
  const [texts, first] = [[], Number(block.getAttribute("href").split("#L")[1])];
  for (let number = first, left = block.dataset.n, line; left > 0 && (line = document.getElementById(`L${number}`)); number++) {
    texts.push(line.textContent.slice(String(number).length).trim());
    if (!/^(;|$|\S+:(\s|$))/.test(texts.at(-1))) left--;
  }
  block.appendChild(document.createElementNS(block.namespaceURI, "title")).textContent = texts.join("\n") || "On a later page; click to go there";
});
