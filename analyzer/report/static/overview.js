// The views over many entries: coverage, those without a call, validation, checks and changes.
"use strict";

report.views = (() => {
  const { h, data, count, plural, table } = ec;
  const { percent, chip, staleNotice, only, section, meter, apiLink, groups, numeric } = report;
  const OUTCOMES = ["matches", "differs", "unsupported", "crashed", "fell back", "not comparable"];
  const FAILURES = OUTCOMES.slice(1, 4);

  const verified = (entries) => entries.filter(({ status }) => status === "verified").length;
  const entriesOf = (libraries) =>
    libraries.flatMap(({ entries }) => entries.filter(({ incidental }) => !incidental));
  const title = ({ name, version }) => h("h2", name, " ", h("span.muted", version));
  const empty = (text, command) => h("p.empty", text, " ", h("code", command));
  const api = { title: "API", value: ({ name }) => name, cell: ({ name }) => apiLink(name) };
  const why = { title: "Reason", value: ({ reason }) => reason };
  const tile = (figure, label) => h("div.card", h("strong", figure), h("span.muted", label));
  const names = (list, name) =>
    table(
      [api],
      list.map((name) => ({ name })),
      { name, size: 15 },
    );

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
    return [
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
      api,
      { title: "Kind", value: ({ kind }) => kind },
      { title: "Status", value: ({ status }) => status, cell: ({ status }) => chip(status) },
      why,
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
      const findings = library.entries.filter(({ finding }) => finding);
      const outcome = { title: "Outcome", value: (e) => e.finding, cell: (e) => chip(e.finding) };
      const seen = report.SEEN.filter(([key]) => reach.edges[key]);
      return h(
        "article",
        title(library),
        staleNotice("This validation", library.stale.validation),
        h("p.muted", `Static graph: ${reach.scope}`),
        h(
          "div.tiles",
          tile(count(reach.calls), "calls replayed"),
          reach.functions > 0 &&
            tile(
              percent(reach.executed, reach.functions),
              `of ${count(reach.functions)} functions run`,
            ),
          seen.map(([key, label]) => tile(count(reach.edges[key]), `edges ${label}`)),
        ),
        findings.length > 0 &&
          section("Findings", table([api, outcome], findings, { name: "findings", size: 100 })),
        reach.unreached.length > 0 &&
          section(
            `Public functions that nothing reaches: ${count(reach.unreached.length)} of ${count(reach.public)}`,
            names(reach.unreached, "unreached"),
          ),
      );
    });
  }

  function checks(libraries) {
    const checked = libraries.filter((l) => l.findings.length || l.entries.some((e) => e.checks));
    if (!checked.length) return empty("No backend is checked yet. Run", "everycall check LIBRARY");
    return checked.map((library) => {
      const rows = library.entries.filter((entry) => entry.checks);
      const backends = [...new Set(rows.flatMap((entry) => Object.keys(entry.checks)))];
      const failures = (entry) => Object.values(entry.checks).filter((o) => FAILURES.includes(o));
      const having = (backend, verdict) => rows.filter((e) => e.checks[backend] === verdict).length;
      function tally(outcome) {
        const { cell, ...column } = numeric(outcome, (backend) => having(backend, outcome));
        const stale = (backend) => having(backend, `stale: ${outcome}`);
        const note = (backend) =>
          stale(backend) > 0 && h("span.muted", ` (${count(stale(backend))} stale)`);
        return { ...column, cell: (backend) => [cell(backend), note(backend)] };
      }
      const column = (backend) => ({
        title: backend,
        value: (entry) => entry.checks[backend] ?? "",
        cell: (entry) => entry.checks[backend] && chip(entry.checks[backend]),
      });
      rows.sort((a, b) => failures(b).length - failures(a).length);
      return h(
        "article",
        title(library),
        table([{ title: "Catalog calls under", value: (name) => name }, ...OUTCOMES.map(tally)], backends),
        report.findings.list(library.name, library.findings),
        section(
          "By API, failures first",
          table([api, ...backends.map(column)], rows, { name: "checks", size: 30 }),
        ),
      );
    });
  }

  function samples(libraries) {
    const varied = libraries.filter(({ files }) => files);
    if (!varied.length) return empty("There are no samples yet. Run", "everycall vary LIBRARY");
    return varied.map(report.samples.overview);
  }

  function sinceLastRun(result) {
    const { name, version, earlier_version, state, message, gained, lost, is_new } = result;
    const library = data.libraries.find((each) => each.name === name);
    const isOlder =
      library && (library.version !== version || verified(entriesOf([library])) !== result.verified);
    const losses = Object.entries(lost).map(([name, reason]) => ({ name, reason }));
    function remark() {
      if (state === "kept") return "It was not in this run, so nothing was compared.";
      if (state !== "done") return "There is no new catalog, so nothing was compared.";
      if (is_new) return "New in this run.";
      return !gained.length && !losses.length && "No call gained or lost.";
    }
    const moved = earlier_version && earlier_version !== version;
    return h(
      "article",
      title({ name, version: moved ? `${earlier_version} → ${version}` : version }),
      ["failed", "stopped"].includes(state) &&
        h("p.notice.warn", `The scrape ${state}. ${message}`),
      staleNotice("This run", isOlder && "the library has been scraped again since"),
      remark() && h("p.muted", remark()),
      losses.length > 0 &&
        section(
          `Lost their call: ${count(losses.length)}`,
          table([api, why], losses, { name: "lost", size: 15 }),
        ),
      gained.length > 0 &&
        section(`Gained a call: ${count(gained.length)}`, names(gained, "gained")),
    );
  }

  // "No change" is said only of what was looked at.
  function extent({ apis, replayed, compared, not_compared, changes }) {
    if (!apis) return "No API was compared.";
    const looked = `the names and signatures of ${plural(apis, "API")}`;
    const found = changes.length ? `Compared ${looked}.` : `No change in ${looked}.`;
    compared ??= Math.max(replayed - Object.keys(not_compared).length, 0);
    if (!compared)
      return `${found} No call's values were compared.`;
    const calls = `${plural(compared, "call")} ran in both releases`;
    return `${found} ${calls}${changes.length ? "" : ", and no difference was found"}.`;
  }

  function betweenReleases({ name, diff, stale }) {
    const versions = diff.base
      ? `commit ${diff.base.slice(0, 10)} → working tree`
      : `release ${diff.old_version} → ${diff.version}`;
    const skipped = Object.entries(diff.not_compared).map(([name, reason]) => ({ name, reason }));
    const columns = [
      api,
      { title: "Change", value: ({ kind }) => kind, cell: ({ kind }) => chip(kind) },
      { title: "Summary", value: ({ summary }) => summary ?? "" },
    ];
    return h(
      "article",
      title({ name, version: versions }),
      stale.diff &&
        h("p.notice.warn", `The newer release here is not the catalog's: ${stale.diff}.`),
      h("p.muted", extent(diff)),
      diff.changes.length > 0 && table(columns, diff.changes, { name: "changes", size: 30 }),
      skipped.length > 0 &&
        section(
          `Values not compared: ${count(skipped.length)}`,
          table([api, why], skipped, { name: "skipped", size: 15 }),
        ),
    );
  }

  // A library whose first scrape failed is in the run, and has no catalog.
  function changes(libraries, _, chosen) {
    const run = (data.run?.libraries ?? []).filter(({ name }) => !chosen || name === chosen);
    const found = [run.map(sinceLastRun), libraries.filter((l) => l.diff).map(betweenReleases)];
    if (found.flat().length) return found;
    return empty("Changes come from the scheduled workflow, and from", "everycall diff OLD NEW");
  }

  return { coverage, missing, samples, validation, checks, changes };
})();
