// What the checks found: one page for each cause.
"use strict";

report.findings = (() => {
  const { h, data, count, table } = ec;
  const { chip, staleNotice, section, apiTable, snippet } = report;

  const all = data.libraries.flatMap(({ name, findings }) =>
    findings.map((finding) => Object.assign(finding, { name: `${name}/${finding.id}` })),
  );
  const details = (finding) =>
    report.details({ name: finding.id, number: all.indexOf(finding) }, "findings-");
  const verdict = ({ outcome, stale }) => (stale ? `stale: ${outcome}` : outcome);
  const link = (name, text) => ec.link({ view: "checks", finding: name, api: null }, text);

  const passes = ({ id }, href) =>
    href
      ? h("a", { href }, "See it in the pass viewer")
      : [h("code", `everycall passes record ${id}`), " records the passes."];

  // The call has no Copy: run by itself, it shows no bug.
  function page(finding, own) {
    const { call, detail, expected, got, side, line, stage, passesUrl, reproducer, text } = own;
    const { names, under, cause, stale } = finding;
    const fact = (name, value) => value && [h("dt", name), h("dd.mono", value)];
    const file = (title, content) =>
      section(
        title,
        content === null ? h("p.muted", "The results folder lacks its file.") : snippet(content),
      );
    return h(
      "article",
      h("div.title", h("h2", cause), chip(under), chip(verdict(finding))),
      staleNotice("This finding", stale),
      h("pre", call),
      h("dl.facts", fact("Expected", expected), fact("Got", got)),
      side && h("p", side),
      stage && h("p", "It first goes wrong at ", h("code", stage), ". ", passes(finding, passesUrl)),
      detail && h("pre", detail),
      line && [h("p.mono.muted", `${line.file}:${line.number}`), h("pre", line.text)],
      h(
        "div.columns.files",
        file("Reproducer", reproducer),
        file("Text for a bug tracker", text),
      ),
      section(`It shows in ${ec.plural(names.length, "API")}`, apiTable(names, "apis")),
    );
  }

  function list(findings) {
    const columns = [
      { title: "Cause", value: ({ cause }) => cause, cell: ({ name, cause }) => link(name, cause) },
      { title: "Under", value: ({ under }) => under },
      { title: "Kind", value: verdict, cell: (finding) => chip(verdict(finding)) },
      report.numeric("Steps", ({ length }) => length),
      report.numeric("APIs", ({ names }) => names.length),
    ];
    const rows = table(columns, findings, { name: "causes", size: 20 });
    return findings.length > 0 && section(`Findings: ${count(findings.length)}`, rows);
  }

  return { all, details, link, page, list };
})();
