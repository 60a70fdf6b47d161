// What `everycall check` found: one card for each cause.
"use strict";

report.findings = (() => {
  const { h, data, count, table } = ec;
  const { chip, staleNotice, section, apiLink, snippet, fileLink } = report;
  const NAMES_SHOWN = 40;

  function card(finding, library) {
    const { names, under, outcome, cause, detail, expected, got, side, stale } = finding;
    const fact = (name, value) => [h("dt", name), h("dd.mono", value)];
    const more = names.length - NAMES_SHOWN;
    return h(
      "article",
      h("div.title", h("h2", cause), chip(under), chip(stale ? `stale: ${outcome}` : outcome)),
      staleNotice("This finding", stale),
      snippet(finding.snippet),
      h("dl.facts", fact("Expected", expected), fact("Got", got)),
      side && h("p", side),
      h("pre", detail),
      h(
        "p.legend",
        fileLink(library, finding.reproducer, "Reproducer"),
        fileLink(library, finding.text, "Text for a bug tracker"),
      ),
      section(
        `It shows in ${ec.plural(names.length, "API")}`,
        h("p.legend", names.slice(0, NAMES_SHOWN).map(apiLink), more > 0 && `and ${count(more)} more`),
      ),
    );
  }

  const all = new Map(
    data.libraries.flatMap(({ name, findings }) =>
      findings.map((finding) => [`${name}/${finding.id}`, () => card(finding, name)]),
    ),
  );

  function list(library, findings) {
    const verdict = ({ outcome, stale }) => (stale ? `stale: ${outcome}` : outcome);
    const link = ({ id, cause }) =>
      ec.link({ view: "checks", finding: `${library}/${id}`, api: null }, cause);
    const columns = [
      { title: "Cause", value: ({ cause }) => cause, cell: link },
      { title: "Under", value: ({ under }) => under },
      { title: "Kind", value: verdict, cell: (finding) => chip(verdict(finding)) },
      report.numeric("APIs", ({ names }) => names.length),
    ];
    return (
      findings.length > 0 &&
      section(`Findings: ${count(findings.length)}`, table(columns, findings, { name: "causes", size: 20 }))
    );
  }

  function ofEntry({ name, library }) {
    const { findings } = data.libraries.find((each) => each.name === library);
    return list(
      library,
      findings.filter(({ names }) => names.includes(name)),
    );
  }

  return { all, list, ofEntry };
})();
