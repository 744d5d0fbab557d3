// Rows against releases, the newest first. It is one tab stop: arrows move in it, and Enter opens.

const PAGE_STEP = 10;

function gridCell(row, version, span) {
  const mark = markOf(row, version);
  const cell = document.createElement("td"); // there are thousands, so `el` is left out
  cell.className = classesOf(mark);
  cell.id = `cell-${row.subject.number}-${row.place}-${VERSIONS.indexOf(version)}`;
  cell.title = cell.ariaLabel = `${version}: ${mark.text}${mark.is_a_surprise ? ", unexpected" : ""}`;
  cell.textContent = signOf(mark) + (row.noJax ? " needs no jax" : "");
  cell.tabIndex = -1;
  cell.colSpan = span;
  cell.dataset.jax = version;
  return cell;
}

function gridRow(row, versions, labelOf) {
  const label = el("th", { scope: "row", tabindex: -1, id: `label-${row.subject.number}-${row.place}`, title: row.about || row.subject.title }, labelOf(row));
  const cells = row.noJax ? [gridCell(row, NO_JAX, versions.length)] : versions.map((version) => gridCell(row, version, 1));
  return Object.assign(el("tr", { "data-row": `${row.subject.name} ${row.label}` }, label, cells), { row });
}

function openFromGrid(cell) {
  const { row } = cell.parentElement;
  if (row) go(cell.dataset.jax ? cellAddress(row, cell.dataset.jax) : subjectAddress(row.subject));
  else if (cell.dataset.jax) go(addressOf("upgrade", "", { to: cell.dataset.jax }));
}

function moveInGrid(event, table) {
  const cell = event.target.closest("td, th");
  if (event.altKey || event.metaKey) return; // Alt with an arrow is Back or Forward
  const steps = {
    ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1],
    PageUp: [-PAGE_STEP, 0], PageDown: [PAGE_STEP, 0], Home: [0, -Infinity], End: [0, Infinity],
  };
  const within = (items, place) => items[Math.max(0, Math.min(items.length - 1, place))];
  if (event.key === "Enter" || event.key === " ") openFromGrid(cell);
  else if (Object.hasOwn(steps, event.key)) {
    const [down, across] = steps[event.key];
    within(within(table.rows, cell.parentElement.rowIndex + down).cells, cell.cellIndex + across).focus();
  } else return;
  event.preventDefault();
}

function grid(rows, oldestFirst, labelOf) {
  const versions = oldestFirst.toReversed();
  const column = (version) => el("th", { scope: "col", tabindex: -1, id: `release-${version}`, "data-jax": version, title: DATA.dates[version] && `Released ${DATA.dates[version]}` }, el("span", {}, version));
  const table = el("table", { id: "matrix", role: "grid", "aria-label": "Outcomes by release. Arrows move, and Enter opens." },
    el("thead", {}, el("tr", {}, el("th", { scope: "col", tabindex: -1 }, "jax, newest first"), versions.map(column))),
    el("tbody", {}, rows.map((row) => gridRow(row, versions, labelOf))));
  let stop = table.rows[1].cells[0];
  stop.tabIndex = 0;
  fill(table, {
    onkeydown: (event) => moveInGrid(event, table),
    onclick: ({ target }) => target.closest("a") || !target.closest("td, th") || openFromGrid(target.closest("td, th")),
    onfocusin({ target }) {
      stop.tabIndex = -1;
      stop = target.closest("td, th");
      stop.tabIndex = 0;
    },
  }, []);
  return el("div", { id: "scroller" }, table);
}

// On a narrow screen most releases are out of view. Show the chosen one, or else the newest that is bad.
function revealCell(version) {
  const cells = inView("#matrix td");
  const cell = cells.find((each) => each.dataset.jax === version) ?? cells.find((each) => FAILURES.some((name) => each.classList.contains(name)));
  if (!cell) return;
  const [scroller, { left, right, width }] = [byId("scroller"), cell.getBoundingClientRect()];
  const start = cell.parentElement.cells[0].getBoundingClientRect().right;
  if (right + 3 * width > scroller.getBoundingClientRect().right) scroller.scrollLeft += left - start - 1.3 * width;
}
