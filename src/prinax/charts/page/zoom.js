const ZOOM_STEP = 1.6;
const PAN_PIXELS = 40;
/** A pointer that moves less than this is a click or a tap. */
const CLICK_PIXELS = 6;

/** Zooms and pans a figure by mouse, touch and keyboard. */
class Zoom {
  /** The ranges in view, or null for the whole chart. */
  ranges = null;
  /** Whether the last press of a pointer was a drag. */
  wasDragged = false;
  #pointers = new Map();
  #start = null;

  constructor(figure) {
    this.figure = figure;
    const { plot } = figure;
    plot.addEventListener("pointerdown", (event) => this.#press(event));
    addEventListener("pointermove", (event) => this.#drag(event));
    for (const type of ["pointerup", "pointercancel"]) {
      addEventListener(type, (event) => this.#pointers.delete(event.pointerId));
    }
    plot.addEventListener("wheel", (event) => this.#turn(event), { passive: false });
    plot.addEventListener("keydown", (event) => this.#key(event));
  }

  buttons() {
    return [
      button("+", () => this.#step(ZOOM_STEP), { ariaLabel: "Zoom in" }),
      button("−", () => this.#step(1 / ZOOM_STEP), { ariaLabel: "Zoom out" }),
      button("Reset", () => this.set(null), { ariaLabel: "Reset the zoom" }),
    ];
  }

  set(ranges) {
    this.ranges = ranges;
    this.figure.plot.classList.toggle("zoomed", ranges !== null);
    this.figure.set({ zoom: ranges });
  }

  /** Enlarge by a factor, and bring what is at one pixel to another. */
  #move(factor, from, to) {
    const moved = (axis) => {
      const scale = this.figure.view.scale(axis).copy();
      if (this.ranges) scale.domain(this.ranges[axis]);
      return scale.range().map((end) => scale.invert(from[axis] + (end - to[axis]) / factor));
    };
    this.set({ x: moved("x"), y: moved("y") });
  }

  #step(factor, dx = 0, dy = 0) {
    const { view } = this.figure;
    const centre = { x: view.width() / 2, y: view.height() / 2 };
    this.#move(factor, centre, { x: centre.x - dx, y: centre.y - dy });
  }

  #press(event) {
    const point = this.figure.pointOf(event);
    if (!this.#pointers.size) [this.#start, this.wasDragged] = [point, false];
    if (this.figure.canZoom && event.button === 0) this.#pointers.set(event.pointerId, point);
  }

  #drag(event) {
    const from = this.#pointers.get(event.pointerId);
    if (!from) return;
    const to = this.figure.pointOf(event);
    const other = [...this.#pointers.values()].find((point) => point !== from);
    if (!other && !this.wasDragged && distance(to, this.#start) < CLICK_PIXELS) return;
    this.wasDragged = true;
    this.#pointers.set(event.pointerId, to);
    if (!other) return this.#move(1, from, to);
    this.#move((distance(to, other) || 1) / (distance(from, other) || 1), other, other);
  }

  /** The wheel scrolls the page, unless the chart was clicked or Ctrl is held, as in a pinch. */
  #turn(event) {
    const isMeant = event.ctrlKey || event.metaKey || document.activeElement === this.figure.plot;
    if (!this.figure.canZoom || !isMeant) return;
    event.preventDefault();
    const point = this.figure.pointOf(event);
    this.#move(Math.exp(-Math.max(-60, Math.min(60, event.deltaY)) / 200), point, point);
  }

  #key(event) {
    const actions = {
      "+": () => this.#step(ZOOM_STEP),
      "=": () => this.#step(ZOOM_STEP),
      "-": () => this.#step(1 / ZOOM_STEP),
      0: () => this.set(null),
      ArrowLeft: () => this.#step(1, -PAN_PIXELS, 0),
      ArrowRight: () => this.#step(1, PAN_PIXELS, 0),
      ArrowUp: () => this.#step(1, 0, -PAN_PIXELS),
      ArrowDown: () => this.#step(1, 0, PAN_PIXELS),
    };
    const isPlain = !(event.ctrlKey || event.metaKey || event.altKey);
    if (!this.figure.canZoom || !isPlain || !actions[event.key]) return;
    event.preventDefault();
    actions[event.key]();
  }
}

function distance(first, second) {
  return Math.hypot(first.x - second.x, first.y - second.y);
}
