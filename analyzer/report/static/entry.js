// One API's page.
"use strict";

report.entryPage = (() => {
  const { h, svg, count, table } = ec;
  const { chip, staleNotice, section, meter, numeric, snippet, copyButton, SEEN } = report;

  const duration = (us) => (us < 1000 ? `${us.toFixed(0)} µs` : `${(us / 1000).toFixed(1)} ms`);
  const named = (title) => ({ title, value: (row) => row[0], cell: (row) => h("code", row[0]) });
  const counts = (title, unit, found) =>
    table(
      [named(title), numeric(unit, (row) => row[1])],
      Object.entries(found).sort((a, b) => b[1] - a[1]),
      { name: unit, size: 8 },
    );

  // `slot` ends its keys in the URL, since an API may have a call for each framework.
  function callGraph({ graph, starts = [], edges, functions = 0 }, { layout, labels }, slot) {
    const styles = new Map(SEEN.map(([key, , style]) => [key, style]));
    const seen = new Map(graph.map(([caller, callee, who]) => [`${caller} ${callee}`, who]));
    const ran = new Set(graph.flatMap(([from, to, who]) => (who === "static" ? from : [from, to])));
    const picture = ec.graph(layout, {
      key: `zoom${slot}`,
      onSelect: (id) => ec.state.set({ [`node${slot}`]: id }),
      node: (id) => ({
        lines: [labels[id]],
        class: starts.includes(id) ? "accent" : !ran.has(id) && "idle",
        tooltip: id,
      }),
      edge: (source, target) => ({ class: styles.get(seen.get(`${source} ${target}`)) }),
    });
    picture.element.style.height = `${Math.min(layout.height + 48, 420)}px`;
    const sample = ([who, label, style]) =>
      edges[who] &&
      h(
        "span",
        svg("svg", { width: 24, height: 8 }, svg("path.edge", { class: style, d: "M0,4H20" })),
        `${count(edges[who])} ${label}`,
      );
    const all = Object.values(edges).reduce((sum, number) => sum + number);
    const drawn = all > graph.length ? `; the nearest ${graph.length} edges are drawn` : "";
    const note = h("span.last", `${count(functions)} functions ran${drawn}`);
    const legend = h("p.legend.muted", SEEN.map(sample), note);
    return { ...picture, element: section("Call graph", picture.element, legend) };
  }

  function graphOf(now, entry, { replay, drawing }, number) {
    const slot = number || "";
    const picture = ec.keep(`graph${slot}`, entry.name, () => callGraph(replay, drawing, slot));
    const wording = { fallback: null, noun: "function", where: "This API's call graph" };
    const node = now.pick(`node${slot}`, Object.keys(drawing.labels), wording);
    const api = drawing.apis[node];
    const card = node && [
      h("p.mono", node),
      api && api !== entry.name && h("p", ec.link({ api }, "Go to ", h("span.mono", api))),
      !api && h("p.muted", "It has no page in this report."),
    ];
    now.after(() => picture.select(node, card));
    return picture.element;
  }

  function profile({ total_us, hottest }) {
    const bar = ([, , us]) => h("div.share", meter(us, total_us), h("span", duration(us)));
    const columns = [
      named("Operator"),
      numeric("Calls", (row) => row[1]),
      { title: "Own time", value: (row) => row[2], cell: bar, numeric: true },
    ];
    const rows = hottest.map(({ name, calls, self_us }) => [name, calls, self_us]);
    return section(
      ["Profile ", h("span.chip", duration(total_us))],
      table(columns, rows, { name: "profile" }),
    );
  }

  function callPart(call, graph) {
    const { snippet: text, inputs, outputs, source, operators, replay, stale } = call;
    const fact = (name, values) => values.length > 0 && [h("dt", name), h("dd", values.join(", "))];
    const missing = Object.entries(replay?.missing ?? {});
    return [
      snippet(text),
      h("dl.facts", fact("Inputs", inputs), fact("Outputs", outputs), fact("Found from", [source])),
      staleNotice("What validate found", stale.replay),
      replay?.error && h("pre.notice", { class: !stale.replay && "bad" }, replay.error),
      graph,
      h(
        "div.columns",
        Object.keys(operators).length > 0 &&
          section(
            "Operators",
            !stale.replay && staleNotice("This count", stale.operators),
            counts("Operator", "Calls", operators),
          ),
        replay?.profile && profile(replay.profile),
        replay?.passes && section("Passes", counts("Pass", "Sub-graphs changed", replay.passes)),
      ),
      missing.map(([part, why]) => h("p.muted", `No ${part}: ${why}`)),
      !replay &&
        h("p.muted", h("code", "everycall validate"), " adds the call graph and the profile."),
    ];
  }

  function checkTable(checks, library) {
    const reasons = [...new Set(checks.map(({ stale }) => stale))];
    const about = ({ cause, detail, finding }) => [
      finding ? report.findings.link(`${library}/${finding}`, cause) : cause,
      detail && detail !== cause && h("div.muted.detail", detail),
    ];
    const script = ({ reproducer }) => reproducer && copyButton(reproducer, "Copy reproducer");
    const columns = [
      { title: "Under", value: ({ under }) => under },
      { title: "Of", value: ({ isOwnCall }) => (isOwnCall ? "the call above" : "another call") },
      { title: "Outcome", value: ({ verdict }) => verdict, cell: ({ verdict }) => chip(verdict) },
      { title: "Cause", value: ({ cause }) => cause, cell: about },
      { title: "Script", value: ({ reproducer }) => Boolean(reproducer), cell: script },
    ];
    return section(
      "Checks",
      reasons.map((why) => staleNotice("A check", why)),
      table(columns, checks, { name: "checks" }),
    );
  }

  function page(entry, details, graphs) {
    const { calls, checks, error, attempt, draft, passesUrl, samples, dtypes } = details;
    const { summary = [], replay } = calls[0] ?? {};
    const signature = replay?.signature;
    return [
      h(
        "div.title",
        h("h2", entry.name),
        [entry.kind, entry.status, entry.replay, entry.failure].map((word) => word && chip(word)),
        entry.constructedOnly && chip("constructed only"),
      ),
      signature && h("p.mono.muted", entry.name.split(".").at(-1), signature),
      summary.length > 0 &&
        h(
          "p.summary",
          summary.map(([text, isCode]) => (isCode ? h("code", text) : text)),
        ),
      entry.reason && h("p.notice.warn", `No verified call: ${entry.reason}`),
      attempt && section("The try that got furthest", h("pre", attempt)),
      error && section("Its error", h("pre", error)),
      draft && section("A line for --hints, to complete", snippet(draft)),
      entry.incidental && h("p.notice", `Not counted in coverage: ${entry.incidental}.`),
      calls.map((call, at) => [
        calls.length > 1 && h("h3", call.framework),
        callPart(call, graphs[at]),
      ]),
      passesUrl && h("p", h("a", { href: passesUrl }, "See each pass, before and after")),
      checks.length > 0 && checkTable(checks, entry.library),
      samples.length > 0 && report.samples.ofEntry(samples, dtypes),
      entry.aliases && section("Also known as", h("p.mono.muted", entry.aliases.join(", "))),
    ];
  }

  // Selecting a node redraws only its graph. What this returns draws the rest.
  return (now, entry, details) => {
    const graphs = details.calls.map((call, at) => call.drawing && graphOf(now, entry, call, at));
    return () => page(entry, details, graphs);
  };
})();
