const PAGE_ROWS = 15;
const collator = new Intl.Collator("en", { numeric: true });

/** The sortable table of the rows, a page at a time. */
class RowTable {
  #sort = { key: "verdict", sign: -1 };
  #page = 0;
  #columns = [];
  #rows = [];
  #chosen = null;

  constructor(onChoose) {
    this.onChoose = onChoose;
    this.element = document.getElementById("rows");
    this.count = make("span", { role: "status" });
    this.previous = button("Previous", () => this.#turn(-1));
    this.next = button("Next", () => this.#turn(1));
    const save = button("Save as CSV", () => this.#save());
    const tools = make("span", { className: "screen" }, this.previous, " ", this.next, " ", save);
    document.getElementById("paging").append(this.count, " ", tools);
  }

  /** List these rows, with their values on these axes. */
  show(listed, shownAxes) {
    this.#columns = tableColumns(shownAxes);
    this.#rows = listed;
    this.#arrange();
  }

  /** Mark a row, and turn to it. */
  choose(row) {
    this.#chosen = row;
    const at = this.#rows.indexOf(row);
    if (at >= 0) this.#page = Math.floor(at / PAGE_ROWS);
    this.#draw();
  }

  #arrange() {
    const { key, sign } = this.#sort;
    const { order } = this.#columns.find((column) => column.key === key) ?? this.#columns.at(-1);
    const isBlank = (row) => order[row] === null || order[row] === "";
    const compare = (a, b) => (typeof a === "string" ? collator.compare(a, b) : a - b);
    this.#rows.sort(
      (a, b) => isBlank(a) - isBlank(b) || (!isBlank(a) && sign * compare(order[a], order[b])) || a - b,
    );
    this.#page = 0;
    this.#draw();
  }

  #sortBy(key) {
    this.#sort = { key, sign: key === this.#sort.key ? -this.#sort.sign : 1 };
    this.#arrange();
  }

  #turn(step) {
    this.#page += step;
    this.#draw();
  }

  #draw() {
    const [start, total] = [this.#page * PAGE_ROWS, this.#rows.length];
    const shown = this.#rows.slice(start, start + PAGE_ROWS);
    const focused = this.element.contains(document.activeElement) && document.activeElement.id;
    const heads = this.#columns.map((column) => this.#head(column));
    this.element.tHead.replaceChildren(make("tr", {}, ...heads));
    this.element.tBodies[0].replaceChildren(...shown.map((row) => this.#line(row)));
    if (focused) document.getElementById(focused)?.focus();
    const [first, last, all] = [start + 1, start + shown.length, total].map((n) => n.toLocaleString("en"));
    this.count.textContent = total ? `Rows ${first} to ${last} of ${all}.` : "No row matches.";
    this.previous.disabled = start === 0;
    this.next.disabled = start + PAGE_ROWS >= total;
  }

  #head({ key, title, className }) {
    const way = this.#sort.sign > 0 ? "ascending" : "descending";
    const sorter = button(title, () => this.#sortBy(key), { id: `sort-${key}` });
    return make("th", { scope: "col", className, ariaSort: key === this.#sort.key ? way : null }, sorter);
  }

  #line(row) {
    const state = { id: `row-${row}`, ariaPressed: String(row === this.#chosen) };
    const chooser = button(names[row], () => this.onChoose(row), state);
    const cells = this.#columns.slice(1).map(({ cell, className }) => {
      const value = cell(row);
      return make("td", { className }, typeof value === "number" ? shortNumber(value) : value);
    });
    return make("tr", {}, make("th", { scope: "row" }, chooser), ...cells);
  }

  #save() {
    const columns = tableColumns(axes.filter((axis) => axis.is_component));
    const lines = this.#rows.map((row) => columns.map(({ cell }) => cell(row)));
    downloadCsv("rows", [columns.map(({ title }) => title), ...lines]);
  }
}

/** Each column has a `cell` for a row, and an `order` to sort by. */
function tableColumns(shownAxes) {
  const column = (key, title, cells, order = cells, className = "") => {
    return { key, title, cell: (row) => cells[row], order, className };
  };
  const ofLabel = (label, at) =>
    label.is_number
      ? column(`label${at}`, label.name, label.texts, label.values, "number")
      : column(`label${at}`, label.name, label.texts, label.texts, "label");
  const ofAxis = ({ name, column: at }) =>
    column(`axis${at}`, name, rows.coordinates[at], undefined, "number");
  const { grade, oddness, role } = rows.fields;
  const gravity = Array.from(oddness, (times, row) => {
    const step = role[row] === SET_ASIDE ? Math.max(2 * grade[row], 3) : 2 * grade[row];
    return step + times / (times + 1);
  });
  return [
    column("name", data.id_name, names),
    ...labels.map(ofLabel),
    ...[...shownAxes, axes[T2], axes[Q]].map(ofAxis),
    { ...column("verdict", "verdict", null, gravity), cell: verdictOf },
  ];
}
