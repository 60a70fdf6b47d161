// The views over many entries: coverage, those without a call, samples and validation.
"use strict";

report.views = (() => {
  const { h, count, plural, table } = ec;
  const { percent, chip, staleNotice, only, section, meter, groups, numeric } = report;
  const { title, empty, apiColumn, reasonColumn, apiTable, verified, entriesOf } = report;

  const tile = (figure, label) => h("div.card", h("strong", figure), h("span.muted", label));

  function coverageTable(heading, rows, link) {
    const share = ([, entries]) => verified(entries) / (entries.length || 1);
    const bar = ([, entries]) =>
      h(
        "div.share",
        meter(verified(entries), entries.length, "good"),
        h("span", percent(verified(entries), entries.length)),
      );
    const columns = [
      {
        title: heading,
        value: ([name]) => name,
        cell: (row) => ec.link(link(row), { class: "mono" }, row[0]),
      },
      numeric("APIs", ([, entries]) => entries.length),
      numeric("Verified", ([, entries]) => verified(entries)),
      { title: "Coverage", value: share, cell: bar, numeric: true },
    ];
    return table(columns, rows, { size: 20 });
  }

  function coverage(libraries) {
    const entries = entriesOf(libraries);
    const bySize = (rows) => rows.sort((a, b) => b[1].length - a[1].length);
    const filter = (key) => (row) => only({ [key]: row[0] });
    const rest = entries.filter(({ status }) => status !== "verified");
    const reasons = bySize(groups(rest, ({ reason, status }) => reason ?? status));
    const reason = (row) => ec.link(filter("reason")(row), row[0]);
    const broken = libraries.flatMap(({ unimportable }) => Object.entries(unimportable));
    const partial = ({ name, patterns }) =>
      patterns.length > 0 &&
      h("p.notice", `Of ${name}, only what matches these is counted: ${patterns.join(", ")}`);
    return [
      libraries.map(partial),
      h(
        "div.tiles",
        tile(count(entries.length), "APIs"),
        tile(count(verified(entries)), "have a verified call"),
        tile(count(rest.length), ec.link(only({ view: "missing" }), "have none")),
        tile(percent(verified(entries), entries.length), "coverage"),
      ),
      section(
        "Libraries",
        coverageTable(
          "Library",
          libraries.map((each) => [`${each.name} ${each.version ?? ""}`, entriesOf([each]), each.name]),
          (row) => only({ library: row[2] }),
        ),
      ),
      section(
        "Namespaces",
        coverageTable(
          "Namespace",
          bySize(groups(entries, (e) => e.namespace)),
          filter("namespace"),
        ),
      ),
      rest.length > 0 &&
        section(
          "Why the rest have no call",
          table(
            [
              { title: "Reason", value: ([name]) => name, cell: reason },
              numeric("APIs", ([, own]) => own.length),
            ],
            reasons,
          ),
        ),
      broken.length > 0 &&
        section(
          "Modules that cannot be imported",
          table(
            ["Module", "Error"].map((title, n) => ({ title, value: (row) => row[n] })),
            broken,
            { size: 10 },
          ),
        ),
    ];
  }

  function missing(libraries, found) {
    const lacking = (entries) => entries.filter((e) => e.status !== "verified" && !e.incidental);
    const [all, rows] = [lacking(entriesOf(libraries)), lacking(found)];
    if (!all.length) return h("p.empty", "Every API has a verified call.");
    const columns = [
      apiColumn,
      { title: "Kind", value: ({ kind }) => kind },
      { title: "Status", value: ({ status }) => status, cell: ({ status }) => chip(status) },
      reasonColumn,
    ];
    return [
      h("h2", `${plural(all.length, "API")} without a call`),
      rows.length < all.length &&
        h(
          "p",
          `The search and its filters leave ${count(rows.length)}. `,
          ec.link(only(), "Show all"),
        ),
      table(columns, rows, { name: "missing", size: 200 }),
    ];
  }

  function validation(libraries) {
    const validated = libraries.filter(({ reach }) => reach);
    if (!validated.length)
      return empty("Nothing is validated yet. Run", "everycall validate LIBRARY");
    return validated.map((library) => {
      const { reach } = library;
      const findings = library.entries.filter(({ replay }) => replay);
      const outcome = { title: "Outcome", value: (e) => e.replay, cell: (e) => chip(e.replay) };
      const seen = report.SEEN.filter(([key]) => reach.edges[key]);
      return h(
        "article",
        title(library),
        staleNotice("This validation", library.stale.validation),
        !reach.functions && h("p.muted", `Static graph: ${reach.scope}`),
        h(
          "div.tiles",
          tile(count(reach.calls), "calls replayed"),
          reach.functions > 0 &&
            tile(
              percent(reach.executed, reach.functions),
              `of the ${count(reach.functions)} functions in ${reach.scope} run`,
            ),
          seen.map(([key, label]) => tile(count(reach.edges[key]), `edges ${label}`)),
        ),
        findings.length > 0 &&
          section("Findings", table([apiColumn, outcome], findings, { name: "findings", size: 100 })),
        reach.unreached.length > 0 &&
          section(
            `Public functions that nothing reaches: ${count(reach.unreached.length)} of ${count(reach.public)}`,
            apiTable(reach.unreached, "unreached"),
          ),
      );
    });
  }

  function samples(libraries) {
    const varied = libraries.filter(({ files }) => files);
    if (!varied.length) return empty("There are no samples yet. Run", "everycall vary LIBRARY");
    return varied.map(report.samples.overview);
  }

  return { coverage, missing, samples, validation, checks: report.checks, changes: report.changes };
})();
