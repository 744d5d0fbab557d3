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

// A choice is a step for Back. So is a search, but not each of its letters.
function changeValues(changes, { isTyping = false } = {}) {
  const { view, name, values } = currentAddress();
  const goesOn = isTyping && history.state?.isTyping;
  if (!goesOn) notePlace();
  history[goesOn ? "replaceState" : "pushState"]({ isTyping }, "", addressOf(view, name, { ...values, ...changes }));
  drawNavigation();
  return currentAddress().values;
}

// So that Back finds the page as it was left.
function notePlace() {
  const place = { focus: document.activeElement.id, page: scrollY, grid: byId("scroller")?.scrollTop, across: byId("scroller")?.scrollLeft };
  history.replaceState({ ...history.state, place }, "");
}

function returnToPlace({ focus, page, grid, across }) {
  byId("scroller")?.scrollTo(across, grid);
  scrollTo(0, page);
  (byId(focus) ?? document.querySelector("h1")).focus({ preventScroll: true });
}

function go(address) {
  notePlace();
  location.hash = address;
}
