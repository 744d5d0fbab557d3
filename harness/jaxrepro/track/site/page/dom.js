// Elements. All are built from nodes, never from markup, so that a script's output stays text.

const byId = (id) => document.getElementById(id);
const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value !== undefined) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const replaceContent = (node, ...children) => node.replaceChildren(...present(children));

const heading = (text) => el("h1", { tabindex: -1 }, text);
const quiet = (...text) => el("span", { class: "quiet" }, text);
const badge = (text) => text && el("span", { class: "badge" }, text);
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const preformatted = (text) => el("pre", {}, text);
const outsideLink = (url) => el("a", { href: url, rel: "noreferrer" }, url.replace("https://github.com/", ""));

// Nothing, if it has no content.
const section = (title, ...content) => present(content).length > 0 && el("section", {}, el("h2", {}, title), content);

function plainTable(head, rows) {
  const row = (tag, cells) => el("tr", {}, cells.map((cell) => el(tag, {}, cell)));
  return el("table", { class: "plain" }, el("thead", {}, row("th", head)), el("tbody", {}, rows.map((cells) => row("td", cells))));
}

// It scrolls sideways where it must, by touch or by keyboard.
const wideTable = (name, head, rows) =>
  el("div", { class: "wide", role: "region", "aria-label": name, tabindex: 0 }, el("table", {}, el("thead", {}, el("tr", {}, head)), el("tbody", {}, rows)));

// `options` are pairs of a value and its text.
function choice(label, name, options, chosen) {
  const items = options.map(([value, text]) => el("option", { value, selected: value === chosen }, text));
  return el("label", {}, el("span", {}, label), el("select", { name, id: `choose-${name}` }, items));
}

function copyButton(what, block) {
  async function copy({ target }) {
    try {
      await navigator.clipboard.writeText(block.textContent);
      target.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(block);
      target.textContent = "Selected: press Ctrl-C";
    }
  }
  return el("button", { type: "button", "aria-label": `Copy ${what}`, "aria-live": "polite", onclick: copy }, "Copy");
}

function copyable(what, text) {
  const block = preformatted(text);
  return el("div", { class: "copyable" }, block, copyButton(what, block));
}
