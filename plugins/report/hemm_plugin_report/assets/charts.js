// The leaderboard and the skill profile: scores side by side in lanes.

const tickCount = (room) => Math.min(8, Math.round(room / 90));

function leaderboardChart(holder, board, width) {
  const scale = scoreScale(board, board.points, tickCount(width < 600 ? width : 0.4 * width));
  $$("tbody .lane > div", holder).forEach((cell, row) => cell.replaceChildren(lane(scale, [board.points[row]], () => 0, 1, 5)));
  $("tfoot .lane > div", holder).replaceChildren(laneAxis(scale));
}

function profileChart(holder, board, width) {
  const { tag, groups } = board.profile[holder.dataset.part];
  const models = board.points.map((point) => point.model);
  const everyPoint = board.profile.flatMap((panel) => panel.groups.flatMap(([, points]) => points));
  const scale = scoreScale(board, everyPoint, tickCount(width - 130));
  const many = models.length > 5;
  const row = ([value, points]) => {
    const name = element("bdi", {}, value.replaceAll("_", " "));
    const finding = { title: `${tag}: ${value}`, task: board.task, metric: board.metric, tag: [tag, value] };
    const label = board.task ? element("a", { href: "#samples", onclick: () => showFinding(finding, label) }, name) : name;
    const dots = lane(scale, points, (point) => models.indexOf(point.model), models.length, many ? 3 : 4);
    return [element("div", { className: "group" }, label), element("div", { className: "dots", style: `min-height: ${(many ? 7 : 10) * models.length + 18}px` }, dots)];
  };
  holder.replaceChildren(...groups.flatMap(row), element("div", {}), element("div", {}, laneAxis(scale)));
  pickOut(holder.closest(".card"));
}

/** Fades the dots of all models but the one whose button in the legend is pressed. */
function pickOut(card) {
  const picked = $("[aria-pressed=true]", card)?.value;
  for (const each of $$(".dot", card)) each.classList.toggle("faded", picked !== undefined && picked !== each.dataset.model);
}

/** Draws the charts of the chosen board. All are measured first, so that the page is laid out once. */
function drawCharts() {
  const charts = { leaderboard: leaderboardChart, profile: profileChart, trade: tradeChart, curve: curveChart };
  const shown = $$("[data-board]:not([hidden]) [data-chart]").map((holder) => [holder, holder.clientWidth]);
  for (const [holder, width] of shown) charts[holder.dataset.chart](holder, boards[holder.closest("[data-board]").dataset.board], width);
}
