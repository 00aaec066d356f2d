/** How far from a mark a pointer may be, in pixels. A finger is less exact. */
const REACH = { touch: 24, mouse: 12 };

const tip = make("div", { id: "tip", hidden: true, role: "tooltip" });
document.body.append(tip);
addEventListener("scroll", () => (tip.hidden = true));

/** Names the mark nearest to the pointer, whatever lies over it, and reports clicks. */
function watchPointer(figure) {
  const { plot, zoom, listeners } = figure;
  plot.addEventListener("pointermove", (event) => {
    if (event.pointerType !== "touch") showTip(event, !event.buttons && nearestItem(figure, event));
  });
  plot.addEventListener("pointerleave", (event) => {
    if (event.pointerType !== "touch") tip.hidden = true;
  });
  plot.addEventListener("pointerup", (event) => {
    if (zoom.wasDragged || event.button !== 0) return;
    const entry = legendEntry(event.target);
    const item = !entry && nearestItem(figure, event);
    showTip(event, item);
    if (entry) listeners.onLegend?.(entry);
    if (item) listeners.onItem?.(item.mark.name, item.datum);
  });
}

function nearestItem(figure, event) {
  const point = figure.pointOf(event);
  let [nearest, least] = [null, REACH[event.pointerType] ?? REACH.mouse];
  for (const mark of figure.view?.scenegraph().root.items[0].items ?? []) {
    for (const item of mark.items) {
      if (!item.tooltip) continue;
      const isPoint = mark.marktype === "symbol";
      const away = isPoint ? distance(point, item) : distanceToBox(point, item.bounds);
      if (away <= least) [nearest, least] = [item, away];
    }
  }
  return nearest;
}

function distanceToBox({ x, y }, { x1, x2, y1, y2 }) {
  return Math.hypot(Math.max(x1 - x, 0, x - x2), Math.max(y1 - y, 0, y - y2));
}

/** The group whose legend entry holds this element. Vega keeps each item in `__data__`. */
function legendEntry(element) {
  const entry = element.closest(".role-legend .role-scope > g");
  if (!entry) return null;
  const { scales } = element.closest(".role-legend > g").__data__.datum;
  return { by: scales.fill ? "color" : "shape", slot: entry.querySelector("text").__data__.datum.value };
}

function showTip(event, item) {
  tip.hidden = !item;
  if (!item) return;
  tip.textContent = item.tooltip;
  const left = Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20);
  const above = event.clientY - tip.offsetHeight - 14;
  tip.style.translate = `${Math.max(left, 0)}px ${above > 0 ? above : event.clientY + 20}px`;
}
