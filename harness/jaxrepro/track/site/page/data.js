// What Python wrote: the overview inside this page, and the parts that a view loads when it opens.

const DATA = JSON.parse(byId("data").textContent);
const VERSIONS = DATA.versions;
const NO_JAX = "no jax";
const SUBJECTS = DATA.subjects;
SUBJECTS.forEach((subject, number) => {
  subject.number = number;
  subject.rows.forEach((row, place) => Object.assign(row, { subject, place }));
});
const ROWS = SUBJECTS.flatMap((subject) => subject.rows);

const markOf = (row, version) => DATA.marks[row.marks[row.noJax ? 0 : VERSIONS.indexOf(version)]];
const isBadOn = (subject, version) => subject.badOn.includes(VERSIONS.indexOf(version));
const rowName = (row) => row.subject.name + (row.label === "default" ? "" : ` ${row.label}`);
const versionOptions = (none) => [["", none], ...VERSIONS.toReversed().map((version) => [version, version])];

function versionsBetween(from, to) {
  const ends = [VERSIONS.indexOf(from), VERSIONS.indexOf(to)];
  const [first, last] = [Math.max(ends[0], 0), ends[1] < 0 ? VERSIONS.length - 1 : ends[1]].sort((a, b) => a - b);
  return VERSIONS.slice(first, last + 1);
}

const parts = new Map();

function load(name) {
  if (!parts.has(name)) {
    const part = {};
    part.promise = new Promise((resolve, reject) => {
      part.resolve = resolve;
      const onerror = () => {
        parts.delete(name); // so that the next try asks again
        reject(new Error("Its data did not load. Check the connection, and that the rows folder is beside index.html."));
      };
      document.head.append(el("script", { src: `rows/jaxrepro-${name}.js`, onerror }));
    });
    parts.set(name, part);
  }
  return parts.get(name).promise;
}

// Each file in rows/ calls this.
const loaded = (name, data) => parts.get(name).resolve(data);
