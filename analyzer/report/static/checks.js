// The Checks view: each API's worst outcome under each backend or property.
"use strict";

report.checks = (() => {
  const { h, data, count, table } = ec;
  const { chip, section, numeric, title, empty, apiColumn } = report;

  function tallies(rows, backends) {
    const having = (backend, verdict) => rows.filter((e) => e.checks[backend] === verdict).length;
    function tally(outcome) {
      const { cell, ...column } = numeric(outcome, (backend) => having(backend, outcome));
      const stale = (backend) => having(backend, `stale: ${outcome}`);
      const note = (backend) =>
        stale(backend) > 0 && h("span.muted", ` (${count(stale(backend))} stale)`);
      return { ...column, cell: (backend) => [cell(backend), note(backend)] };
    }
    const columns = [{ title: "APIs under", value: (name) => name }, ...data.outcomes.map(tally)];
    return table(columns, backends);
  }

  function gaps(rows) {
    const columns = [
      { title: "Reason", value: ({ cause }) => cause },
      { title: "Under", value: ({ under }) => under },
      { title: "Outcome", value: ({ outcome }) => outcome, cell: ({ outcome }) => chip(outcome) },
      numeric("Calls", ({ calls }) => calls),
    ];
    const reasons = table(columns, rows, { name: "gaps", size: 10 });
    return rows.length > 0 && section("Catalog calls that were not compared", reasons);
  }

  function ofLibrary(library) {
    const rows = library.entries.filter((entry) => entry.checks);
    const backends = [...new Set(rows.flatMap((entry) => Object.keys(entry.checks)))].sort();
    const failures = (entry) => Object.values(entry.checks).filter((o) => data.failures.includes(o));
    const column = (backend) => ({
      title: backend,
      value: (entry) => entry.checks[backend] ?? "",
      cell: (entry) => entry.checks[backend] && chip(entry.checks[backend]),
    });
    rows.sort((a, b) => failures(b).length - failures(a).length);
    return h(
      "article",
      title(library),
      h("p.muted", "An API counts once: by its catalog call, unless it has a finding."),
      tallies(rows, backends),
      report.findings.list(library.findings),
      gaps(library.gaps),
      section(
        "By API, failures first",
        table([apiColumn, ...backends.map(column)], rows, { name: "checks", size: 30 }),
      ),
    );
  }

  return (libraries) => {
    const checked = libraries.filter((l) => l.findings.length || l.entries.some((e) => e.checks));
    if (!checked.length) return empty("Nothing is checked yet. Run", "everycall check LIBRARY");
    return checked.map(ofLibrary);
  };
})();
