// The report's data, and the pieces that its views share.
"use strict";

window.report = (() => {
  const { h, data } = ec;
  const TONES = new Map([
    ...["verified", "matches", "replays", "added", "no longer raises"].map((w) => [w, "good"]),
    ...["unsupported", "misses its target", "signature"].map((word) => [word, "warn"]),
    ...["failed", "fails", "differs", "crashed", "removed", "raises"].map((w) => [w, "bad"]),
  ]);
  const PAGE = 100;

  const entries = data.libraries.flatMap((library) => {
    for (const entry of library.entries) {
      // A method belongs with its class, in the class's module.
      const depth = entry.kind === "method" ? -2 : -1;
      entry.namespace = entry.name.split(".").slice(0, depth).join(".");
      entry.library = library.name;
    }
    return library.entries;
  });
  entries.forEach((entry, number) => (entry.number = number));
  const byName = new Map([
    ...entries.flatMap((entry) => (entry.aliases ?? []).map((alias) => [alias, entry])),
    ...entries.map((entry) => [entry.name, entry]),
  ]);

  const parts = new Map();
  const waiting = new Map();
  const receive = (part, text) => waiting.get(part)(JSON.parse(text));
  async function details({ number }) {
    const part = Math.floor(number / data.partSize);
    if (!parts.has(part)) {
      const load = (resolve, reject) => {
        const src = `entries/${part}.js`;
        const onerror = () => reject(new Error(`${src} is missing. Unzip the whole report.`));
        waiting.set(part, resolve);
        document.head.append(h("script", { src, onerror }));
      };
      parts.set(part, new Promise(load));
    }
    return (await parts.get(part))[number % data.partSize];
  }

  const count = (number) => number.toLocaleString("en");
  const percent = (part, whole) => (whole ? `${((100 * part) / whole).toFixed(1)}%` : "–");
  const chip = (word) => h("span.chip", { class: TONES.get(word) }, word);
  const href = (state) => `#${new URLSearchParams(state)}`;
  const section = (title, ...children) => h("section", h("h3", title), children);
  const meter = (part, whole, tone) =>
    h("div.meter", { class: tone }, h("span", { style: { width: percent(part, whole) } }));
  const apiLink = (name) =>
    byName.has(name)
      ? h("a.mono", { href: ec.state.link({ api: name }) }, name)
      : h("span.mono", name);

  function groups(items, key) {
    const found = new Map();
    for (const item of items) {
      if (!found.has(key(item))) found.set(key(item), []);
      found.get(key(item)).push(item);
    }
    return [...found];
  }

  // Draws the first rows, and more on request, so that no view costs more than a screenful.
  function paged(rows, draw, size = PAGE) {
    const element = h("div");
    function show(shown) {
      const rest = rows.length - shown;
      const more = h("button.more", { onclick: () => show(shown * 5) }, `Show more (${count(rest)})`);
      ec.fill(element, draw(rows.slice(0, shown)), rest > 0 && more);
    }
    show(size);
    return element;
  }
  const table = (columns, rows, size) => paged(rows, (shown) => ec.table(columns, shown), size);
  const numeric = (title, value) => ({
    title,
    value,
    numeric: true,
    cell: (row) => count(value(row)),
  });

  const SEEN = [
    ["both", "seen by both", ""],
    ["run time", "only at run time", "warn"],
    ["static", "only statically", "dashed"],
    ["not compared", "outside the static graph", "teal"],
  ];

  return {
    ...{ entries, byName, details, receive, SEEN },
    ...{ count, percent, chip, href, section, meter, apiLink, groups, paged, table, numeric },
  };
})();
