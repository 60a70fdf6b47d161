// The views over many entries: coverage, validation, checks and changes.
"use strict";

report.views = (() => {
  const { h, data } = ec;
  const { count, percent, chip, href, section, meter, apiLink, groups, table, numeric } = report;
  const OUTCOMES = ["matches", "differs", "unsupported", "crashed", "not comparable"];
  const FAILURES = OUTCOMES.slice(1, 4);

  const verified = (entries) => entries.filter(({ status }) => status === "verified").length;
  const entriesOf = (libraries) => libraries.flatMap(({ entries }) => entries);
  const title = ({ name, version }) => h("h2", name, " ", h("span.muted", version));
  const empty = (text, command) => h("p.empty", text, " ", h("code", command));
  const api = { title: "API", value: ({ name }) => name, cell: ({ name }) => apiLink(name) };
  const tile = (figure, label) => h("div.card", h("strong", figure), h("span.muted", label));
  const names = (list) => table([api], list.map((name) => ({ name })), 15);

  function coverageTable(heading, rows, link) {
    const share = ([, entries]) => verified(entries) / (entries.length || 1);
    const bar = ([, entries]) =>
      h(
        "div.share",
        meter(verified(entries), entries.length, "good"),
        h("span", percent(verified(entries), entries.length)),
      );
    const columns = [
      { title: heading, value: ([name]) => name, cell: (row) => h("a.mono", link(row), row[0]) },
      numeric("APIs", ([, entries]) => entries.length),
      numeric("Verified", ([, entries]) => verified(entries)),
      { title: "Coverage", value: share, cell: bar, numeric: true },
    ];
    return table(columns, rows, 20);
  }

  function coverage(libraries) {
    const entries = entriesOf(libraries);
    const bySize = (rows) => rows.sort((a, b) => b[1].length - a[1].length);
    const filter = (key) => (row) => ({ href: ec.state.link({ [key]: row[0] }) });
    const rest = entries.filter(({ status }) => status !== "verified");
    const reasons = bySize(groups(rest, ({ reason, status }) => reason ?? status));
    const reason = (row) => h("a", filter("reason")(row), row[0]);
    const broken = libraries.flatMap(({ unimportable }) => Object.entries(unimportable));
    return [
      h(
        "div.tiles",
        tile(count(entries.length), "APIs"),
        tile(count(verified(entries)), "have a verified call"),
        tile(percent(verified(entries), entries.length), "coverage"),
      ),
      section(
        "Libraries",
        coverageTable(
          "Library",
          libraries.map(({ name, version, entries }) => [`${name} ${version ?? ""}`, entries, name]),
          (row) => ({ href: href({ library: row[2] }) }),
        ),
      ),
      section(
        "Namespaces",
        coverageTable("Namespace", bySize(groups(entries, (e) => e.namespace)), filter("namespace")),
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
          table(["Module", "Error"].map((title, n) => ({ title, value: (row) => row[n] })), broken, 10),
        ),
    ];
  }

  function validation(libraries) {
    const validated = libraries.filter(({ reach }) => reach);
    if (!validated.length) return empty("Nothing is validated yet. Run", "everycall validate LIBRARY");
    return validated.map((library) => {
      const { reach } = library;
      const findings = library.entries.filter(({ finding }) => finding);
      const outcome = { title: "Outcome", value: (e) => e.finding, cell: (e) => chip(e.finding) };
      const seen = report.SEEN.filter(([key]) => reach.edges[key]);
      return h(
        "article",
        title(library),
        h("p.muted", `Static graph: ${reach.scope}`),
        h(
          "div.tiles",
          tile(count(reach.calls), "calls replayed"),
          reach.functions > 0 &&
            tile(percent(reach.executed, reach.functions), `of ${count(reach.functions)} functions run`),
          seen.map(([key, label]) => tile(count(reach.edges[key]), `edges ${label}`)),
        ),
        findings.length > 0 && section("Findings", table([api, outcome], findings)),
        reach.unreached.length > 0 &&
          section(
            `Public functions that nothing reaches: ${count(reach.unreached.length)} of ${count(reach.public)}`,
            names(reach.unreached),
          ),
      );
    });
  }

  function checks(libraries) {
    const checked = libraries.filter(({ entries }) => entries.some((entry) => entry.checks));
    if (!checked.length) return empty("No backend is checked yet. Run", "everycall check LIBRARY");
    return checked.map((library) => {
      const rows = library.entries.filter((entry) => entry.checks);
      const backends = [...new Set(rows.flatMap((entry) => Object.keys(entry.checks)))];
      const failures = (entry) => Object.values(entry.checks).filter((o) => FAILURES.includes(o));
      const tally = (outcome) =>
        numeric(outcome, (backend) => rows.filter((e) => e.checks[backend] === outcome).length);
      const column = (backend) => ({
        title: backend,
        value: (entry) => entry.checks[backend] ?? "",
        cell: (entry) => entry.checks[backend] && chip(entry.checks[backend]),
      });
      rows.sort((a, b) => failures(b).length - failures(a).length);
      return h(
        "article",
        title(library),
        table([{ title: "Backend", value: (name) => name }, ...OUTCOMES.map(tally)], backends),
        section("By API, failures first", table([api, ...backends.map(column)], rows, 30)),
      );
    });
  }

  function sinceLastRun({ name, version, earlier_version, state, message, gained, lost, is_new }) {
    const losses = Object.entries(lost).map(([name, reason]) => ({ name, reason }));
    const isSame = !gained.length && !losses.length;
    const moved = earlier_version && earlier_version !== version;
    return h(
      "article",
      title({ name, version: moved ? `${earlier_version} → ${version}` : version }),
      ["failed", "stopped"].includes(state) && h("p.notice.warn", `The scrape ${state}. ${message}`),
      is_new ? h("p.muted", "New in this run.") : isSame && h("p.muted", "No call gained or lost."),
      losses.length > 0 &&
        section(
          `Lost their call: ${count(losses.length)}`,
          table([api, { title: "Reason", value: ({ reason }) => reason }], losses, 15),
        ),
      gained.length > 0 && section(`Gained a call: ${count(gained.length)}`, names(gained)),
    );
  }

  function betweenReleases({ name, diff }) {
    const columns = [
      api,
      { title: "Change", value: ({ kind }) => kind, cell: ({ kind }) => chip(kind) },
      { title: "Summary", value: ({ summary }) => summary ?? "" },
    ];
    return h(
      "article",
      title({ name, version: `release ${diff.old_version} → ${diff.version}` }),
      diff.changes.length ? table(columns, diff.changes, 30) : h("p.muted", "No API changed."),
    );
  }

  // A library whose first scrape failed is in the run, and has no catalog.
  function changes(libraries, chosen) {
    const run = (data.run?.libraries ?? []).filter(({ name }) => !chosen || name === chosen);
    const found = [run.map(sinceLastRun), libraries.filter((l) => l.diff).map(betweenReleases)];
    if (found.flat().length) return found;
    return empty("Changes come from the scheduled workflow, and from", "everycall diff OLD NEW");
  }

  return { coverage, validation, checks, changes };
})();
