// The charts with two axes: score against cost or latency, and score against the training step.

const PLOT = { height: 320, left: 60, right: 18, top: 14, bottom: 44 };
const LABEL_HEIGHT = 13;
const ruler = new OffscreenCanvas(1, 1).getContext("2d");

/** The grid and the axes, with `x` and `y`, which give a value's place in pixels. */
function frame(width, across, up, titles) {
  const { height, left, right, top, bottom } = PLOT;
  const x = (value) => left + 12 + across.at(value) * (width - left - right - 12);
  const y = (value) => height - bottom - up.at(value) * (height - top - bottom);
  const text = (words, attributes) => shape("text", { "text-anchor": "middle", ...attributes }, words);
  const axes = shape(
    "g",
    { class: "axis", "aria-hidden": true },
    up.ticks.map((tick) => [
      shape("line", { class: "rule", x1: left, x2: width - right + 12, y1: y(tick), y2: y(tick) }),
      text(up.label(tick), { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }),
    ]),
    across.ticks.map((tick) => text(across.label(tick), { x: x(tick), y: height - bottom + 18 })),
    text(titles[0], { x: (left + width) / 2, y: height - 6 }),
    text(titles[1].slice(0, 44), { transform: `translate(11 ${(height - bottom) / 2}) rotate(-90)` }),
  );
  return { x, y, axes };
}

/** Names each spot, `{name, x, y}`, at the nearest place where it covers least. No name is ever left out. */
function names(spots, width) {
  ruler.font = `11px ${getComputedStyle(document.body).fontFamily}`;
  const taken = spots.map(({ x, y }) => ({ left: x - 7, top: y - 7, width: 14, height: 14 }));
  const shared = (a, b, start, size) => Math.max(0, Math.min(a[start] + a[size], b[start] + b[size]) - Math.max(a[start], b[start]));
  const covered = (box) => taken.reduce((sum, other) => sum + shared(box, other, "left", "width") * shared(box, other, "top", "height"), 0);
  return spots.map(({ name, x, y }) => {
    const letters = [...name];
    const words = letters.length > 30 ? `${letters.slice(0, 14).join("")}…${letters.slice(-15).join("")}` : name;
    const size = { width: ruler.measureText(words).width, height: LABEL_HEIGHT };
    const places = [0, -1, 1, -2, 2, -3, 3, -4, 4].flatMap((lines) =>
      [x + 12, x - 12 - size.width, x - size.width / 2].map((left) => ({
        ...size,
        left: Math.max(PLOT.left, Math.min(left, width - size.width - 4)),
        top: Math.max(0, Math.min(y + (lines * 1.15 - 0.5) * LABEL_HEIGHT, PLOT.height - PLOT.bottom - LABEL_HEIGHT + 4)),
      })),
    );
    const overlaps = places.map(covered);
    const box = places[overlaps.indexOf(Math.min(...overlaps))];
    taken.push(box);
    const [x2, y2] = [Math.max(box.left, Math.min(x, box.left + box.width)), box.top + LABEL_HEIGHT / 2];
    const pointer = Math.abs(y2 - y) > 1.5 * LABEL_HEIGHT && shape("line", { class: "pointer", x1: x, y1: y, x2, y2 });
    return [pointer, shape("text", { class: "name", x: box.left, y: box.top + 10, "aria-hidden": true }, isolate(words))];
  });
}

const path = (spots) => spots.map((spot) => spot.join()).join(" ");
const ring = (cx, cy) => shape("circle", { class: "ring", cx, cy, r: 9 });

function tradeChart(holder, board, width) {
  const { axis, points } = board.trades[holder.dataset.part];
  const amounts = points.map((point) => point.amount);
  const [least, most] = [Math.min(...amounts), Math.max(...amounts)];
  const log = least >= 1e-3 && most > 30 * least;
  const across = log ? logScale(least, most, tickCount(width - 80)) : linearScale(0, Math.max(most, 1e-3), tickCount(width - 80));
  const { x, y, axes } = frame(width, across, scoreScale(board, points, 5), [axis + (log ? " (log scale)" : ""), board.metric]);
  const unbeaten = points.filter((point) => point.best).sort((a, b) => a.amount - b.amount).map((point) => [x(point.amount), y(point.value)]);
  const said = (point) => `${point.model}: ${point.text}, ${holder.dataset.part} ${point.amountText}${point.best ? ", unbeaten" : ""}`;
  const chart = shape(
    "svg",
    { viewBox: `0 0 ${width} ${PLOT.height}` },
    axes,
    shape("polyline", { class: "frontier", points: path(unbeaten) }),
    unbeaten.map((spot) => ring(...spot)),
    names(points.map((point) => ({ name: shortName(point.model), x: x(point.amount), y: y(point.value) })), width),
    points.map((point) => dot(point, (value) => [x(point.amount), y(value)], 4.5, said(point))),
  );
  holder.replaceChildren(chart);
}

/** A line in its band for each training run. The best is ringed, and those that are surely worse are hollow. */
function curveChart(holder, board, width) {
  const { series, others } = board.curves;
  const points = series.flatMap(([, steps]) => steps);
  const steps = points.map((point) => point.step);
  const [least, most] = [Math.min(...steps), Math.max(...steps)];
  const across = linearScale(least, most, Math.min(most - least, tickCount(width - 80)));
  across.ticks = across.ticks.filter(Number.isInteger);
  const { x, y, axes } = frame(width, across, scoreScale(board, [...points, ...others], 5), ["Step", board.metric]);
  const curve = ([, checkpoints], index) => {
    const edge = (end) => checkpoints.map((point) => [x(point.step), y(point[end] ?? point.value)]);
    const marked = (point) => ({ ...point, low: null, high: null, colour: colourOf(index), ranked: ["best", "can't tell"].includes(point.verdict) });
    return shape(
      "g",
      { style: `color: ${colourOf(index)}` },
      shape("polygon", { class: "band", points: path([...edge("high"), ...edge("low").reverse()]) }),
      shape("polyline", { class: "curve", points: path(edge("value")) }),
      checkpoints.map((point) => dot(marked(point), (value) => [x(point.step), y(value)], 4.5, `${point.model}: ${point.text}, ${point.verdict}`)),
    );
  };
  const best = points.filter((point) => point.verdict === "best").map((point) => ({ name: `best: step ${count(point.step)}`, x: x(point.step), y: y(point.value) }));
  const levels = others.map((point) => ({ name: shortName(point.model), x: width - PLOT.right, y: y(point.value) - 8 }));
  const chart = shape(
    "svg",
    { viewBox: `0 0 ${width} ${PLOT.height}` },
    axes,
    others.map((point) => shape("line", { class: "frontier", x1: PLOT.left, x2: width - PLOT.right + 12, y1: y(point.value), y2: y(point.value) })),
    series.map(curve),
    best.map((spot) => ring(spot.x, spot.y)),
    names([...best.map((spot) => ({ ...spot, y: spot.y - 14 })), ...levels], width),
  );
  holder.replaceChildren(chart);
}
