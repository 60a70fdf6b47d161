// The Changes view: since the last scheduled run, and between two releases or commits.
"use strict";

report.changes = (() => {
  const { h, data, count, table } = ec;
  const { chip, staleNotice, section, title, empty, verified, entriesOf } = report;
  const { apiColumn, reasonColumn, apiTable } = report;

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
          table([apiColumn, reasonColumn], losses, { name: "lost", size: 15 }),
        ),
      gained.length > 0 &&
        section(`Gained a call: ${count(gained.length)}`, apiTable(gained, "gained")),
    );
  }

  const about = ({ summary, function: cause, names = [], code }) => [
    summary,
    cause && h("div.muted", "From the edit of ", h("code", cause)),
    names.length > 1 && h("div.muted", `It shows in ${count(names.length)} APIs.`),
    code && h("details.program", h("summary", "A call that shows it"), h("pre", code)),
  ];

  function betweenReleases({ name, diff, stale }) {
    const versions = diff.base
      ? `commit ${diff.base.slice(0, 10)} → working tree`
      : `release ${diff.old_version} → ${diff.version}`;
    const skipped = Object.entries(diff.not_compared).map(([name, reason]) => ({ name, reason }));
    const columns = [
      apiColumn,
      { title: "Change", value: ({ kind }) => kind, cell: ({ kind }) => chip(kind) },
      { title: "Summary", value: ({ summary }) => summary ?? "", cell: about },
    ];
    const changes = (title, rows, key) =>
      rows.length > 0 &&
      section(`${title}: ${count(rows.length)}`, table(columns, rows, { name: key, size: 30 }));
    const lines = ([file, numbers]) => [h("dt.mono", file), h("dd", numbers.join(", "))];
    const unreached = Object.entries(diff.unreached);
    return h(
      "article",
      title({ name, version: versions }),
      stale.diff &&
        h("p.notice.warn", `The newer release here is not the catalog's: ${stale.diff}.`),
      h("p.muted", diff.extent),
      changes("Changes", diff.changes, "changes"),
      changes("Changed, and not compared", diff.uncompared, "uncompared"),
      changes("Accepted by the baseline", diff.accepted, "accepted"),
      unreached.length > 0 &&
        section("Changed lines that no call reached", h("dl.facts", unreached.map(lines))),
      skipped.length > 0 &&
        section(
          `Values not compared: ${count(skipped.length)}`,
          table([apiColumn, reasonColumn], skipped, { name: "skipped", size: 15 }),
        ),
    );
  }

  // A library whose first scrape failed is in the run, and has no catalog.
  return (libraries, _, chosen) => {
    const run = (data.run?.libraries ?? []).filter(({ name }) => !chosen || name === chosen);
    const found = [run.map(sinceLastRun), libraries.filter((l) => l.diff).map(betweenReleases)];
    if (found.flat().length) return found;
    return empty("Changes come from the scheduled workflow, and from", "everycall diff OLD NEW");
  };
})();
