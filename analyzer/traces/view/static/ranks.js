// The Ranks view: a row for each rank, with its phases and how long it waits in each collective.
"use strict";

traces.ranks = (() => {
  const { h } = ec;
  const { tone, classes, ms, facts, legend, meter, withRank, verdict } = traces.figures;
  const { timeColumn, microsecondColumn: time, nameColumn } = traces.figures;
  const [AXIS, PHASE, COLLECTIVE, ROW] = [26, 15, 18, 44];
  const [MOST_RANKS, MOST_BARS] = [64, 4000];

  const waiting = ({ arrivals }) =>
    Object.values(arrivals).reduce((sum, { waited_ms }) => sum + waited_ms, 0);

  // The `count` items of greatest weight, in their own order.
  function heaviest(items, weight, count) {
    const kept = new Set(items.toSorted((a, b) => weight(b) - weight(a)).slice(0, count));
    return items.filter((item) => kept.has(item));
  }

  function row(worker, { phases }, collectives, y) {
    const phaseBar = ({ phase, start_ms: start, end_ms: end }) => ({
      ...{ start, end, y, height: PHASE, label: phase, class: classes(tone(phase), "phase") },
      tooltip: () => facts(`${worker}: ${phase}`, [["Lasts", ms(end - start)]]),
    });
    const own = collectives.filter(({ arrivals }) => Object.hasOwn(arrivals, worker));
    const below = { y: y + PHASE + 2, height: COLLECTIVE };
    function collectiveBar({ name, last, arrivals }) {
      const { start_ms: start, end_ms: end, waited_ms, waited_for } = arrivals[worker];
      return {
        ...{ start, end, ...below, label: name },
        class: classes("communication warn", last === worker && "latest"),
        tooltip: () =>
          facts(`${worker}: ${name}`, [
            ["Arrives at", `${ms(start)}${last === worker ? ", the last to come" : ""}`],
            ["Lasts", ms(end - start)],
            ["Waits", waited_for !== null && `${ms(waited_ms)} for ${waited_for}`],
          ]),
      };
    }
    const waits = own
      .map(({ arrivals }) => arrivals[worker])
      .map(({ start_ms, waited_ms }) => [start_ms, start_ms + waited_ms]);
    return {
      bars: [...phases.map(phaseBar), ...own.map(collectiveBar)],
      shade: { spans: waits, ...below, class: "hatched" },
    };
  }

  function picture(step, summary, choices) {
    const rankOf = ([worker]) => summary.workers[worker].rank;
    const all = Object.entries(step.workers).sort((a, b) => rankOf(a) - rankOf(b));
    const workers = heaviest(all, ([, { caused_us }]) => caused_us, MOST_RANKS);
    const collectives = heaviest(step.collectives, waiting, MOST_BARS / workers.length);
    const rows = workers.map(([name, own], i) => row(name, own, collectives, AXIS + i * ROW));
    const bars = rows.flatMap((each) => each.bars);
    const name = ([worker], index) => [
      ec.link(
        { view: "runtime", worker, step: choices.step },
        { title: worker, tabindex: -1 },
        withRank(summary)(worker),
      ),
      AXIS + index * ROW + ROW / 2 - 4,
    ];
    return [
      (workers.length < all.length || collectives.length < step.collectives.length) &&
        h(
          "p.muted",
          `Drawn: the ${workers.length} of ${ec.count(all.length)} ranks and the `,
          `${ec.count(collectives.length)} of ${ec.count(step.collectives.length)} collectives `,
          "that cause most waiting.",
        ),
      traces.chart({
        length: bars.reduce((end, bar) => Math.max(end, bar.end), 0) || 1,
        height: AXIS + rows.length * ROW,
        axes: [{ unit: 1, y: 13 }],
        names: [["ms", 13], ...workers.map(name)],
        bars,
        shades: rows.map((each) => each.shade),
      }),
    ];
  }

  function rankTable(summary) {
    const rows = Object.entries(summary.waiting).map(([worker, each]) => ({ worker, ...each }));
    const most = rows.reduce((longest, each) => Math.max(longest, each.caused_us), 0) || 1;
    const columns = [
      { title: "Worker", value: (row) => row.worker },
      { title: "Rank", numeric: true, value: (row) => summary.workers[row.worker].rank },
      { title: "Came last at", numeric: true, value: (row) => row.last_at },
      time("Waited", (row) => row.waited_us),
      time("Made the others wait", (row) => row.caused_us),
      {
        title: "Share",
        value: (row) => row.caused_us,
        cell: (row) => meter([["caused", "bad", row.caused_us]], most),
      },
    ];
    const table = ec.table(columns, rows, { name: "ranks", size: 100 });
    return rows.length > 0 && [h("h3", "All steps, in ms"), table];
  }

  function collectiveTable({ collectives }) {
    const longest = ({ arrivals }) => Math.max(...Object.values(arrivals).map((a) => a.waited_ms));
    const rows = collectives.map((each, index) => ({ ...each, number: index + 1 }));
    const columns = [
      { title: "Number", value: (row) => row.number },
      nameColumn("Collective", (row) => row.name),
      { title: "Last to come", value: (row) => row.last },
      timeColumn("Longest wait", longest),
      timeColumn("All waits", waiting),
    ];
    return [h("h3", "This step's collectives"), ec.table(columns, rows, { name: "met", size: 50 })];
  }

  return async (_, { choices, summary, loading }) => {
    const step = await ec.ask("arrivals", choices);
    const phases = Object.values(step.workers).flatMap((own) => own.phases.map((p) => p.phase));
    return ec.keep("ranks", [choices, step, summary.verdict, summary.waiting, loading], () => [
      !step.obstacle &&
        h(
          "div.bar",
          legend([...phases, null]),
          h("span.key.hatched", "waiting for a later rank"),
          h("span.key.latest", "the last to come"),
          h("span.muted.last", "Ctrl and the wheel zoom, a drag pans"),
        ),
      h(
        "div.scroll.padded.report.ranks",
        verdict(summary, loading),
        step.obstacle
          ? h("p.muted", `Step ${choices.step} cannot be drawn: ${step.obstacle}.`)
          : picture(step, summary, choices),
        rankTable(summary),
        !step.obstacle && collectiveTable(step),
      ),
    ]);
  };
})();
