/** The page's data, with each column of numbers unpacked. */
const data = JSON.parse(document.getElementById("data").textContent, (_key, value) => {
  if (typeof value?.float32 !== "string") return value;
  const bytes = Uint8Array.from(atob(value.float32), (letter) => letter.charCodeAt(0));
  return Float64Array.from(new Float32Array(bytes.buffer), (number) => number * value.unit);
});
const { axes, rows, labels } = data;
const names = rows.fields.name;
const SET_ASIDE = 2;
const [T2, Q] = [axes.length - 2, axes.length - 1];

/** A record for each point, from columns. A missing `short` name is the name itself. */
function recordsOf(columns) {
  const entries = Object.entries({ ...(columns.name && { short: columns.name }), ...columns });
  return Array.from(columns.name ?? columns.x, (_name, at) => {
    const record = {};
    for (const [field, values] of entries) record[field] = values[at];
    return record;
  });
}

function pointsOn({ coordinates, fields }, x, y, more = {}) {
  return recordsOf({ ...fields, x: coordinates[x], y: coordinates[y], ...more });
}

/** A label holds each different cell once, with its text and its number or slot. */
for (const label of labels) {
  label.texts = label.codes.map((code) => label.texts[code]);
  label.values = label.codes.map((code) => label.values[code]);
}

const loadings = data.variables && {
  fields: data.variables.fields,
  coordinates: data.variables.coordinates.map((correlations) =>
    correlations.map((correlation, at) => correlation * data.deviations[at]),
  ),
};

/** The records of the chart that explains a row, with the distance explained, or null. */
function explanationOf(row) {
  const { explained } = data;
  const at = explained?.rows.indexOf(row) ?? -1;
  if (at < 0) return null;
  const own = (values) => Array.from(values.slice(at * explained.width, (at + 1) * explained.width));
  const cells = Object.entries(explained.cells).map(([field, values]) => [field, own(values)]);
  const columns = Object.entries(explained.columns).map(([field, values]) => [
    field,
    own(explained.column).map((column) => values[column]),
  ]);
  const records = recordsOf(Object.fromEntries([...cells, ...columns]));
  return { records, distance: explained.is_by_q[at] ? "Q" : "T²" };
}

function verdictOf(row) {
  const role = ["", ", projected", data.aside_word][rows.fields.role[row]];
  return ["ordinary", "unusual", "outlier"][rows.fields.grade[row]] + role;
}

const shortNumber = (value) => String(Number(value.toPrecision(4))).replace("-", "−");
