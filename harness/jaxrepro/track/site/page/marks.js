// How a cell looks. Each kind has a sign of its own, besides its colour.

const OUTCOMES = {
  pass: ["✓", "pass"],
  hang: ["H", "hang"],
  crash: ["C", "crash"],
  fail: ["W", "wrong result"],
  error: ["E", "error"],
  slowdown: ["S", "slowdown"],
  memory: ["M", "memory fault"],
  skip: ["–", "untested"],
  processor: ["P", "needs another processor"],
  none: ["·", "not run"],
};
const FAILURES = ["hang", "crash", "fail", "error", "slowdown", "memory"];

function signOf({ outcome, shown_by, is_a_surprise }) {
  const [letter] = OUTCOMES[outcome];
  const sign = { some: letter.toLowerCase(), stated: `${letter.toLowerCase()}?` }[shown_by] ?? letter;
  return sign + (is_a_surprise ? "!" : "");
}

const classesOf = (mark) => `mark ${mark.outcome} ${mark.shown_by ?? ""}${mark.is_a_surprise ? " surprise" : ""}`;
const sampleOf = (mark) => el("span", { class: classesOf(mark), "aria-hidden": "true" }, signOf(mark));

function legend() {
  const keys = [
    ...Object.entries(OUTCOMES).map(([outcome, [, words]]) => [{ outcome }, words]),
    [{ outcome: "hang", shown_by: "some" }, "in some runs"],
    [{ outcome: "hang", shown_by: "stated" }, "known, but the stored runs passed"],
    [{ outcome: "pass", is_a_surprise: true }, "unexpected"],
  ];
  return el("ul", { class: "legend", "aria-label": "Legend" }, keys.map(([mark, words]) => el("li", {}, sampleOf(mark), words)));
}
