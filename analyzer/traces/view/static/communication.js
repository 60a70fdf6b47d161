// The Communication view: what each kind of collective costs in the runs that the reader chooses.
"use strict";

traces.communication = (() => {
  const { h } = ec;
  const { number, size, dash, list, member, timeColumn, nameColumn, sizeColumn } = traces.figures;
  const MOST_AT_FIRST = 6;
  const CLOCKS = { device: "kernels", host: "host", enqueue: "enqueue only" };

  const bandwidth = (rate) => (rate === null ? dash() : `${size(rate)}/s`);
  const rateColumn = (title, value) => ({
    ...{ title, value, numeric: true },
    cell: (row) => bandwidth(value(row)),
  });
  const clockColumn = { title: "Timed by", value: (row) => CLOCKS[row.clock] };

  function timing(row, run) {
    if (!Object.hasOwn(row.runs, run)) return dash();
    const { time_ms } = row.runs[run];
    const isCompared = row.fastest !== null && row.compared.includes(run);
    const ratio = isCompared && time_ms / row.runs[row.fastest].time_ms;
    return [
      run === row.fastest
        ? h("span.chip.good", "fastest")
        : ratio > 0 && ratio < Infinity && h("span.chip", `${ratio.toFixed(ratio < 10 ? 2 : 0)}×`),
      h("span.timing", number(time_ms)),
    ];
  }

  function perStep(rows) {
    const lines = rows.flatMap((row) =>
      Object.entries(row.runs).map(([run, figures]) => ({ ...row, ...figures, run })),
    );
    const columns = [
      nameColumn("Collective", (row) => row.operation),
      clockColumn,
      { title: "Run", value: (row) => row.run },
      { title: "Count", numeric: true, value: (row) => row.count },
      { ...timeColumn("Time", (row) => row.time_ms), cell: (row) => timing(row, row.run) },
      timeColumn("Waiting for peers", (row) => row.waited_ms),
      timeColumn("Exposed", (row) => row.exposed_ms),
      sizeColumn("Size", (row) => row.bytes),
      rateColumn("Bandwidth", (row) => row.bytes_per_second),
      rateColumn("Without waiting", (row) => row.bytes_per_second_without_waiting),
    ];
    return ec.table(columns, lines, { name: "kinds" });
  }

  function oneByOne(rows, runs) {
    const message = (figures) =>
      figures?.bytes > 0 &&
      h("div.muted", size(figures.bytes), " at ", bandwidth(figures.bytes_per_second));
    const columns = [
      nameColumn("Nth in its step", (row) => `${row.operation}_${row.number}`),
      clockColumn,
      ...runs.map((run) => ({
        title: run,
        numeric: true,
        value: (row) => row.runs[run]?.time_ms,
        cell: (row) => [timing(row, run), message(row.runs[run])],
      })),
    ];
    return ec.table(columns, rows, { name: "nth", size: 100 });
  }

  async function tables(chosen) {
    const query = new URLSearchParams(chosen.map((run) => ["run", run]));
    const { runs, rows } = await ec.ask(`communication?${query}`);
    if (!rows.length) return h("p.empty", "None of these runs has a collective.");
    const kinds = rows.filter((row) => row.number === null);
    const cut = chosen.filter((run) => !runs[run].complete);
    const silent = chosen.filter((run) => !kinds.some((row) => Object.hasOwn(row.runs, run)));
    const byKind = Map.groupBy(
      rows.filter((row) => row.number !== null),
      (row) => row.operation,
    );
    return h(
      "div.scroll.padded.report",
      { "data-about": "communication" },
      cut.length > 0 &&
        h(
          "p.notice.warn",
          `A file of ${cut.join(", ")} is cut short. Its figures may be too low, `,
          "so beside it no run is called the fastest.",
        ),
      silent.length > 0 && h("p.muted", `There is no collective in ${silent.join(", ")}.`),
      h("h3", "Per step"),
      h(
        "p.muted",
        "In ms, as the mean over all steps of all workers. Time in which several collectives run ",
        "counts once, and includes waiting for peers, which is known only if every rank is here. ",
        "Only runs that move the same bytes are held against each other.",
      ),
      perStep(kinds),
      h("h3", "One by one"),
      h("p.muted", "As the mean over the steps that have it."),
      oneByOne(
        [...byKind.values()].flat(),
        chosen.filter((run) => !silent.includes(run)),
      ),
    );
  }

  return async (now, { runs, loading }) => {
    if (!now.state.compare && loading) throw new traces.NotYet();
    now.pin({ compare: now.state.compare ?? list.write(runs.slice(0, MOST_AT_FIRST)) });
    const named = list.read(now.state.compare);
    const gone = named.filter((run) => !runs.includes(run));
    const why = loading ? "has not been read yet" : "is not in this folder";
    const chosen = runs.filter((run) => named.includes(run));
    return [
      h(
        "div.bar.runs",
        h("span.muted", "Compare"),
        runs.map((run) => member("compare", run)),
      ),
      gone.map((run) => h("p.notice.warn", { role: "alert" }, `The run “${run}” ${why}.`)),
      chosen.length ? await tables(chosen) : h("p.empty", "Choose the runs to compare."),
    ];
  };
})();
