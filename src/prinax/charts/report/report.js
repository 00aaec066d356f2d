// The state is the values of the menus, and the chosen row. It is kept in the address, so that
// Back and a reload bring back the same charts.
const MOST_MATCHES = 6;
const byId = (id) => document.getElementById(id);
const menus = [...document.querySelectorAll("nav select")];
const defaults = { ...Object.fromEntries(menus.map(({ id, value }) => [id, value])), row: "" };
const search = byId("search");
let state = {};

const listeners = {
  onLegend: ({ by, slot }) => change({ only: state.only === `${by} ${slot}` ? "" : `${by} ${slot}` }),
  onItem(mark, record) {
    if (mark === "points_marks") change({ row: String(record.id) });
    if (mark === "cells_marks") showLink(record);
  },
};
const figures = Object.fromEntries(
  [...document.querySelectorAll("figure")].map((each) => [each.id, new Figure(each, listeners)]),
);
const table = new RowTable((row) => change({ row: state.row === String(row) ? "" : String(row) }));

function change(changes) {
  const next = { ...state, ...changes };
  if (next.x === next.y) Object.assign(next, { x: state.y, y: state.x });
  if (next.color !== state.color || next.shape !== state.shape) next.only = "";
  const differing = Object.entries(next).filter(([key, value]) => value !== defaults[key]);
  history.replaceState(null, "", `#${new URLSearchParams(differing)}`);
  readAddress();
}

/** Bring the menus, the charts and the table into line with the address. */
function readAddress() {
  const [before, asked] = [state, new URLSearchParams(location.hash.slice(1))];
  state = { row: names[asked.get("row")] === undefined ? "" : asked.get("row") };
  for (const menu of menus) {
    if (menu.id === "only") listGroups(menu);
    const offers = (value) => [...menu.options].some((each) => each.value === value && !each.disabled);
    menu.value = state[menu.id] = offers(asked.get(menu.id)) ? asked.get(menu.id) : defaults[menu.id];
  }
  const differs = (...keys) => keys.some((key) => state[key] !== before[key]);
  const redraws = differs(...menus.map(({ id }) => id));
  if (redraws) drawRows();
  if (differs("x", "y")) drawVariables();
  if (differs("x", "y", "only")) listRows();
  if (redraws || differs("row")) showChosen();
}

const chosenRow = () => (state.row === "" ? null : Number(state.row));
const chosenAxes = () => ({ across: axes[state.x], up: axes[state.y] });
const chosenLabels = () => ({ color: labels[state.color], shape: labels[state.shape] });

function isolated() {
  const [by, slot] = state.only.split(" ");
  return state.only ? { by, slot: Number(slot) } : null;
}

function listGroups(menu) {
  const options = Object.entries(chosenLabels()).flatMap(([by, label]) =>
    (label?.parameter.slots ?? []).map(
      (slot) => new Option(`${label.name}: ${label.parameter.groups[slot]}`, `${by} ${slot}`),
    ),
  );
  menu.replaceChildren(new Option("all rows", ""), ...options);
}

function drawRows() {
  const { color, shape } = chosenLabels();
  const { across, up } = chosenAxes();
  const variant = `${color?.parameter.kind ?? "plain"}${shape ? " shaped" : ""}`;
  const marking = {
    ...(color && { color: color.values, colorText: color.texts }),
    ...(shape && { shape: shape.values, shapeText: shape.texts }),
  };
  const values = {
    coloring: color?.parameter ?? null,
    shaping: shape?.parameter ?? null,
    isolated: isolated(),
    names: state.names || null,
    ellipses: state.ellipses === "on",
    chosen: chosenRow(),
  };
  const show = (id, axisPair, more = () => ({})) => {
    const [x, y] = [axisPair.across.column, axisPair.up.column];
    const datasets = { rows: pointsOn(rows, x, y, marking), ...more(x, y) };
    figures[id].show(data.charts[`${id} ${variant}`], { ...values, ...axisPair }, datasets);
  };
  show("scores", { across, up });
  show("distances", { across: axes[T2], up: axes[Q] });
  if (reveal("biplot", across.is_component && up.is_component)) {
    show("biplot", { across, up }, (x, y) => ({
      variables: pointsOn(loadings, x, y).slice(0, data.n_arrows),
      levels: pointsOn(data.levels, x, y),
    }));
  }
}

function drawVariables() {
  const { across, up } = chosenAxes();
  const [x, y, isPlane] = [across.column, up.column, across.is_component && up.is_component];
  if (reveal("circle", isPlane)) {
    const variables = pointsOn(data.variables, x, y).slice(0, data.n_arrows);
    figures.circle.show(data.charts.circle, { across, up }, { variables });
  }
  if (reveal("levels", isPlane)) {
    figures.levels.show(data.charts.levels, { across, up }, { levels: pointsOn(data.levels, x, y) });
  }
  for (const [id, axis] of Object.entries({ across, up })) {
    if (reveal(`${id}-series`, axis.is_component)) {
      const time = axes[T2 - 1];
      const datasets = { rows: pointsOn(rows, time.column, axis.column) };
      figures[`${id}-series`].show(data.charts.series, { across: time, up: axis }, datasets);
    }
    if (!reveal(id, axis.is_component)) continue;
    if (data.cells) {
      const cells = pointsOn(data.cells, axis.column, axis.column);
      figures[id].show(data.charts.pattern, { across: axis }, { cells });
      continue;
    }
    const variables = pointsOn(loadings, axis.column, axis.column);
    figures[id].show(data.charts.loadings, { across: axis }, { variables });
  }
}

