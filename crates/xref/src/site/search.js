// Answers the query in the address, in the syntax of `irkit xref`, from the scripts under data/.
// Source text is only ever put into the page as text.
"use strict";

const FIELDS = ["full", "refs", "defs", "callers", "callees", "in", "path"];
const SIGIL = /^[@%!#$]/;
const HITS_AT_ONCE = 500;
const PAGE_LINES = Number(document.body.dataset.pageLines);

const loading = new Map();
const arrivals = new Map();

function irkitData(name, value) {
  arrivals.get(name)(value);
}

function add(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function load(name) {
  if (!loading.has(name)) {
    loading.set(name, new Promise((resolve, reject) => {
      arrivals.set(name, resolve);
      const onerror = () => reject(new Error(`cannot load data/${name}.js`));
      add(document.head, "script", { charset: "utf-8", src: `data/${name}.js`, onerror });
    }));
  }
  return loading.get(name);
}

// A pattern is the pieces between its stars.
function matches(pieces, name) {
  if (pieces.length === 1) return name === pieces[0];
  if (!name.startsWith(pieces[0])) return false;
  let at = pieces[0].length;
  for (const piece of pieces.slice(1, -1)) {
    at = name.indexOf(piece, at);
    if (at < 0) return false;
    at += piece.length;
  }
  return name.slice(at).endsWith(pieces.at(-1));
}

function words(text, withStars) {
  return text.toLowerCase().match(withStars ? /[\p{Alphabetic}\p{N}_*]+/gu : /[\p{Alphabetic}\p{N}_]+/gu) ?? [];
}

function unescapeName(name) {
  const decode = (run) => new TextDecoder().decode(Uint8Array.from(run.slice(1).split("\\"), (hex) => parseInt(hex, 16)));
  return name.replace(/\\\\|(?:\\[0-9a-f]{2})+/gi, (run) => (run === "\\\\" ? "\\" : decode(run)));
}

function parseTerm(token) {
  const [, field, value] = /^([a-z]+):(.*)$/is.exec(token) ?? [token, SIGIL.test(token) ? "refs" : "full", token];
  if (!FIELDS.includes(field)) throw new Error(`'${field}:' is no field; there are ${FIELDS.join(":, ")}:`);
  const sigil = field !== "full" && field !== "path" && SIGIL.test(value) ? value[0] : "";
  const name = value.slice(sigil.length);
  const quoted = /^"(.*)"$/s.exec(name)?.[1];
  if (!name) throw new Error(`'${token}' needs a name`);
  if (field === "path") return { field, pieces: ["", ...(quoted ?? name).split("*"), ""] };
  if (field !== "full") return { field, sigil, pieces: quoted === undefined ? name.split("*") : [unescapeName(quoted)] };
  const phrase = words(name, quoted === undefined).map((word) => word.split("*"));
  if (!phrase.length) throw new Error(`'${name}' holds no word`);
  return { field, phrase };
}

function parse(query) {
  if (query.split('"').length % 2 === 0) throw new Error("the query has an unclosed quote");
  const tokens = query.match(/[()]|(?:"[^"]*"|[^\s()"])+/g) ?? [];
  const eat = (token) => tokens[0] === token && tokens.shift();
  function any() {
    const parts = [all()];
    while (eat("OR")) parts.push(all());
    return { any: parts };
  }
  function all() {
    const parts = [not()];
    while (eat("AND") || ![undefined, "OR", ")"].includes(tokens[0])) parts.push(not());
    return { all: parts };
  }
  function not() {
    if (eat("NOT")) return { not: not() };
    if (eat("(")) {
      const inner = any();
      if (!eat(")")) throw new Error("the query has a '(' without a ')'");
      return inner;
    }
    if ([undefined, "AND", "OR", ")"].includes(tokens[0])) throw new Error("a term such as refs:NAME is missing");
    return parseTerm(tokens.shift());
  }
  const root = any();
  if (tokens.length) throw new Error("the query has a ')' without a '('");
  return root;
}

// The lines of all files are numbered in one sequence, and a set of lines is one byte for each.
class Site {
  constructor([files, shards]) {
    this.shards = shards;
    this.lineCount = 0;
    this.files = files.map(([title, stem, count]) => ({ title, stem, start: this.lineCount, end: (this.lineCount += count) }));
  }

