function download(name, url) {
  make("a", { href: url, download: name }).click();
}

function downloadText(name, type, text) {
  download(name, URL.createObjectURL(new Blob([text], { type })));
}

/** Save rows of cells. The byte order mark tells a spreadsheet that this is UTF-8. */
function downloadCsv(name, rows) {
  const lines = rows.map((row) => row.map(csvCell).join(",") + "\r\n");
  downloadText(`${name}.csv`, "text/csv", "\ufeff" + lines.join(""));
}

/** Text that a spreadsheet would run gets an apostrophe, as in the tables that prinax writes. */
function csvCell(value) {
  if (typeof value !== "string") return Number.isFinite(value) ? +value.toPrecision(7) : "";
  const isFormula = /^'*[=+\-@\t\r]/.test(value) && !/^[+-]?\d+(\.\d+)?$/.test(value);
  return `"${isFormula ? "'" : ""}${value.replaceAll('"', '""')}"`;
}
