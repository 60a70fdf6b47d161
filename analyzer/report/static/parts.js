// The report's data, and the pieces that its views share.
"use strict";

window.report = (() => {
  const { h, data, count } = ec;
  const TONES = new Map([
    ...["verified", "matches", "replays", "added", "no longer raises"].map((w) => [w, "good"]),
    ...[...data.failures, "failed", "fails", "removed", "raises"].map((word) => [word, "bad"]),
    ...["unsupported", "misses its target", "signature"].map((word) => [word, "warn"]),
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
  const receive = (part, text) => parts.set(`${part}`, JSON.parse(text));
  const details = ({ name, number }, prefix = "") =>
    item(prefix + Math.floor(number / data.partSize), number % data.partSize, name);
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

  const title = ({ name, version }) => h("h2", name, " ", h("span.muted", version));
  const empty = (text, command) => h("p.empty", text, " ", h("code", command));
  const apiColumn = { title: "API", value: ({ name }) => name, cell: ({ name }) => apiLink(name) };
  const reasonColumn = { title: "Reason", value: ({ reason }) => reason };
  const apiTable = (names, name) =>
    ec.table(
      [apiColumn],
      names.map((name) => ({ name })),
      { name, size: 15 },
    );
  const verified = (entries) => entries.filter(({ status }) => status === "verified").length;
  const entriesOf = (libraries) =>
    libraries.flatMap(({ entries }) => entries.filter(({ incidental }) => !incidental));

  // A page that is served over plain HTTP has no `navigator.clipboard`, but may fire a copy event.
  function copyButton(text, label = "Copy") {
    const button = h("button", { onclick: copy, "aria-live": "polite" }, label);
    function byEvent() {
      const fill = (event) => {
        event.clipboardData.setData("text/plain", text);
        event.preventDefault();
      };
      addEventListener("copy", fill, { once: true });
      const isCopied = document.execCommand("copy");
      removeEventListener("copy", fill);
      return isCopied;
    }
    async function copy() {
      const isCopied = await navigator.clipboard?.writeText(text).then(() => true, () => false);
      button.textContent = isCopied || byEvent() ? "Copied" : "Not allowed";
      setTimeout(() => (button.textContent = label), 2000);
    }
    return button;
  }
  const snippet = (text) => h("div.snippet", h("pre", text), copyButton(text));

  const SEEN = [
    ["both", "seen by both", ""],
    ["run time", "only at run time", "warn"],
    ["static", "only statically", "dashed"],
    ["not compared", "outside the static graph", "teal"],
  ];

  return {
    ...{ entries, byName, details, unreached, receive, SEEN },
    ...{ percent, chip, staleNotice, only, section, meter, apiLink, groups, numeric },
    ...{ title, empty, apiColumn, reasonColumn, apiTable, verified, entriesOf },
    ...{ copyButton, snippet },
  };
})();
