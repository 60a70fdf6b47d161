// What `everycall vary` made: an API's samples, and the lines of a library that none reaches.
"use strict";

report.samples = (() => {
  const { h, count, table } = ec;
  const { chip, section, meter, percent, numeric, copyButton } = report;

  function ofEntry(samples, dtypes) {
    const about = ({ varies, raises }) => (raises ? `raises ${raises}` : varies.join(" "));
    const columns = [
      { title: "Call", value: ({ code }) => code, cell: ({ code }) => h("code.call", code) },
      { title: "What it tries", value: about, cell: (sample) => h("span.muted", about(sample)) },
      { title: "Script", value: ({ script }) => script, cell: ({ script }) => copyButton(script) },
    ];
    const together = (set) => chip(set.join(" with "));
    return section(
      `Samples: ${count(samples.length)}`,
      dtypes.length > 0 && h("p.legend", h("span.muted", "It takes"), dtypes.map(together)),
      table(columns, samples, { name: "samples", size: 100 }),
    );
  }

  function overview({ name, version, samples, files }) {
    const rows = Object.entries(files).map(([file, [lines, missed]]) => ({ file, lines, missed }));
    rows.sort((a, b) => b.missed - a.missed);
    const total = (key) => rows.reduce((sum, row) => sum + row[key], 0);
    const bar = ({ lines, missed }) =>
      h("div.share", meter(lines - missed, lines, "good"), h("span", percent(lines - missed, lines)));
    const link = ({ file, missed }) =>
      missed ? ec.link({ of: name, file }, { class: "mono" }, file) : h("span.mono", file);
    const columns = [
      { title: "File", value: ({ file }) => file, cell: link },
      numeric("Lines", ({ lines }) => lines),
      numeric("Not reached", ({ missed }) => missed),
      { title: "Reached", value: (row) => 1 - row.missed / row.lines, cell: bar, numeric: true },
    ];
    const reached = `${percent(total("lines") - total("missed"), total("lines"))} of the ${count(total("lines"))} lines in its functions`;
    return h(
      "article",
      h("h2", name, " ", h("span.muted", version)),
      h("p", `${ec.plural(samples, "sample")}. `, rows.length > 0 && `With the catalog's calls they reach ${reached}.`),
      rows.length > 0 && table(columns, rows, { name: "files", size: 30 }),
    );
  }

  // Lines outside any function, and all those of an early release, stand alone.
  function ofFile(file, { missed, functions }) {
    const numbers = new Set(missed.map(([number]) => number));
    const inside = new Set(functions.flat().map(([number]) => number));
    const loose = missed.filter(([number]) => !inside.has(number));
    const line = ([number, text]) =>
      h(
        numbers.has(number) ? "div.missed" : "div",
        h("span.muted", number, numbers.has(number) ? " ✗" : "  "),
        text,
      );
    return [
      h("h2", `Lines of ${file} that no call reaches`),
      h("p.muted", `${ec.plural(missed.length, "line")}, marked with ✗.`),
      [...functions, loose].map((lines) => lines.length > 0 && h("pre.source", lines.map(line))),
    ];
  }

  return { ofEntry, overview, ofFile };
})();
