// What the charts are made of: scales, and dots on their intervals. Colours come from the style sheet.

const COLOURS = 10;
const colourOf = (index) => `var(--model-${index % COLOURS})`;
const modelColour = (model) => colourOf(data.models.indexOf(model));
const percent = (share) => `${(100 * share).toFixed(2)}%`;

/** Makes an SVG element. Strings among the children become text, never markup; empty children are dropped. */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.flat(Infinity).filter(Boolean));
  return made;
}

/** A scale from round number to round number, with about `wanted` steps. `at` gives a value's share of the way. */
function linearScale(least, most, wanted) {
  const rough = (most - least) / Math.max(2, wanted);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= 0.8 * rough);
  const [first, last] = [Math.floor(least / step + 1e-9), Math.ceil(most / step - 1e-9)];
  const ticks = Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
  return { ticks, at: (value) => (value / step - first) / (last - first), label: plainNumber };
}

function logScale(least, most, wanted) {
  const [first, last] = [Math.floor(Math.log10(least)), Math.ceil(Math.log10(most))];
  const every = Math.ceil((last - first) / Math.max(2, wanted));
  const ticks = Array.from({ length: Math.floor((last - first) / every) + 1 }, (_, index) => 10 ** (first + index * every));
  return { ticks, at: (value) => (Math.log10(value) - first) / (last - first), label: plainNumber };
}

const plainNumber = (number) => number.toFixed(8).replace(/\.?0+$/, "").replace(/\d+/, count);

/** The scale of a board's scores, wide enough for the intervals of `points`. */
function scoreScale(board, points, wanted) {
  const ends = points.flatMap((point) => [point.low, point.value, point.high]).filter((end) => end !== null);
  let [least, most] = [Math.min(...ends), Math.max(...ends)];
  if (!(most > least)) [least, most] = board.percent || !least ? [0, 1] : [least - 0.5, most + 0.5];
  const scale = linearScale(least, most, wanted);
  return board.percent ? { ...scale, label: (value) => `${plainNumber(100 * value)}%` } : scale;
}

/** A dot on its interval, hollow if its score is not ranked. `place` gives the x and y of a score. */
function dot(point, place, radius, said = `${point.model}: ${point.text}`) {
  const [[x1, y1], [cx, cy], [x2, y2]] = [point.low ?? point.value, point.value, point.high ?? point.value].map(place);
  return shape(
    "g",
    { class: point.ranked === false ? "dot hollow" : "dot", style: `color: ${point.colour ?? modelColour(point.model)}`, role: "img", "aria-label": said, "data-model": point.model },
    shape("title", {}, `${said.replace(point.model, isolate(point.model))}, n = ${count(point.n)}`),
    shape("line", { x1, y1, x2, y2 }),
    shape("circle", { cx, cy, r: radius }),
  );
}

/** Grid lines, and the points on evenly spaced rows, out of `rows`. It takes the size of what holds it. */
function lane(scale, points, rowOf, rows, radius) {
  const grid = scale.ticks.map((tick) => shape("line", { class: "rule", x1: percent(scale.at(tick)), x2: percent(scale.at(tick)), y2: "100%" }));
  const placed = (point) => (value) => [percent(scale.at(value)), percent((rowOf(point) + 1) / (rows + 1))];
  return shape("svg", {}, grid, points.filter((point) => point.value !== null).map((point) => dot(point, placed(point), radius)));
}

function laneAxis(scale) {
  const label = (tick) => shape("text", { x: percent(scale.at(tick)), y: 16, "text-anchor": "middle" }, scale.label(tick));
  return shape("svg", { class: "axis", "aria-hidden": true }, scale.ticks.map(label));
}
