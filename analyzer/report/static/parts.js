// The report's data, and the pieces that its views share.
"use strict";

window.report = (() => {
  const { h, data, count } = ec;
  const TONES = new Map([
    ...["verified", "matches", "replays", "added", "no longer raises"].map((w) => [w, "good"]),
    ...["unsupported", "misses its target", "signature"].map((word) => [word, "warn"]),
    ...["failed", "fails", "differs", "crashed", "removed", "raises"].map((w) => [w, "bad"]),
  ]);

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

  // A data file is a script that calls `receive`. A damaged one loads too, and calls nothing.
  const parts = new Map();
  const receive = (part, text) => parts.set(part, JSON.parse(text));
  const details = ({ name, number }) =>
    item(Math.floor(number / data.partSize), number % data.partSize, name);
  const unreached = (library) => item(`lines-${data.libraries.indexOf(library)}`, 0, library.name);
  async function item(part, position, name) {
    const src = `entries/${part}.js`;
    if (!parts.has(part)) {
      await new Promise((onload, reject) => {
        const onerror = () => reject(new Error(`${src} is missing. Unzip the whole report.`));
        document.head.append(h("script", { src, onload, onerror }));
      });
    }
    const found = parts.get(part)?.[position];
    if (found?.name === name) return found;
    throw new Error(
      `${name} cannot be shown: ${src} is damaged, or of another report. Reload the page, or run everycall report again.`,
    );
  }

  const percent = (part, whole) => (whole ? `${((100 * part) / whole).toFixed(1)}%` : "–");
  const chip = (word) =>
    h("span.chip", { class: word.startsWith("stale: ") ? "stale" : TONES.get(word) }, word);
  const staleNotice = (what, why) => why && h("p.notice.warn", `${what} is stale: ${why}.`);
  // A link to some of the entries stands for exactly those, whatever was searched for before.
  const only = (filters) => ({ q: null, namespace: null, reason: null, ...filters });
  const section = (title, ...children) => h("section", h("h3", title), children);
  const meter = (part, whole, tone) =>
    h("div.meter", { class: tone }, h("span", { style: { width: percent(part, whole) } }));
  const apiLink = (name) =>
    byName.has(name) ? ec.link({ api: name }, { class: "mono" }, name) : h("span.mono", name);
  const groups = (items, key) => [...Map.groupBy(items, key)];
  const numeric = (title, value) => ({
    title,
    value,
    numeric: true,
    cell: (row) => count(value(row)),
  });

  const fileLink = (library, path, text) =>
    h("a", { href: `../${library}/${encodeURI(path)}` }, text);

  function snippet(text) {
    const code = h("pre", text);
    const button = h("button", { onclick: copy, "aria-live": "polite" }, "Copy");
    async function copy() {
      try {
        await navigator.clipboard.writeText(text);
        button.textContent = "Copied";
      } catch {
        getSelection().selectAllChildren(code);
        button.textContent = "Press Ctrl+C";
      }
      setTimeout(() => (button.textContent = "Copy"), 2000);
    }
    return h("div.snippet", code, button);
  }

  const SEEN = [
    ["both", "seen by both", ""],
    ["run time", "only at run time", "warn"],
    ["static", "only statically", "dashed"],
    ["not compared", "outside the static graph", "teal"],
  ];

  return {
    ...{ entries, byName, details, unreached, receive, SEEN },
    ...{ percent, chip, staleNotice, only, section, meter, apiLink, groups, numeric, snippet, fileLink },
  };
})();