/** Show or hide a figure, if the page has it, and say whether it is to be drawn. */
function reveal(id, isShown) {
  if (figures[id]) figures[id].element.hidden = !isShown;
  return Boolean(figures[id] && isShown);
}

/** Show the label and the component of a cell of the heat map. */
function showLink({ label, component }) {
  const [color, column] = [labels.findIndex(({ name }) => name === label), String(component - 1)];
  change({ color: String(color), ...(state.x !== column && { y: column }) });
  figures.scores.element.scrollIntoView();
}

/** The rows whose name or a label holds the search's text, those with just that name first. */
function matchingRows() {
  const text = search.value.trim().toLowerCase();
  const columns = [names, ...labels.map(({ texts }) => texts)];
  const found = [...names.keys()].filter(
    (row) => !text || columns.some((cells) => cells[row].toLowerCase().includes(text)),
  );
  const isExact = (cells, row) => cells[row].toLowerCase() === text;
  const closeness = (row) => isExact(names, row) + columns.some((cells) => isExact(cells, row));
  return text ? [2, 1, 0].flatMap((step) => found.filter((row) => closeness(row) === step)) : found;
}

/** A row's name, with the label that matches if its name does not. */
function asOffered(row) {
  const text = search.value.trim().toLowerCase();
  const cells = [names[row], ...labels.map(({ texts }) => texts[row])];
  const at = cells.findIndex((cell) => cell.toLowerCase().includes(text));
  return at > 0 ? `${names[row]} (${cells[at]})` : names[row];
}

function listRows() {
  const [found, group] = [matchingRows(), isolated()];
  const members = group && chosenLabels()[group.by].values;
  const shownAxes = Object.values(chosenAxes()).filter((axis) => axis.is_component);
  table.show(found.filter((row) => !group || members[row] === group.slot), shownAxes);
  const offers = found.slice(0, MOST_MATCHES).map((row) => button(asOffered(row), () => find(row)));
  const rest = found.length - offers.length;
  const more = rest ? `and ${rest.toLocaleString("en")} more` : "";
  const shown = found.length ? [...offers, more] : [data.no_match];
  byId("matches").replaceChildren(...(search.value.trim() ? shown : []));
}

/** Choose a row, and undo what might keep it out of view. */
function find(row) {
  for (const figure of Object.values(figures)) if (figure.zoom.ranges) figure.zoom.set(null);
  change({ row: String(row), only: "" });
}

function showChosen() {
  const row = chosenRow();
  for (const id of ["scores", "distances", "biplot"]) {
    if (figures[id]?.element.hidden === false) figures[id].set({ chosen: row });
  }
  table.choose(row);
  byId("about").hidden = byId("chosen-tools").hidden = row === null;
  byId("unchosen").hidden = row !== null;
  byId("status").textContent = row === null ? "" : `${names[row]}: ${verdictOf(row)}`;
  const explanation = row === null ? null : explanationOf(row);
  if (reveal("why", explanation !== null)) {
    const values = { rowName: names[row], distance: explanation.distance };
    figures.why.show(data.charts.why, values, { columns: explanation.records });
  }
  if (row !== null) byId("about").replaceChildren(...describe(row, explanation !== null));
}

function describe(row, isExplained) {
  const distances = [T2, Q].map((column, at) => {
    const [value, limit] = [rows.coordinates[column][row], data.limits[at]];
    const times = limit && `, ${(value / limit).toFixed(1)} times its ${data.level} limit`;
    return `${axes[column].name} is ${shortNumber(value)}${times ?? ", and has no limit"}.`;
  });
  const lines = [
    ...labels.map(({ name, texts }) => `${name}: ${texts[row] || "(blank)"}`),
    ...distances,
    ...(isExplained ? [] : [data.unexplained]),
  ];
  const list = make("ul", {}, ...lines.map((line) => make("li", {}, line)));
  return [make("h3", {}, `${names[row]}: ${verdictOf(row)}`), list];
}

for (const menu of menus) menu.addEventListener("change", () => change({ [menu.id]: menu.value }));
search.addEventListener("input", () => {
  listRows();
  table.choose(chosenRow());
});
search.addEventListener("keydown", ({ key }) => {
  if (key === "Enter") byId("matches").querySelector("button")?.click();
});
byId("clear").addEventListener("click", () => change({ row: "" }));
byId("to-why").addEventListener("click", () => byId("chosen").scrollIntoView());
addEventListener("keydown", ({ key }) => key === "Escape" && change({ row: "", only: "" }));
for (const type of ["hashchange", "pageshow"]) addEventListener(type, readAddress);
readAddress();
for (const id of ["heat", "scree", "error"]) figures[id]?.show(data.charts[id]);
