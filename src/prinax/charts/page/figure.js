const WIDEST_PLOT = 500;
/** About half of a sheet of paper. */
const PRINTED_WIDTH = 380;
const PNG_SCALE = 300 / 72;
const NAME_ANCHORS = [
  ...["right", "left", "top", "bottom"],
  ...["top-right", "bottom-right", "top-left", "bottom-left"],
];
/** On a page, legends stand under the plot, one below the other, with room for a finger. */
const LEGENDS_BELOW = {
  orient: "bottom",
  direction: "horizontal",
  rowPadding: 8,
  columnPadding: 12,
  offset: 10,
  layout: { bottom: { direction: "vertical", margin: 6 } },
};

/** Shows a chart's definition in a <figure>, with buttons that zoom and save it. */
class Figure {
  view = null;
  #chart = null;
  #isStale = false;
  #changes = {};
  #work = Promise.resolve();
  #fittedWidth = 0;

  /** The listeners are `onLegend(entry)` and `onItem(markName, record)`. */
  constructor(element, listeners = {}) {
    Object.assign(this, { element, listeners });
    this.plot = make("div", { className: "plot", role: "img" });
    this.heading = make("h3");
    this.zoom = new Zoom(this);
    this.zoomTools = make("span", {}, ...this.zoom.buttons());
    const saving = ["SVG", "PNG", "CSV"].map((format) =>
      button(format, () => this.#save(format), { ariaLabel: `Save as ${format}` }),
    );
    const tools = make("div", { className: "tools" }, this.zoomTools, ...saving);
    element.append(make("figcaption", {}, this.heading, tools), this.plot);
    watchPointer(this);
    addEventListener("beforeprint", () => this.view && this.#fit(PRINTED_WIDTH));
    addEventListener("afterprint", () => this.#queue());
    new ResizeObserver(() => this.#queue()).observe(element);
  }

  get canZoom() {
    return this.view !== null && !this.zoomTools.hidden;
  }

  /** Draw a definition with these values of its parameters, and these datasets. */
  show(definition, values = {}, datasets = {}) {
    const axesOf = (given) => `${given?.across?.column} ${given?.up?.column}`;
    if (this.zoom.ranges && axesOf(values) !== axesOf(this.#chart.values)) this.zoom.set(null);
    values = { ...values, zoom: this.zoom.ranges };
    this.#chart = { definition, values, datasets: { ...definition.datasets, ...datasets } };
    this.#isStale = true;
    this.#queue();
  }

  /** Change parameters, which is quicker than drawing anew. */
  set(values) {
    Object.assign(this.#chart.values, values);
    Object.assign(this.#changes, values);
    this.#queue();
  }

  /** Where an event is, in the plot's pixels. */
  pointOf({ clientX, clientY }) {
    const frame = this.plot.querySelector(".role-frame > g");
    return new DOMPoint(clientX, clientY).matrixTransform(frame?.getScreenCTM().inverse());
  }

  /** Requests that come while one is being drawn are drawn together. */
  #queue() {
    this.element.ariaBusy = "true";
    const work = this.#work
      .then(() => new Promise(setTimeout))
      .then(() => this.#update())
      .catch(reportError)
      .then(() => work === this.#work && (this.element.ariaBusy = "false"));
    this.#work = work;
  }

  async #update() {
    const [changes, room] = [Object.entries(this.#changes), this.element.clientWidth];
    this.#changes = {};
    if (!this.#chart || !room) return;
    if (this.#isStale) await this.#draw();
    else if (changes.length) {
      for (const [name, value] of changes) this.view.signal(name, value);
      await this.view.resize().runAsync();
    }
    if (room !== this.#fittedWidth) await this.#fit(room);
    await noteUnplacedNames(this.view);
    this.plot.ariaLabel = `${this.heading.textContent}. ${this.view.signal("caption")}`;
  }

  async #draw() {
    const { definition, values, datasets } = this.#chart;
    [this.#isStale, this.#fittedWidth] = [false, 0];
    const isPlane = definition.params.some(({ name }) => name === "zoom");
    const width = this.view?.width() ?? Math.min(this.element.clientWidth - 60, WIDEST_PLOT);
    const legend = { ...definition.config.legend, ...LEGENDS_BELOW };
    const { aspect } = definition.usermeta;
    const size = aspect ? { width, height: width * aspect } : { width };
    // Room for longer numbers keeps the plot still during a zoom.
    const config = { ...definition.config, legend, axisY: { minExtent: isPlane ? 34 : 0 } };
    const onPage = { ...definition, ...(definition.layer && size), config };
    const view = await viewOf(onPage, { ...values, isLegendBelow: true }, datasets);
    this.view?.finalize();
    this.view = view;
    this.plot.replaceChildren(view.container());
    this.heading.textContent = definition.usermeta.title;
    this.zoomTools.hidden = !isPlane;
    if (isPlane) this.plot.tabIndex = 0;
  }

  /** Make the plot as wide as its axes and legends leave room for, so that text keeps its size. */
  async #fit(room) {
    this.#fittedWidth = room;
    const { usermeta, concat } = this.#chart.definition;
    for (let round = 0; round < 3 && !concat; round++) {
      const margins = this.plot.querySelector("svg").viewBox.baseVal.width - this.view.width();
      const width = Math.max(Math.min(room - margins, WIDEST_PLOT), 140);
      if (width >= this.view.width() && width < this.view.width() + 12) return;
      if (usermeta.aspect) this.view.height(width * usermeta.aspect);
      await this.view.width(width).resize().runAsync();
    }
  }

  /** The saved chart has the size and the layout of one that the library saves. */
  async #save(format) {
    const { definition, values, datasets } = this.#chart;
    const name = definition.usermeta.title.toLowerCase().replaceAll(" ", "-");
    if (format === "CSV") return downloadCsv(name, tableOf(this.view.signal("headings"), datasets));
    const view = await viewOf(definition, values, datasets);
    if (format === "SVG") downloadText(`${name}.svg`, "image/svg+xml", await view.toSVG());
    else download(`${name}.png`, await view.toImageURL("png", PNG_SCALE));
    view.finalize();
  }
}

async function viewOf(definition, values, datasets) {
  const given = Object.entries(values).map(([name, value]) => ({ name, value }));
  const params = [...given, ...definition.params.filter(({ name }) => !(name in values))];
  // The records go in after compiling, which would copy them all.
  const patch = (compiled) => {
    for (const source of compiled.data) source.values = datasets[source.name] ?? source.values;
    placeNames(compiled.marks, datasets.variables?.length > 0 && !values.zoom);
    return compiled;
  };
  const options = { patch, renderer: "svg", logLevel: 1, actions: false, defaultStyle: false };
  const empty = Object.fromEntries(Object.keys(datasets).map((name) => [name, []]));
  const spec = { ...definition, params, datasets: empty };
  const { view } = await vegaEmbed(make("div"), spec, { ...options, tooltip: () => {} });
  await noteUnplacedNames(view);
  return view;
}

/** Keep each name clear of its layer's points and names, or else leave it out. */
function placeNames(marks, hasArrows) {
  for (const mark of marks.filter(({ name }) => name?.endsWith("_names_marks"))) {
    const avoidMarks = [mark.name.replace("_names", "")];
    // The transform fails if a mark that it is to avoid has never had any items.
    if (hasArrows && mark.name === "diamonds_names_marks") avoidMarks.push("heads_names_marks");
    const anchor = [...NAME_ANCHORS, ...NAME_ANCHORS];
    const offset = [6, 12].flatMap((gap) => NAME_ANCHORS.map(() => gap));
    // Naming the ranges makes it run again after a zoom.
    const size = { signal: "xDomain && yDomain && [width, height]" };
    mark.transform = [{ type: "label", size, anchor, offset, avoidMarks }];
  }
}

async function noteUnplacedNames(view) {
  const marks = view.scenegraph().root.items[0].items;
  const names = marks.flatMap(({ name, items }) => (name?.endsWith("_names_marks") ? items : []));
  const count = names.filter(({ opacity }) => opacity === 0).length;
  if (count !== view.signal("nUnplaced")) await view.signal("nUnplaced", count).resize().runAsync();
}

/** A chart's numbers. Where it draws several datasets, a first column says which. */
function tableOf(headings, datasets) {
  const filled = Object.entries(datasets).filter(([, records]) => records.length);
  const lead = (text) => (filled.length > 1 ? [text] : []);
  const fields = Object.keys(headings);
  const rows = filled.flatMap(([name, records]) =>
    records.map((record) => [...lead(name), ...fields.map((field) => record[field])]),
  );
  return [[...lead("part"), ...Object.values(headings)], ...rows];
}
