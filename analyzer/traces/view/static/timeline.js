// The runtime view: one step of /runtime as a computation lane and a communication lane.
"use strict";

traces.timeline = (() => {
  const { h, svg } = ec;
  const { tone, ms, shorten, size, details, legend, timeColumn } = traces.figures;
  const SCALE = 10;
  const CHARACTER = 6.7;
  const [AXES, BAND, ROW, GAP, MAX_ROWS] = [46, 20, 44, 26, 4];

  // Gives each node the first row in which it overlaps nothing, and returns the number of rows.
  function pack(nodes) {
    const ends = [];
    for (const node of nodes) {
      const free = ends.findIndex((end) => end <= node.start_time + 1e-6);
      node.row = Math.min(free < 0 ? ends.length : free, MAX_ROWS - 1);
      ends[node.row] = Math.max(ends[node.row] ?? 0, node.end_time);
    }
    return Math.max(1, ends.length);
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

  // Round values about 110 pixels apart, on an axis with `pixels` to a unit.
  function ticks(offset, pixels, room) {
    const rough = 110 / pixels;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find((factor) => power * factor >= rough);
    const digits = Math.min(9, Math.max(0, -Math.floor(Math.log10(step) + 1e-9)));
    const first = Math.max(0, Math.floor(-offset / pixels / step));
    return Array.from({ length: Math.ceil(room / (step * pixels)) + 1 }, (_, index) => {
      const value = (first + index) * step;
      return { x: offset + value * pixels, label: value.toFixed(digits) };
    });
  }

  function chart(computation, communication, length) {
    const top = AXES + BAND + 6;
    const middle = top + pack(computation) * ROW + GAP;
    const bottom = middle + pack(communication) * ROW;
    const slices = new Map();
    function slice(node, y, height, kind) {
      const rect = svg("rect", { y, height, rx: 2 });
      const text = svg("text", { y: y + height / 2 });
      const classes = [tone(node.phase), kind].filter(Boolean).join(" ");
      const label = `${node.name}, ${ms(node.dur_ms)}`;
      const element = svg(
        "g.slice",
        { class: classes, tabindex: 0, role: "img", "aria-label": label },
        rect,
        text,
      );
      slices.set(element, { node, rect, text });
      return element;
    }
    const launches = computation.flatMap((parent) =>
      (parent.children ?? []).map((child) => {
        const ends = { y1: top + (parent.row + 1) * ROW - 4, y2: middle + child.row * ROW };
        return { parent, child, line: svg("line.launch", ends) };
      }),
    );
    const axis = svg("g.axis");
    const surface = svg(
      "svg.timeline",
      { role: "group", "aria-label": "Timeline" },
      axis,
      launches.map(({ line }) => line),
      bands(computation).map((node) => slice(node, AXES, BAND, "band")),
      computation.map((node) => slice(node, top + node.row * ROW, ROW - 4, "computation")),
      communication.map((node) => slice(node, middle + node.row * ROW, ROW - 4, "communication")),
    );

    function draw({ x, scale }) {
      const room = surface.getBoundingClientRect().width;
      // Browsers draw a shape badly if it reaches millions of pixels outside the window.
      const at = (time) => Math.max(-10, Math.min(room + 10, x + time * scale));
      for (const { node, rect, text } of slices.values()) {
        const [left, right] = [at(node.start_time), at(node.start_time + node.dur)];
        rect.setAttribute("x", left);
        rect.setAttribute("width", Math.max(0.5, right - left));
        const fits = Math.floor((Math.min(room, right) - Math.max(0, left) - 8) / CHARACTER);
        const whole = `${node.name}  ${ms(node.dur_ms)}`;
        text.setAttribute("x", Math.max(0, left) + 4);
        text.textContent = fits < 4 ? "" : whole.length <= fits ? whole : shorten(node.name, fits);
      }
      for (const { parent, child, line } of launches) {
        line.setAttribute("x1", at(Math.min(parent.end_time, child.start_time)));
        line.setAttribute("x2", at(child.start_time));
      }
      const mark = ({ x, label }, y, to) => [
        svg("line", { x1: x, x2: x, y1: y - 7, y2: to }),
        svg("text", { x: x + 4, y }, label),
      ];
      ec.fill(
        axis,
        ticks(x, scale, room).map((tick) => mark(tick, 13, 20)),
        ticks(x, (scale * SCALE) / length, room).map((tick) => mark(tick, 33, bottom)),
      );
    }
    const view = ec.panZoom(surface, {
      width: SCALE,
      height: 1,
      horizontal: true,
      margin: 22,
      maxScale: 1e9,
      onChange: draw,
    });
    const nodeAt = (target) => slices.get(target.closest(".slice"))?.node;
    ec.tooltip(surface, (target) => nodeAt(target) && details(nodeAt(target).name, nodeAt(target)));
    function reveal(node) {
      const room = surface.getBoundingClientRect().width;
      view.centre(node.start_time + node.dur / 2, 0, room / Math.min(SCALE, 3 * node.dur || SCALE));
    }
    surface.addEventListener("dblclick", ({ target }) => nodeAt(target) && reveal(nodeAt(target)));

    const names = [
      ["0 to 10", 13],
      ["ms", 33],
      ["Phase", AXES + BAND / 2],
      ["Computation", top + ROW / 2],
      ["Communication", middle + ROW / 2],
    ].map(([name, y]) => h("span", { style: { top: `${y}px` } }, name));
    const height = `${bottom + 46}px`;
    return h(
      "div.lanes",
      { style: { height } },
      h("div.names", names),
      h("div.canvas", surface, view.controls),
    );
  }

  function table(title, nodes, more) {
    const name = {
      title,
      value: (node) => node.name,
      cell: (node) => h("span.clip.mono", node.name),
    };
    const columns = [
      name,
      timeColumn("Start, ms", (node) => node.start_ms),
      timeColumn("Duration", (node) => node.dur_ms),
      timeColumn("On the host", (node) => node.host_ms),
      timeColumn("Kernels", (node) => node.device_ms),
    ];
    return nodes.length > 0 && ec.table([...columns, ...more], nodes);
  }

  return (step) => {
    const launched = step.backward.flatMap((node) => node.children);
    const nodes = [
      step.broadcasts,
      step.forward,
      step.loss,
      step.backward,
      launched,
      step.optimizer,
      step.other,
    ]
      .flat()
      .filter(Boolean)
      .sort((a, b) => a.start_time - b.start_time);
    if (!nodes.length) return h("p.empty", "Nothing ran in this step.");
    const computation = nodes.filter((node) => node.phase !== null);
    const communication = nodes.filter((node) => node.phase === null);
    const length = nodes.reduce((end, node) => Math.max(end, node.end_ms), 0) || 1;
    const longest = computation.toSorted((a, b) => b.dur - a.dur).slice(0, 10);
    return [
      h(
        "div.bar",
        legend(nodes.map((node) => node.phase)),
        h("span.muted.last", "Scroll to zoom, drag to pan, double-click a block to go to it"),
      ),
      chart(computation, communication, length),
      h(
        "div.scroll.padded.report",
        communication.length > 0 && h("h3", "Collectives"),
        table("Collective", communication, [
          timeColumn("Hidden", (node) => node.hidden_ms),
          {
            title: "Size",
            numeric: true,
            value: (node) => node.bytes,
            cell: (node) => size(node.bytes),
          },
        ]),
        longest.length > 0 && h("h3", "Longest computation"),
        table("Layer or operator", longest, [{ title: "Phase", value: (node) => node.phase }]),
      ),
    ];
  };
})();
