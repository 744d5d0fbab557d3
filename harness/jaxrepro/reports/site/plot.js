function formatValue(metric, value) {
  const short = (number) => String(Number(number.toPrecision(3)));
  if (!metric.endsWith("_s")) return short(value) + (metric.endsWith("_mb") ? " MB" : "");
  if (value >= 1) return `${short(value)} s`;
  return value >= 1e-3 ? `${short(value * 1e3)} ms` : `${short(value * 1e6)} µs`;
}

// At least a factor of three tall, so that noise on a flat series looks flat.
function valueAxis(values, top, bottom) {
  const logarithmic = values.every((value) => value > 0);
  const [there, back] = logarithmic ? [Math.log, Math.exp] : [Number, Number];
  const [least, most] = [Math.min(...values), Math.max(...values)].map(there);
  const half = Math.max((most - least) / 2, logarithmic ? Math.log(3) / 2 : 1e-9);
  const middle = (least + most) / 2;
  return {
    y: (value) => (top + bottom) / 2 - ((there(value) - middle) / half) * ((bottom - top) / 2),
    ticks: [middle - half, middle, middle + half].map(back),
  };
}

function plot(series, versions, caption) {
  const [left, right, top, bottom] = [52, 346, 8, 100];
  const shown = NO_JAX in series.points ? [NO_JAX] : versions;
  const x = (index) => left + 4 + (index * (right - left - 8)) / Math.max(shown.length - 1, 1);
  const points = shown.flatMap((version, index) => (series.points[version] ? [[version, x(index), ...series.points[version]]] : []));
  if (!points.length) return null;
  const axis = valueAxis(points.flatMap(([, , , least, most]) => [least, most]), top, bottom);
  const text = (value) => formatValue(series.metric, value);
  // No line across releases without a value: they may have hung.
  const follows = (version) => shown[shown.indexOf(version) - 1] in series.points;

  let lastLabel = -Infinity;
  const labels = shown.map((version, index) => {
    const startsMinor = index === 0 || minorOf(version) !== minorOf(shown[index - 1]);
    if (!(startsMinor || shown.length < 25) || x(index) - lastLabel < 32) return null;
    lastLabel = x(index);
    return [
      svg("line", { class: "grid", x1: x(index), x2: x(index), y1: top, y2: bottom + 3 }),
      svg("text", { x: x(index), y: bottom + 14, "text-anchor": "middle" }, version),
    ];
  });
  return el("figure", {},
    el("figcaption", {}, caption, ` ${series.metric} `, el("span", { class: "quiet" }, `on ${series.machine}`)),
    svg("svg", { viewBox: "0 0 360 120", role: "img", "aria-label": `${series.metric} by release` },
      axis.ticks.map((tick) => [
        svg("line", { class: "grid", x1: left, x2: right, y1: axis.y(tick), y2: axis.y(tick) }),
        svg("text", { x: left - 4, y: axis.y(tick) + 3, "text-anchor": "end" }, text(tick)),
      ]),
      labels,
      svg("path", { class: "trace", d: points.map(([version, at, median]) => `${follows(version) ? "L" : "M"}${at},${axis.y(median)}`).join("") }),
      points.map(([version, at, median, least, most, count]) => [
        svg("line", { class: "range", x1: at, x2: at, y1: axis.y(least), y2: axis.y(most) }),
        svg("circle", { cx: at, cy: axis.y(median), r: 1.8 },
          svg("title", {}, `${version}: ${text(median)} (${text(least)} to ${text(most)}, ${count} runs)`)),
      ])));
}
