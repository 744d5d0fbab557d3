// Every view has an address: #/VIEW/NAME?KEY=VALUE.

function addressOf(view, name = "", values = {}) {
  const query = new URLSearchParams(Object.entries(values).filter(([, value]) => value)).toString();
  return `#/${view}${name && `/${encodeURIComponent(name)}`}${query && `?${query}`}`;
}

const subjectAddress = (subject, values) => addressOf("script", subject.name, values);
const subjectLink = (subject, text = subject.name) => el("a", { href: subjectAddress(subject) }, text);
const cellAddress = (row, version) => subjectAddress(row.subject, { config: row.label, jax: version });

// An address without a path names a row, or holds the filters.
function withoutPath(query) {
  const { text, row: named, jax, ...filters } = Object.fromEntries(new URLSearchParams(query));
  const row = ROWS.find((each) => `${each.subject.name} ${each.label}` === named);
  if (row) return { view: "script", name: row.subject.name, values: { config: row.label, jax } };
  return { view: query === "timings" ? "timings" : "bugs", name: "", values: { ...filters, q: text } };
}

function currentAddress() {
  const path = location.hash.match(/^#\/([^/?]*)\/?([^?]*)\??(.*)$/s);
  if (!path) return withoutPath(location.hash.slice(1));
  const name = new URLSearchParams(`name=${path[2]}`).get("name"); // unlike decodeURIComponent, it takes any text
  return { view: path[1] || "bugs", name, values: Object.fromEntries(new URLSearchParams(path[3])) };
}

// A choice is a step for Back. So is a search, but not each of its letters: changes of one `run` are one step.
function changeValues(changes, run) {
  const { view, name, values } = currentAddress();
  const goesOn = run && history.state?.run === run;
  if (!goesOn) notePlace();
  history[goesOn ? "replaceState" : "pushState"]({ run }, "", addressOf(view, name, { ...values, ...changes }));
  drawNavigation();
  return currentAddress().values;
}

// Arrow keys choose each option that they pass.
let isByKeyboard = false;
addEventListener("keydown", () => (isByKeyboard = true));
addEventListener("pointerdown", () => (isByKeyboard = false));
const choose = (select, more = {}) => changeValues({ [select.name]: select.value, ...more }, isByKeyboard && select.name);

const inView = (selector) => [...byId("view").querySelectorAll(selector)];

// So that Back finds the page as it was left.
function notePlace() {
  const { activeElement } = document;
  const open = inView("details").map((each) => each.open);
  const place = { focus: activeElement.id, link: inView("a").indexOf(activeElement), open, page: scrollY, grid: byId("scroller")?.scrollTop, across: byId("scroller")?.scrollLeft };
  history.replaceState({ place }, "");
}

function returnToPlace({ focus, link, open, page, grid, across }) {
  inView("details").forEach((each, place) => (each.open = open[place]));
  byId("scroller")?.scrollTo(across, grid);
  scrollTo(0, page);
  (byId(focus) ?? inView("a")[link] ?? document.querySelector("h1")).focus({ preventScroll: true });
}

function go(address) {
  notePlace();
  location.hash = address;
}
