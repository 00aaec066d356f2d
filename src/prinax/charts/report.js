// `charts` holds a definition for every state of the controls, and the tables that they share.
const pairMenu = document.getElementById("pair");
const colorMenu = document.getElementById("color");
const drawn = new Map();
let drawing = Promise.resolve();

async function draw(id, key) {
  const figure = document.getElementById(id);
  if (!figure || drawn.get(id)?.key === key) return;
  drawn.get(id)?.result.finalize();
  const spec = charts.specs[key];
  const layer = spec.layer.map((part) => ({
    ...part,
    data: { values: structuredClone(charts.tables[part.data]) },
  }));
  const options = { actions: false, renderer: "svg" };
  drawn.set(id, { key, result: await vegaEmbed(figure, { ...spec, layer }, options) });
  figure.dataset.chart = key;
}

function update() {
  const pair = pairMenu.value;
  const color = colorMenu.value;
  const [across, up] = pair.split(" ");
  const keys = {
    scores: `scores ${pair} ${color}`,
    biplot: `biplot ${pair} ${color}`,
    circle: `circle ${pair}`,
    levels: `levels ${pair}`,
    distances: `distances ${color}`,
    across: `loadings ${across}`,
    up: `loadings ${up}`,
    scree: "scree",
    error: "error",
  };
  for (const [id, key] of Object.entries(keys)) drawing = drawing.then(() => draw(id, key));
}

pairMenu.addEventListener("change", update);
colorMenu.addEventListener("change", update);
update();
