// What the views share: a phase's colour, how figures are written, and a run's verdict.
"use strict";

const traces = {};

traces.figures = (() => {
  const { h } = ec;
  const TONES = {
    data: "teal",
    forward: "accent",
    loss: "bad",
    backward: "violet",
    optimizer: "good",
  };
  const PHASES = Object.keys(TONES);
  const PATH_TONES = { computation: "accent", communication: "warn", waiting: "idle" };

  // A collective has no phase.
  const tone = (phase) => (phase === null ? "warn" : TONES[phase]);
  const classes = (...names) => names.filter(Boolean).join(" ");
  const capital = (word) => word[0].toUpperCase() + word.slice(1);
  const dash = () => h("span.muted", "–");
  const number = (value) =>
    value.toLocaleString("en", { minimumFractionDigits: 3, maximumFractionDigits: 3 });
  const ms = (value) => `${number(value)} ms`;
  const shorten = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

  function size(bytes) {
    if (bytes === null) return "–";
    const power = Math.min(3, Math.floor(Math.log2(bytes || 1) / 10));
    return `${(bytes / 1024 ** power).toFixed(power && 1)} ${["B", "KiB", "MiB", "GiB"][power]}`;
  }

  // A title over pairs of a term and its value. A pair without a value is left out.
  const facts = (title, pairs) => [
    h("strong", shorten(title, 300)),
    h(
      "dl.facts",
      pairs.filter(([, value]) => value).map(([term, value]) => [h("dt", term), h("dd", value)]),
    ),
  ];

  const details = (name, node) =>
    facts(name, [
      ["Phase", node.phase],
      [node.phase ? "Blocks" : "Collectives", node.count > 1 && ec.count(node.count)],
      ["Starts at", `${ms(node.start_ms)} (${node.start_time.toFixed(2)} of 10)`],
      ["Spans", `${ms(node.dur_ms)} (${node.dur.toFixed(2)} of 10)`],
      ["On the host", node.host_ms > 0 && ms(node.host_ms)],
      ["Kernels", node.device_ms > 0 && ms(node.device_ms)],
      ["Hidden", node.phase === null && ms(node.hidden_ms)],
      ["Size", node.bytes > 0 && size(node.bytes)],
      ["On the critical path", node.critical_ms > 0 && ms(node.critical_ms)],
    ]);

  function legend(phases) {
    const present = [...PHASES, "other", null].filter((phase) => phases.includes(phase));
    return present.map((phase) => h("span.key", { class: tone(phase) }, phase ?? "communication"));
  }

  // Parts side by side, each [name, class, microseconds], where `whole` fills the width.
  const meter = (parts, whole) =>
    h(
      "div.meter",
      parts
        .filter(([, , time]) => time > 0)
        .map(([name, classes, time]) =>
          h("span", {
            class: classes,
            title: `${name}: ${ms(time / 1000)}`,
            style: { width: `${(100 * time) / whole}%` },
          }),
        ),
    );

  const pathParts = (path) =>
    Object.entries(PATH_TONES).map(([part, classes]) => [part, classes, path[`${part}_us`]]);
  const waitsMostIn = ({ waiting_us, waiting_in_us: times }) =>
    waiting_us ? Object.keys(times).reduce((a, b) => (times[b] > times[a] ? b : a)) : null;

  // Columns of `ec.table`.
  const timeColumn = (title, value) => ({
    title,
    value,
    numeric: true,
    cell: (row) => (value(row) ? number(value(row)) : dash()),
  });
  const microsecondColumn = (title, value) => timeColumn(title, (row) => value(row) / 1000);
  const nameColumn = (title, value) => ({
    title,
    value,
    cell: (row) => h("span.clip.mono", value(row)),
  });
  const sizeColumn = (title, value) => ({
    title,
    value,
    numeric: true,
    cell: (row) => size(value(row)),
  });

  // The rank comes first, since torch's own names for workers differ only at their ends.
  const withRank = ({ workers }) => (worker) => {
    const { rank } = workers[worker];
    return rank === null || worker === `rank${rank}` ? worker : `rank ${rank} · ${worker}`;
  };

  // A verdict on some of the ranks could name the wrong one.
  const verdict = (run, loading, ...more) =>
    loading
      ? h("p.notice.verdict", "The ranks will be compared once every file is read.")
      : h("p.notice.verdict", { class: run.straggler && "warn" }, run.verdict, more);

  // Several names under one key of the URL. A lone comma is the empty list.
  const list = {
    write: (names) => names.map((name) => name.replace(/[%,]/g, encodeURIComponent)).join() || ",",
    read: (text) =>
      text
        .split(",")
        .filter(Boolean)
        .map((name) => name.replace(/%25|%2C/g, decodeURIComponent)),
  };

  // A checkbox that puts `name` into the list under `key`, or takes it out.
  function member(key, name, { inverted = false } = {}) {
    const others = () => list.read(ec.state.get()[key]).filter((each) => each !== name);
    const onchange = ({ target }) =>
      ec.state.set({
        [key]: list.write(target.checked === inverted ? others() : [...others(), name]),
      });
    const checked = list.read(ec.state.get()[key]).includes(name) !== inverted;
    return h("label", h("input", { type: "checkbox", name, checked, onchange }), name);
  }

  return {
    ...{ PHASES, tone, classes, capital, dash, number, ms, shorten, size },
    ...{ facts, details, legend, meter, pathParts, waitsMostIn, withRank, verdict, list, member },
    ...{ timeColumn, microsecondColumn, nameColumn, sizeColumn },
  };
})();
