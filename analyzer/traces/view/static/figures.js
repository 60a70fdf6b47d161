// What the views share: a phase's colour, and how figures and a node's details are written.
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

  // A collective has no phase.
  const tone = (phase) => (phase === null ? "warn" : TONES[phase]);
  const number = (value) =>
    value.toLocaleString("en", { minimumFractionDigits: 3, maximumFractionDigits: 3 });
  const ms = (value) => `${number(value)} ms`;
  const shorten = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

  function size(bytes) {
    if (bytes === null) return "–";
    const power = Math.min(3, Math.floor(Math.log2(bytes || 1) / 10));
    return `${(bytes / 1024 ** power).toFixed(power && 1)} ${["B", "KiB", "MiB", "GiB"][power]}`;
  }

  function details(name, node) {
    const facts = [
      ["Phase", node.phase],
      ["Collectives", node.count > 1 && String(node.count)],
      ["Starts at", `${ms(node.start_ms)} (${node.start_time.toFixed(2)} of 10)`],
      ["Lasts", `${ms(node.dur_ms)} (${node.dur.toFixed(2)} of 10)`],
      ["On the host", node.host_ms > 0 && ms(node.host_ms)],
      ["Kernels", node.device_ms > 0 && ms(node.device_ms)],
      ["Hidden", node.phase === null && ms(node.hidden_ms)],
      ["Size", node.bytes > 0 && size(node.bytes)],
      ["Critical path", node.critical && "yes"],
    ];
    const rows = facts.map(([term, value]) => value && [h("dt", term), h("dd", value)]);
    return [h("strong", shorten(name, 300)), h("dl.facts", rows.filter(Boolean))];
  }

  function legend(phases) {
    const present = [...PHASES, "other", null].filter((phase) => phases.includes(phase));
    return present.map((phase) => h("span.key", { class: tone(phase) }, phase ?? "communication"));
  }

  // A column of `ec.table` for a time in milliseconds.
  const timeColumn = (title, value) => ({
    title,
    value,
    numeric: true,
    cell: (row) => (value(row) ? number(value(row)) : h("span.muted", "–")),
  });

  return { PHASES, tone, number, ms, shorten, size, details, legend, timeColumn };
})();
