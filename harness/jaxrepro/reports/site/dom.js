const DATA = JSON.parse(document.getElementById("data").textContent);
const VERSIONS = DATA.releases.map((release) => release.version);
const NO_JAX = "no jax";
const byId = (id) => document.getElementById(id);

// Everything is built from nodes, never from markup, so that a script's output stays text.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "onclick") node.addEventListener("click", value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}
const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const linkButton = (text, onclick, title = "") => el("button", { class: "link", type: "button", title, onclick }, text);
const minorOf = (version) => version.split(".").slice(0, 2).join(".");

// The address holds the filters and the open panel, so that any view can be linked to.
const viewState = () => new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");
function remember(changes) {
  const state = viewState();
  for (const [name, value] of Object.entries(changes)) value ? state.set(name, value) : state.delete(name);
  history.replaceState(null, "", state.size ? `#${state}` : location.pathname);
}
