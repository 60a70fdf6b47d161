// One API's page.
"use strict";

report.entryPage = (() => {
  const { h, svg, count, table } = ec;
  const { chip, staleNotice, section, meter, numeric, snippet, fileLink, SEEN } = report;

  const duration = (us) => (us < 1000 ? `${us.toFixed(0)} µs` : `${(us / 1000).toFixed(1)} ms`);
  const named = (title) => ({ title, value: (row) => row[0], cell: (row) => h("code", row[0]) });
  const counts = (title, unit, found) =>
    table(
      [named(title), numeric(unit, (row) => row[1])],
      Object.entries(found).sort((a, b) => b[1] - a[1]),
      { name: unit, size: 8 },
    );

  function callGraph({ graph, starts = [], edges, functions = 0 }, { layout, labels }, key) {
    const styles = new Map(SEEN.map(([key, , style]) => [key, style]));
    const seen = new Map(graph.map(([caller, callee, who]) => [`${caller} ${callee}`, who]));
    const ran = new Set(graph.flatMap(([from, to, who]) => (who === "static" ? from : [from, to])));
    const { element } = ec.graph(layout, {
      key,
      onSelect: () => {},
      node: (id) => ({
        lines: [labels[id]],
        class: starts.includes(id) ? "accent" : !ran.has(id) && "idle",
        tooltip: id,
      }),
      edge: (source, target) => ({ class: styles.get(seen.get(`${source} ${target}`)) }),
    });
    element.style.height = `${Math.min(layout.height + 48, 420)}px`;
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
    return section("Call graph", element, h("p.legend.muted", SEEN.map(sample), note));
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

  function callPart(call, number) {
    const { snippet: text, inputs, outputs, source, operators, replay, drawing, stale } = call;
    const fact = (name, values) => values.length > 0 && [h("dt", name), h("dd", values.join(", "))];
    const missing = Object.entries(replay?.missing ?? {});
    return [
      snippet(text),
      h("dl.facts", fact("Inputs", inputs), fact("Outputs", outputs), fact("Found from", [source])),
      staleNotice("What validate found", stale.replay),
      replay?.error && h("pre.notice", { class: !stale.replay && "bad" }, replay.error),
      drawing && callGraph(replay, drawing, `zoom${number || ""}`),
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
    const verdict = ({ outcome, stale }) => (stale ? `stale: ${outcome}` : outcome);
    const reasons = [...new Set(checks.map(({ stale }) => stale))];
    const script = ({ reproducer }) => reproducer && fileLink(library, reproducer, "Reproducer");
    const columns = [
      { title: "Backend", value: ({ backend }) => backend },
      { title: "Outcome", value: verdict, cell: (check) => chip(verdict(check)) },
      { title: "Detail", value: ({ detail, cause }) => detail ?? cause ?? "" },
      { title: "Script", value: ({ reproducer }) => reproducer ?? "", cell: script },
    ];
    return section(
      "Checks of this call",
      reasons.map((why) => staleNotice("A check", why)),
      table(columns, checks, { name: "checks" }),
    );
  }

  return (entry, { calls, checks, error, attempt, draft, passesUrl, samples, dtypes }) => {
    const { summary = [], replay } = calls[0] ?? {};
    const signature = replay?.signature;
    return [
      h(
        "div.title",
        h("h2", entry.name),
        [entry.kind, entry.status, entry.finding, entry.constructedOnly && "constructed only"].map(
          (word) => word && chip(word),
        ),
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
      calls.map((call, at) => [calls.length > 1 && h("h3", call.framework), callPart(call, at)]),
      passesUrl && h("p", h("a", { href: passesUrl }, "See each pass, before and after")),
      checks.length > 0 && checkTable(checks, entry.library),
      report.findings.ofEntry(entry),
      samples.length > 0 && report.samples.ofEntry(samples, dtypes),
      entry.aliases && section("Also known as", h("p.mono.muted", entry.aliases.join(", "))),
    ];
  };
})();
