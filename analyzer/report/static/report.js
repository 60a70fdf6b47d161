// The frame: tabs, the searchable list of entries, and whichever view the URL names.
"use strict";

(() => {
  const { h, data, count } = ec;
  const { entries, byName, views, chip } = report;
  const FILTERS = ["namespace", "reason"];
  const TITLES = {
    coverage: "Coverage",
    missing: "Without a call",
    samples: "Samples",
    validation: "Validation",
    checks: "Checks",
    changes: "Changes",
  };

  for (const entry of entries) {
    entry.names = [entry.name, ...(entry.aliases ?? [])];
    entry.text = entry.names.join(" ").toLowerCase();
  }
  const reasonOf = (entry) => entry.reason ?? entry.status;
  const libraries = new Set([...data.libraries, ...(data.run?.libraries ?? [])].map(ec.nameOf));
  const namespaces = new Set(entries.map((entry) => entry.namespace));
  const reasons = new Set(entries.map(reasonOf));

  // Every word must be in a name or an alias. The closest names come first, then the shortest.
  function matches({ q = "", library, namespace, reason }) {
    const words = q.toLowerCase().split(/\s+/).filter(Boolean);
    const found = entries.filter(
      (entry) =>
        (!library || entry.library === library) &&
        (!namespace || entry.namespace === namespace) &&
        (!reason || reasonOf(entry) === reason) &&
        words.every((word) => entry.text.includes(word)),
    );
    // What a module only imports is found by its name, and is not listed unasked.
    if (!words.length) return found.filter(({ incidental }) => !incidental);
    const closeness = ec.closeness(q);
    // A method is seldom what a bare name means, however short its class's name is.
    const score = ({ name, names, kind }) =>
      4 * Math.max(...names.map(closeness)) + 2 * (kind !== "method") + (closeness(name) > 0);
    return found
      .map((entry) => [score(entry), entry])
      .sort(([a, first], [b, second]) => b - a || first.name.length - second.name.length)
      .map(([, entry]) => entry);
  }

  const [picker, tabs, filters] = [h("span"), h("div"), h("div.bar.muted")];
  const [list, pane] = [h("div.results"), h("div.pane")];
  const search = ec.search(`Search ${count(entries.length)} APIs`, {
    onEnter: () => ec.state.set({ api: matches(ec.state.get())[0]?.name ?? ec.state.get().api }),
  });
  search.classList.add("grow");
  document.body.append(
    ec.header("report", picker, tabs),
    h("main", h("div.side", h("div.bar", search), filters, list), pane),
  );

  function row({ name, status, finding }, open) {
    const cut = name.lastIndexOf(".") + 1;
    return ec.link(
      { api: name },
      { title: name, "aria-current": name === open?.name && "page" },
      h("span.clip.mono.grow", name.slice(cut), " ", h("span.muted", name.slice(0, cut - 1))),
      (finding || status !== "verified") && chip(finding ?? status),
    );
  }

  function showList(now) {
    const about = JSON.stringify(["q", "library", ...FILTERS].map((key) => now.state[key]));
    const found = ec.keep("found", about, () => matches(now.state));
    const open = byName.get(now.state.api);
    const remove = (key) =>
      now.state[key] &&
      h(
        "button.chip.accent.clip",
        { onclick: () => ec.state.set({ [key]: null }) },
        now.state[key],
        " ×",
      );
    now.show(
      filters,
      h("span", { role: "status" }, `${count(found.length)} found`),
      FILTERS.map(remove),
    );
    const rows = ec.list(found, (entry) => row(entry, open), {
      open: now.state.q ? -1 : found.indexOf(open),
      name: about,
    });
    now.show(list, h("div.scroll", { "data-about": about }, rows));
    return found;
  }

  const zooms = ["zoom", "zoom1", "zoom2", "zoom3"];
  ec.state.resets({ library: ["api", "file", ...FILTERS], view: ["finding", "file"], api: zooms });

  ec.view(pane, async (now) => {
    const { api, q, finding, file } = now.state;
    const tab = ([view, title]) =>
      ec.link(
        { view, api: null, finding: null, file: null },
        { "aria-current": !api && view === (now.state.view ?? "coverage") && "page" },
        title,
      );
    now.show(tabs, h("nav.tabs", { "aria-label": "View" }, Object.entries(TITLES).map(tab)));
    now.show(
      picker,
      ec.select("Library", "library", ["", ...libraries], (name) => name || "All"),
    );
    const found = showList(now);
    const view = now.pick("view", Object.keys(TITLES));
    const optional = { fallback: null, where: "This report" };
    const library = now.pick("library", [...libraries], optional);
    now.pick("namespace", [...namespaces], optional);
    now.pick("reason", [...reasons], optional);
    now.after(() => (document.title = `${api ?? TITLES[view]} · everycall report`));

    // Typing redraws the list. The content stays as it is, unless it shows what was found.
    const about = JSON.stringify(api ?? [view, library, finding, file]);
    const framed = (key, draw) =>
      ec.keep("content", [about, key], () => h("div.scroll.view", { "data-about": about }, draw()));
    if (api) {
      const entry = byName.get(api);
      if (!entry) throw new ec.Unknown("api", api, { noun: "API", where: "This report" });
      const details = await report.details(entry);
      return framed(null, () => report.entryPage(entry, details));
    }
    const chosen = data.libraries.filter(({ name }) => !library || name === library);
    if (now.pick("finding", [...report.findings.all.keys()], optional))
      return framed(null, report.findings.all.get(finding));
    const holder = file && chosen.find(({ files }) => files && Object.hasOwn(files, file));
    if (now.pick("file", holder ? [file] : [], optional)) {
      const lines = await report.samples.ofFile(holder, file);
      return framed(null, () => lines);
    }
    return framed(view === "missing" && [q, ...FILTERS.map((key) => now.state[key])], () => [
      data.problems.map((text) => h("p.notice.warn", text)),
      views[view](chosen, found, library),
    ]);
  });
})();
