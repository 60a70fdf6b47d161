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

  // How well a short name such as `F`, `tf` or `jnp` stands for a namespace.
  function standsFor(short, namespace) {
    const letters = new RegExp([...short.replace(/\W/g, "")].join(".*"));
    const last = namespace.split(".").at(-1);
    return 2 * last.startsWith(short) + letters.test(namespace);
  }

  // Every word must be in a name or an alias. The closest names come first, then the shortest.
  function matches({ q = "", library, namespace, reason }) {
    const query = ec.searched(q).trim().toLowerCase();
    const holding = (text) => {
      const words = text.split(/\s+/);
      return entries.filter(
        (entry) =>
          (!library || entry.library === library) &&
          (!namespace || entry.namespace === namespace) &&
          (!reason || reasonOf(entry) === reason) &&
          words.every((word) => entry.text.includes(word)),
      );
    };
    let found = holding(query);
    // What a module only imports is found by its name, and is not listed unasked.
    if (!query) return found.filter(({ incidental }) => !incidental);
    // Code calls a module by a name of its own, as in `F.relu`.
    const [, short, rest] = (!found.length && query.match(/^(\w+)(\..+)/)) || [];
    if (short) found = holding(rest);
    const closeness = ec.closeness(q);
    // A method is seldom what a bare name means, however short its class's name is.
    const score = ({ name, names, kind, namespace }) =>
      8 * Math.max(...names.map(closeness)) +
      4 * (kind !== "method") +
      (short ? standsFor(short, namespace.toLowerCase()) : closeness(name) > 0);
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

  function row({ name, status, replay, failure }, open) {
    const cut = name.lastIndexOf(".") + 1;
    return ec.link(
      { api: name },
      { title: name, "aria-current": name === open?.name && "page" },
      h("span.clip.mono.grow", name.slice(cut), " ", h("span.muted", name.slice(0, cut - 1))),
      [status !== "verified" && status, replay, failure].map((word) => word && chip(word)),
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

  const ofEachGraph = (key) => ["", 1, 2, 3].map((slot) => key + slot);
  ec.state.resets({
    library: ["api", "file", ...FILTERS],
    view: ["finding", "file"],
    file: ["of"],
    api: [...ofEachGraph("zoom"), ...ofEachGraph("node")],
  });
  ec.keys.selection(...ofEachGraph("node"));

  ec.view(pane, async (now) => {
    const { api, q, finding, file, of } = now.state;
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
    const about = JSON.stringify(api ?? [view, library, finding, file, of]);
    now.subject = about;
    const framed = (key, draw) =>
      ec.keep("content", [about, key], () => h("div.scroll.view", { "data-about": about }, draw()));
    if (api) {
      const entry = byName.get(api);
      if (!entry) throw new ec.Unknown("api", api, { noun: "API", where: "This report" });
      const details = await report.details(entry);
      return framed(null, report.entryPage(now, entry, details));
    }
    const chosen = data.libraries.filter(({ name }) => !library || name === library);
    const cause = now.pick("finding", report.findings.all, optional);
    if (cause) {
      const details = await report.findings.details(cause);
      return framed(null, () => report.findings.page(cause, details));
    }
    const holds = ({ name, files }) => name === (of ?? name) && Object.hasOwn(files ?? {}, file);
    const holder = chosen.find(holds);
    if (now.pick("file", holder ? [file] : [], optional)) {
      const { files } = await report.unreached(holder);
      return framed(null, () => report.samples.ofFile(file, files[file]));
    }
    return framed(view === "missing" && [q, ...FILTERS.map((key) => now.state[key])], () => [
      data.problems.map((text) => h("p.notice.warn", text)),
      views[view](chosen, found, library),
    ]);
  });
})();