  async evaluate(node) {
    if (node.not) return (await this.evaluate(node.not)).map((is) => 1 - is);
    if (node.any || node.all) {
      const sets = await Promise.all((node.any ?? node.all).map((part) => this.evaluate(part)));
      return sets.reduce((left, right) => left.map((is, line) => (node.any ? is | right[line] : is & right[line])));
    }
    if (node.phrase) return this.phrase(node.phrase);
    const lines = new Uint8Array(this.lineCount);
    if (node.field === "path") {
      this.files.forEach((file) => lines.fill(matches(node.pieces, file.title), file.start, file.end));
      return lines;
    }
    const first = node.pieces[0].codePointAt(0);
    const isWanted = (shard) => (first === undefined ? shard.startsWith(`${node.field}-`) : shard === `${node.field}-${first % 64}`);
    for (const [name, places] of (await Promise.all(this.shards.filter(isWanted).map(load))).flat()) {
      if ((node.sigil && name[0] !== node.sigil) || !matches(node.pieces, name.slice(1))) continue;
      for (let at = 0; at < places.length; at += 3) {
        const start = this.files[places[at]].start + places[at + 1];
        lines.fill(1, start, start + places[at + 2]);
      }
    }
    return lines;
  }

  // The shards tell which lines have all the words, and only the text tells their order.
  async phrase(patterns) {
    const lines = await this.evaluate({ all: patterns.map((pieces) => ({ field: "full", pieces })) });
    if (patterns.length === 1) return lines;
    await Promise.all(this.filesWith(lines).flatMap((file) => pagesWith(file, lines)).map(async ({ data, start }) => {
      (await load(data))[1].forEach((text, line) => {
        const found = lines[start + line] ? words(text) : [];
        const startsAt = (_, at) => patterns.every((pieces, next) => at + next < found.length && matches(pieces, found[at + next]));
        lines[start + line] = found.some(startsAt);
      });
    }));
    return lines;
  }

  filesWith(lines) {
    return this.files.filter((file) => lines.subarray(file.start, file.end).includes(1));
  }
}

// The pages of a file that have any of the lines.
function pagesWith(file, lines) {
  const pages = [];
  for (let number = 0, start = file.start; start < file.end; number++, start += PAGE_LINES) {
    if (!lines.subarray(start, Math.min(start + PAGE_LINES, file.end)).includes(1)) continue;
    pages.push({ start, data: `text-${file.stem}-${number}`, href: `source/${file.stem}${number ? `.${number}` : ""}.html` });
  }
  return pages;
}

// Matches the names and words that a query asks for.
function wanted(root) {
  const spell = (pieces) => pieces.map((piece) => piece.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")).join("[\\w.$]*");
  function terms(node) {
    if (node.not || node.field === "path" || node.field === "in") return [];
    return (node.any ?? node.all)?.flatMap(terms) ?? (node.phrase ?? [node.pieces]).map(spell);
  }
  return new RegExp(`(?<!\\w)(${terms(root).join("|") || "(?!)"})(?!\\w)`, "iu");
}

async function showHits(files, lines, pattern) {
  const list = document.getElementById("hits");
  let shown = 0;
  for (const file of files) {
    add(add(list, "h2"), "a", { href: `source/${file.stem}.html`, textContent: file.title });
    let named = null;
    for (const page of pagesWith(file, lines)) {
      let [within, texts] = await load(page.data);
      for (const [line, text] of texts.entries()) {
        if (texts[line - 1]?.startsWith("}")) within = null;
        if (text.startsWith("define")) within = /@("[^"]*"|[^\s(]+)/.exec(text)?.[0];
        if (!lines[page.start + line]) continue;
        if (shown++ === HITS_AT_ONCE) {
          list.ariaBusy = false;
          await new Promise((onclick) => add(list, "button", { textContent: "Show more", onclick }));
          list.ariaBusy = true;
          list.lastChild.remove();
          shown = 1;
        }
        if (within !== named) add(list, "h3", { textContent: (named = within) ?? "outside functions" });
        const number = page.start - file.start + line + 1;
        const hit = add(list, "a", { className: "hit", href: `${page.href}#L${number}`, textContent: `${number} ` });
        text.split(pattern).forEach((textContent, index) => (index % 2 ? add(hit, "mark", { textContent }) : hit.append(textContent)));
      }
    }
  }
}

async function search(query) {
  const status = document.getElementById("status");
  document.querySelector("input").value = query;
  document.getElementById("files").remove();
  document.getElementById("hits").ariaBusy = true;
  status.textContent = "Searching…";
  try {
    const site = new Site(await load("files"));
    const root = parse(query);
    const lines = await site.evaluate(root);
    const files = site.filesWith(lines);
    const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
    status.textContent = `${counted(lines.reduce((sum, is) => sum + is, 0), "line")} in ${counted(files.length, "file")}`;
    await showHits(files, lines, wanted(root));
  } catch (error) {
    status.textContent = `Error: ${error.message}`;
  }
  document.getElementById("hits").ariaBusy = false;
}

const query = new URLSearchParams(location.search).get("q")?.trim();
if (query) search(query);
