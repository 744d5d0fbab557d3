// One metric over the releases, with its intervals and its steps.

const [LEFT, RIGHT, TOP, BOTTOM] = [54, 344, 30, 112];
const LABEL_ROWS = [8, 20];
const STEP_LABEL_WIDTH = 72;

const rounded = (number, digits = 3) => String(Number(number.toPrecision(digits)));
const times = (ratio) => `${rounded(Math.max(ratio, 1 / ratio), ratio > 100 || ratio < 0.01 ? 3 : 2)}x`;

function ratioWords(metric, ratio) {
  return `${times(ratio)} ${(metric.endsWith("_s") ? ["faster", "slower"] : ["less", "more"])[Number(ratio > 1)]}`;
}

function formatValue(metric, value) {
  if (!metric.endsWith("_s")) return rounded(value) + (metric.endsWith("_mb") ? " MB" : "");
  if (value >= 1) return `${rounded(value)} s`;
  return value >= 1e-3 ? `${rounded(value * 1e3)} ms` : `${rounded(value * 1e6)} µs`;
}

// At least a factor of three tall, so that noise on a flat series looks flat.
function valueAxis(values) {
  const logarithmic = values.every((value) => value > 0);
  const [there, back] = logarithmic ? [Math.log, Math.exp] : [Number, Number];
  const [least, most] = [Math.min(...values), Math.max(...values)].map(there);
  const half = Math.max((most - least) / 2, logarithmic ? Math.log(3) / 2 : 1e-9);
  const middle = (least + most) / 2;
  return {
    y: (value) => (TOP + BOTTOM) / 2 - ((there(value) - middle) / half) * ((BOTTOM - TOP) / 2),
    ticks: [middle - half, middle, middle + half].map(back),
  };
}

function releaseLabels(versions, x) {
  const every = Math.ceil(versions.length / 6);
  return versions.filter((_, place) => (versions.length - 1 - place) % every === 0).map((version) => [
    svg("line", { class: "rule", x1: x(version), x2: x(version), y1: BOTTOM, y2: BOTTOM + 4 }),
    svg("text", { x: x(version), y: BOTTOM + 15, "text-anchor": "middle" }, version),
  ]);
}

// The largest get a label where there is room. The caption names them all.
function stepMarks(steps, x) {
  const taken = LABEL_ROWS.map(() => []);
  const bySize = steps.toSorted((a, b) => Math.abs(Math.log(b[1])) - Math.abs(Math.log(a[1])));
  return bySize.map(([version, ratio]) => {
    const at = Math.min(x(version), RIGHT - STEP_LABEL_WIDTH / 4);
    const free = taken.findLastIndex((places) => places.every((other) => Math.abs(other - at) > STEP_LABEL_WIDTH));
    taken[free]?.push(at);
    const kind = `step ${ratio > 1 ? "up" : "down"}`;
    return [
      svg("line", { class: kind, x1: x(version), x2: x(version), y1: TOP - 6, y2: BOTTOM }),
      free >= 0 && svg("text", { class: kind, x: at, y: LABEL_ROWS[free], "text-anchor": "middle" }, `${version} ${ratio > 1 ? "↑" : "↓"}${times(ratio)}`),
    ];
  });
}

function aboutSteps({ metric, points, steps, doubts, corrected }) {
  if (Object.keys(points).length < 2) return `Measured on ${Object.keys(points)} only, so there is nothing to compare. `;
  return [
    Object.entries(steps).map(([version, ratio]) => `${ratioWords(metric, ratio)} in ${version}`).join("; ") || "No confirmed step", ". ",
    doubts.length > 0 && quiet(`Not confirmed, so perhaps noise: ${doubts.length > 4 ? `${doubts.length} other jumps` : `the jump at ${doubts.join(", ")}`}. `),
    Object.keys(corrected).length > 0 && quiet(`Corrected, since other sittings refuted a measurement: ${Object.keys(corrected).join(", ")}. `),
  ];
}

function plot(series, graphs) {
  const [{ metric, label, machine, points, steps }, versions] = [series, VERSIONS];
  const shown = versions.filter((version) => Object.hasOwn(points, version));
  const x = (version) => LEFT + 4 + (versions.indexOf(version) * (RIGHT - LEFT - 8)) / Math.max(versions.length - 1, 1);
  const { y, ticks } = valueAxis(shown.flatMap((version) => points[version]));
  const text = (value) => formatValue(metric, value);
  // No line across releases without a value: they may have hung.
  const follows = (version) => Object.hasOwn(points, versions[versions.indexOf(version) - 1]);
  const shownSteps = shown.slice(1).filter((version) => Object.hasOwn(steps, version)).map((version) => [version, steps[version]]);
  const graph = graphs.find((name) => name.endsWith(`.track_${metric}`));
  return el("figure", { "data-metric": metric },
    svg("svg", { viewBox: "0 0 360 132", role: "img", "aria-label": `${label} by release` },
      ticks.map((tick) => [
        svg("line", { class: "rule", x1: LEFT, x2: RIGHT, y1: y(tick), y2: y(tick) }),
        svg("text", { x: LEFT - 4, y: y(tick) + 3, "text-anchor": "end" }, text(tick)),
      ]),
      releaseLabels(versions, x),
      stepMarks(shownSteps, x),
      svg("path", { class: "trace", d: shown.map((version) => `${follows(version) ? "L" : "M"}${x(version)},${y(points[version][0])}`).join("") }),
      shown.map((version) => {
        const [value, low, high] = points[version];
        return [
          svg("line", { class: "interval", x1: x(version), x2: x(version), y1: y(low), y2: y(high) }),
          svg("circle", { cx: x(version), cy: y(value), r: 1.8 }, svg("title", {}, `${version}: ${text(value)} (${text(low)} to ${text(high)})`)),
        ];
      })),
    el("figcaption", {}, el("b", { title: metric }, label), ": ", aboutSteps(series),
      quiet(`Machine ${machine}. `),
      graph && el("a", { href: `asv/index.html#${graph}`, "aria-label": `asv graph of ${graph}` }, "asv graph")));
}

function plotsOf({ plots, gaps, graphs = [] }) {
  return plots.length > 0 && [el("div", { class: "plots" }, plots.map((each) => plot(each, graphs))), gaps.map((text) => el("p", { class: "gap quiet" }, text))];
}
