// The DAG view: one step of /dag. Its two lanes are folded into rows that run right and left in
// turn, so that a long step fits the window and every edge along the way stays short.
"use strict";

traces.flow = (() => {
  const { h } = ec;
  const { tone, ms, shorten, details, legend } = traces.figures;
  const [LEAST_HEIGHT, EXTRA_WIDTH, EXTRA_HEIGHT, GAP, ARROW] = [40, 70, 76, 34, 7];
  const MAX_LABEL = 24;

  function lines({ label, count, dur_ms }) {
    const name = label.replace(/\.backward$/, "");
    const figures = count > 1 ? `${count} in ${ms(dur_ms)}` : ms(dur_ms);
    return [shorten(name, MAX_LABEL), name === label ? figures : `backward ${figures}`];
  }

  // Columns in order of time: a computation above, and below it at most one collective.
  function columnsOf(nodes, edges) {
    const launcher = new Map(
      edges
        .filter(({ source }) => source.startsWith("comp"))
        .map((edge) => [edge.target, edge.source]),
    );
    const launched = Map.groupBy(
      nodes.filter((node) => node.lane === "bottom"),
      (node) => launcher.get(node.id),
    );
    const columns = (launched.get(undefined) ?? []).map((bottom) => ({ bottom }));
    for (const top of nodes.filter((node) => node.lane === "top")) {
      const [first, ...rest] = launched.get(top.id) ?? [];
      columns.push({ top, bottom: first }, ...rest.map((bottom) => ({ bottom })));
    }
    return columns;
  }

  // Every box has one width and grows with the square root of its duration, so area follows time.
  function sizes(nodes) {
    const longest = nodes.reduce((most, node) => Math.max(most, node.dur), 0) || 1;
    const text = nodes.reduce(
      (most, node) => Math.max(most, ...lines(node).map((line) => line.length)),
      0,
    );
    const entries = nodes.map((node) => {
      const share = Math.sqrt(node.dur / longest);
      return [
        node.id,
        {
          width: 7.3 * text + 12 + EXTRA_WIDTH * share,
          height: LEAST_HEIGHT + EXTRA_HEIGHT * share,
        },
      ];
    });
    return Object.fromEntries(entries);
  }

  function place(columns, boxes, across) {
    const pitch = Object.values(boxes).reduce((most, box) => Math.max(most, box.width), 0) + GAP;
    let y = 0;
    for (let first = 0; first < columns.length; first += across) {
      const row = columns.slice(first, first + across);
      for (const lane of ["top", "bottom"]) {
        const height = Math.max(0, ...row.map((column) => boxes[column[lane]?.id]?.height ?? 0));
        row.forEach((column, index) => {
          const slot = (first / across) % 2 ? across - 1 - index : index;
          if (column[lane])
            Object.assign(boxes[column[lane].id], { x: (slot + 0.5) * pitch, y: y + height / 2 });
        });
        y += height && height + GAP;
      }
    }
    return { width: across * pitch, height: y - GAP };
  }

  // From the edge of one box to an arrowhead short of the other's.
  function route(from, to) {
    const sideways = from.y === to.y;
    const [dx, dy] = sideways ? [Math.sign(to.x - from.x), 0] : [0, Math.sign(to.y - from.y)];
    const lean = sideways ? 0 : Math.sign(to.x - from.x) * 30;
    const [x1, y1] = [from.x + (dx * from.width) / 2 + lean, from.y + (dy * from.height) / 2];
    const [x2, y2] = [
      to.x - dx * (to.width / 2 + ARROW) - lean,
      to.y - dy * (to.height / 2 + ARROW),
    ];
    const bend = Math.min(60, Math.abs(sideways ? x2 - x1 : y2 - y1) * (lean ? 0.9 : 0.3));
    return `M${x1},${y1}C${x1 + dx * bend},${y1 + dy * bend} ${x2 - dx * bend},${y2 - dy * bend} ${x2},${y2}`;
  }

  function layOut({ nodes, edges }, room) {
    const [columns, boxes] = [columnsOf(nodes, edges), sizes(nodes)];
    const fit = (across) => {
      const { width, height } = place(columns, boxes, across);
      return Math.min(room.width / width, room.height / height, 1);
    };
    let across = 1;
    for (let tried = 2; tried <= Math.min(columns.length, 40); tried++)
      if (fit(tried) >= fit(across)) across = tried;
    return {
      ...place(columns, boxes, across),
      nodes: boxes,
      edges: edges.map(({ source, target }) => ({
        source,
        target,
        path: route(boxes[source], boxes[target]),
      })),
    };
  }

  return (dag, room) => {
    if (!dag.nodes.length) return h("p.empty", "Nothing ran in this step.");
    const nodes = new Map(dag.nodes.map((node) => [node.id, node]));
    const edges = new Map(dag.edges.map((edge) => [`${edge.source} ${edge.target}`, edge]));
    const classes = (...names) => names.filter(Boolean).join(" ");
    const links = (id) =>
      dag.edges
        .filter((edge) => edge.source === id)
        .map((edge) =>
          h("div.muted", `→ ${shorten(nodes.get(edge.target).label, 40)} (${edge.kind})`),
        );
    const graph = ec.graph(layOut(dag, room), {
      node(id) {
        const node = nodes.get(id);
        return {
          lines: lines(node),
          class: classes(tone(node.phase), node.category, node.critical && "critical"),
          get tooltip() {
            return [details(node.label, node), links(id)];
          },
        };
      },
      edge(source, target) {
        const { kind, critical } = edges.get(`${source} ${target}`);
        const communicates = [source, target].some((id) => nodes.get(id).lane === "bottom");
        return {
          class: classes(kind, critical && "critical", communicates && !critical && "warn dashed"),
        };
      },
    });
    graph.element.classList.add("flow");
    const waits = dag.nodes.filter((node) => node.critical && node.lane === "bottom").length;
    const all = dag.nodes.filter((node) => node.lane === "bottom").length;
    return [
      h(
        "div.bar",
        legend(dag.nodes.map((node) => node.phase)),
        h(
          "span.key.critical",
          "critical path",
          all > 0 && `, through ${waits} of ${all} communication nodes`,
        ),
        h("span.muted.last", "A larger node takes longer"),
      ),
      graph.element,
    ];
  };
})();
