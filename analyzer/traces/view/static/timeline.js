// The Runtime view: one step of /runtime as a computation lane and a communication lane.
"use strict";

traces.timeline = (() => {
  const { h } = ec;
  const { tone, classes, details, legend, timeColumn, nameColumn, sizeColumn } = traces.figures;
  const SCALE = 10;
  const [AXES, BAND, ROW, GAP, MAX_ROWS] = [46, 20, 44, 26, 4];

  // For each node, the first row in which it overlaps nothing.
  function pack(nodes) {
    const [ends, rows] = [[], new Map()];
    for (const node of nodes) {
      const free = ends.findIndex((end) => end <= node.start_time + 1e-6);
      const row = Math.min(free < 0 ? ends.length : free, MAX_ROWS - 1);
      ends[row] = Math.max(ends[row] ?? 0, node.end_time);
      rows.set(node, row);
    }
    return { rows, height: Math.max(1, ends.length) * ROW };
  }

  // One node for each unbroken stretch of a phase.
  function bands(computation) {
    const found = [];
    for (const { phase, start_time, start_ms, end_time, end_ms } of computation) {
      if (found.at(-1)?.phase !== phase)
        found.push({ name: phase, phase, start_time, start_ms, dur: 0, dur_ms: 0 });
      const band = found.at(-1);
      band.dur = Math.max(band.dur, end_time - band.start_time);
      band.dur_ms = Math.max(band.dur_ms, end_ms - band.start_ms);
    }
    return found.filter((band) => band.phase !== "other");
  }

  function chart(computation, communication) {
    const nodes = [...computation, ...communication];
    const length = nodes.reduce((end, node) => Math.max(end, node.end_ms), 0) || 1;
    const [upper, lower] = [pack(computation), pack(communication)];
    const top = AXES + BAND + 6;
    const middle = top + upper.height + GAP;
    const y = (node) =>
      node.phase ? top + upper.rows.get(node) * ROW : middle + lower.rows.get(node) * ROW;
    const bar = (node, kind, y, height) => ({
      ...{ y, height, start: node.start_ms, end: node.start_ms + node.dur_ms, label: node.name },
      class: classes(tone(node.phase), kind),
      tooltip: () => details(node.name, node),
    });
    const exposed = (some) => some.flatMap((node) => node.exposed_ms);
    return traces.chart({
      length,
      height: middle + lower.height,
      axes: [
        { unit: length / SCALE, y: 13 },
        { unit: 1, y: 33 },
      ],
      names: [
        ["0 to 10", 13],
        ["ms", 33],
        ["Phase", AXES + BAND / 2],
        ["Computation", top + ROW / 2],
        ["Communication", middle + ROW / 2],
      ],
      bars: [
        ...nodes.map((node) => bar(node, node.category, y(node), ROW - 4)),
        ...bands(computation).map((node) => bar(node, "band", AXES, BAND)),
      ],
      shades: [
        { spans: exposed(communication), y: top, height: middle - top, class: "exposed" },
        ...[...Map.groupBy(communication, y)].map(([y, row]) => ({
          ...{ spans: exposed(row), y: y + ROW - 16, height: 12 },
          class: "hatched",
        })),
      ],
      lines: computation.flatMap((parent) =>
        (parent.children ?? []).map((child) => ({
          from: [Math.min(parent.end_ms, child.start_ms), y(parent) + ROW - 4],
          to: [child.start_ms, y(child)],
        })),
      ),
    });
  }

  function table(title, nodes, more, size) {
    const columns = [
      nameColumn(title, (node) => node.name),
      timeColumn("Start, ms", (node) => node.start_ms),
      timeColumn("Duration", (node) => node.dur_ms),
      timeColumn("On the host", (node) => node.host_ms),
      timeColumn("Kernels", (node) => node.device_ms),
    ];
    return ec.table([...columns, ...more], nodes, { size });
  }

  function draw({ broadcasts, forward, loss, backward, optimizer, other }) {
    const launched = backward.flatMap((node) => node.children);
    const nodes = [broadcasts, forward, loss, backward, launched, optimizer, other]
      .flat()
      .filter(Boolean)
      .sort((a, b) => a.start_time - b.start_time);
    if (!nodes.length) return h("p.empty", "Nothing ran in this step.");
    const computation = nodes.filter((node) => node.phase !== null);
    const communication = nodes.filter((node) => node.phase === null);
    const collectiveColumns = [
      timeColumn("Hidden", (node) => node.hidden_ms),
      timeColumn("Exposed", (node) => node.exposed_ms.reduce((sum, [a, b]) => sum + b - a, 0)),
      sizeColumn("Size", (node) => node.bytes),
    ];
    const longest = computation.toSorted((a, b) => b.dur - a.dur);
    return [
      h(
        "div.bar",
        legend(nodes.map((node) => node.phase)),
        communication.some((node) => node.exposed_ms.length) &&
          h("span.key.hatched", "exposed: nothing computes beside it"),
        h("span.muted.last", "Scroll to zoom, drag to pan, double-click a block to go to it"),
      ),
      chart(computation, communication),
      h(
        "div.scroll.padded.report",
        { "data-about": "runtime" },
        communication.length > 0 && [
          h("h3", "Collectives"),
          table("Collective", communication, collectiveColumns, 30),
        ],
        longest.length > 0 && [
          h("h3", "Longest computation"),
          table("Layer or operator", longest, [{ title: "Phase", value: (it) => it.phase }], 10),
        ],
      ),
    ];
  }

  return async (_, { choices }) => {
    const step = (await ec.ask("runtime", choices))[choices.step];
    return ec.keep("timeline", [choices, step], () => draw(step));
  };
})();
