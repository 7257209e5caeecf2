// Wires the page's controls.

const [panels, downloads, recipes, links] = ["panels", "downloads", "recipes", data.links].map(unpackedLater);
const darkSystem = matchMedia("(prefers-color-scheme: dark)");

/** Makes elements of the markup that the templates left as text, in which they have escaped all that is not theirs. */
function unfold(holder) {
  for (const later of $$("noscript", holder)) later.outerHTML = later.textContent;
}

function tidy(holder) {
  for (const details of $$("details.figures", holder)) details.open = false;
  for (const name of $$("[data-short]", holder)) name.textContent = shortName(name.textContent) ?? name.textContent;
}

async function showOnly(kind, number) {
  const markup = await panels();
  for (const panel of $$(`[data-${kind}]`)) {
    panel.hidden = panel.dataset[kind] !== String(number);
    if (panel.hidden || panel.hasChildNodes()) continue;
    panel.innerHTML = markup[panel.dataset.panel];
    tidy(panel);
  }
}

/** Offers the chosen task's metrics, and returns the board of the chosen one. */
function chosenBoard() {
  const ofTask = boards.filter((board) => (board.task ?? "") === $("#task").value);
  fill($("#metric"), ofTask.map((board) => [board.metric, board.metric]));
  return ofTask.find((board) => board.metric === $("#metric").value);
}

async function showBoard() {
  const board = chosenBoard();
  await showOnly("board", boards.indexOf(board));
  drawBoard(board);
}

function drawBoard(board) {
  const task = board.task ?? "";
  for (const card of $$("#views .card")) card.hidden = Boolean(task) && (card.dataset.task ?? task) !== task;
  for (const card of $$(".view[data-task]")) card.open ||= card.dataset.task === task;
  const isShown = { skills: board.profile.length > 0, training: Boolean(board.curves), views: Boolean($("#views .card:not([hidden])")) };
  for (const [id, shown] of Object.entries(isShown)) for (const part of $$(`#${id}, nav [href="#${id}"]`)) part.hidden = !shown;
  const legend = $("#skills [data-board]:not([hidden]) .legend");
  if (legend && !legend.children.length) legend.append(...board.points.map((point) => legendButton(point.model)));
  drawCharts();
}

function legendButton(model) {
  const onclick = ({ currentTarget: button }) => {
    for (const other of button.parentElement.children) other.ariaPressed = String(other === button && other.ariaPressed !== "true");
    pickOut(button.closest(".card"));
  };
  const properties = { value: model, title: model, ariaPressed: "false", onclick };
  return element("button", properties, element("i", { style: `background: ${modelColour(model)}` }), element("bdi", {}, shortName(model)));
}

function showTab(button) {
  unfold(button.closest(".view"));
  for (const other of button.parentElement.children) other.ariaPressed = String(other === button);
  $$(".tab", button.closest(".view")).forEach((tab, index) => tab.classList.toggle("chosen", index === Number(button.value)));
}

function nameTheme() {
  const theme = document.documentElement.dataset.theme ?? (darkSystem.matches ? "dark" : "light");
  $("#theme").textContent = theme === "dark" ? "Light" : "Dark";
}

/** Saves a table with its rows in the order that they have on the page. */
async function saveTable(button) {
  const table = (await downloads())[button.parentElement.dataset.export];
  const [head, ...rows] = table[button.dataset.format];
  const tail = rows.pop();
  const shown = $(".grid [aria-sort]", button.closest(".foot").parentElement)?.closest("table").tBodies[0].rows;
  const sorted = shown ? [...shown].map((row) => rows[row.firstPlace]) : rows;
  download(table.title, button.dataset.format, [head, ...sorted, tail].join(""));
}

async function openFinding(link) {
  const listed = await links();
  if (listed) showFinding(listed[link.dataset.finding], link);
  else $("#found").textContent = `These samples need the folder ${data.folder} beside this page.`;
}

async function showRecipe() {
  const runs = await recipes();
  if (!$("#run").length) fill($("#run"), runs.map(([name], at) => [at, name]));
  $("#provenance pre").textContent = runs[$("#run").value][1];
}

/** Sorts by a column: figures from the largest, text from A, and the other way on a second press. */
function sortTable(head) {
  const table = head.closest("table");
  const descending = head.ariaSort ? head.ariaSort === "ascending" : head.matches(".number");
  const sign = descending ? -1 : 1;
  const compare = (...rows) => {
    const [a, b] = rows.map((row) => row.cells[head.cellIndex]);
    if (a.matches(".none") || b.matches(".none")) return a.matches(".none") - b.matches(".none");
    return sign * (a.dataset.value - b.dataset.value || a.textContent.localeCompare(b.textContent, "en", { numeric: true }));
  };
  for (const cell of head.parentElement.cells) cell.ariaSort = null;
  for (const row of table.tBodies[0].rows) row.firstPlace ??= row.sectionRowIndex;
  head.ariaSort = descending ? "descending" : "ascending";
  table.tBodies[0].append(...[...table.tBodies[0].rows].sort(compare));
}

const HANDLERS = {
  "click [data-format]": saveTable,
  "click [data-finding]": openFinding,
  "click .tabs button": showTab,
  "click .grid thead th": sortTable,
  "click #provenance summary": showRecipe,
  "click #theme": () => {
    document.documentElement.dataset.theme = $("#theme").textContent.toLowerCase();
    nameTheme();
  },
  "change #task": (select) => {
    showBoard();
    browse(select.value);
  },
  "change #metric": () => {
    showBoard();
    if (!shelf) return;
    followMetric();
    filter();
  },
  "change #heat": (select) => showOnly("heat", select.value),
  "change #run": showRecipe,
};

for (const [name, handle] of Object.entries(HANDLERS)) {
  const [type, ...selector] = name.split(" ");
  document.addEventListener(type, ({ target }) => {
    const control = target.closest(selector.join(" "));
    if (control) handle(control);
  });
}

tidy(document);
document.addEventListener("toggle", ({ target }) => target.open && unfold(target), { capture: true });
nameTheme();
darkSystem.addEventListener("change", nameTheme);
if ($("#samples")) {
  startBrowser();
  browse(boards[0]?.task);
}
if (boards.length) {
  const tasks = unique(boards.map((board) => board.task ?? "")).sort();
  fill($("#task"), tasks.map((task) => [task, task || "Mean of tasks"]));
  $("#task").value = boards[0].task ?? "";
  drawBoard(chosenBoard());
}
$("main").ariaBusy = "false";
const finishOpening = () => $("main").classList.remove("opening");
setTimeout(finishOpening, 1000);
addEventListener("click", finishOpening, { capture: true, once: true });

let drawnWidth = innerWidth;
addEventListener("resize", () => {
  if (drawnWidth !== innerWidth) drawCharts();
  drawnWidth = innerWidth;
});
