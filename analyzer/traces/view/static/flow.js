// The DAG view: one step of /dag. Its two lanes are folded into rows that run right and left in
// turn. The critical path runs along the upper lane, and dips into the lower for a collective.
"use strict";

traces.flow = (() => {
  const { h } = ec;
  const { PHASES, tone, classes, ms, shorten, details, legend, list, member } = traces.figures;
  const { meter, pathParts, waitsMostIn } = traces.figures;
  const [LEAST_HEIGHT, EXTRA_WIDTH, EXTRA_HEIGHT, GAP, ARROW, DIP] = [40, 70, 60, 34, 7, 16];
  const [MAX_LABEL, MOST_UNFOLDED, READABLE, BARS_HEIGHT] = [24, 40, 0.75, 130];
  const FOLDABLE = [...PHASES, "other"];

  function lines({ label, count, work_ms }) {
    const name = label.replace(/\.backward$/, "");
    const figures = count > 1 ? `${count} in ${ms(work_ms)}` : ms(work_ms);
    return [shorten(name, MAX_LABEL), name === label ? figures : `backward ${figures}`];
  }

  // Each critical node has a column. Any other hangs below the one before it, if there is room.
  function columnsOf(nodes) {
    const columns = [];
    for (const node of nodes.toSorted((a, b) => a.order - b.order)) {
      if (node.critical) columns.push({ [node.lane]: node });
      else if (columns.length && !columns.at(-1).bottom) columns.at(-1).bottom = node;
      else columns.push({ bottom: node });
    }
    return columns;
  }

  // A box grows with the square root of its work, so area follows time.
  function sizes(nodes) {
    const greatest = (value) => nodes.reduce((most, node) => Math.max(most, value(node)), 0);
    const longest = greatest((node) => node.work_ms) || 1;
    const text = greatest((node) => Math.max(...lines(node).map((line) => line.length)));
    const box = (share) => ({
      width: 7.3 * text + 12 + EXTRA_WIDTH * share,
      height: LEAST_HEIGHT + EXTRA_HEIGHT * share,
    });
    return Object.fromEntries(nodes.map((it) => [it.id, box(Math.sqrt(it.work_ms / longest))]));
  }

  // Gives each box its centre, its row's `rail` (the upper lane's middle) and direction.
  function place(columns, boxes, across) {
    const pitch = Object.values(boxes).reduce((most, box) => Math.max(most, box.width), 0) + GAP;
    let y = 0;
    for (let first = 0; first < columns.length; first += across) {
      const row = columns.slice(first, first + across);
      const direction = (first / across) % 2 ? -1 : 1;
      let rail;
      for (const lane of ["top", "bottom"]) {
        const height = Math.max(0, ...row.map((column) => boxes[column[lane]?.id]?.height ?? 0));
        rail ??= y + height / 2;
        row.forEach((column, index) => {
          const x = ((direction > 0 ? index : across - 1 - index) + 0.5) * pitch;
          if (column[lane])
            Object.assign(boxes[column[lane].id], { x, y: y + height / 2, rail, direction });
        });
        y += (height || lane === "top") && height + GAP;
      }
    }
    return { width: across * pitch, height: y - GAP };
  }

  // Only along the rail and down the margins, where there is no other node.
  function alongRail(from, to, width) {
    const dips = (box) => box.y !== box.rail;
    const leave = dips(from)
      ? `M${from.x + from.direction * DIP},${from.y - from.height / 2}V${from.rail}`
      : `M${from.x + (from.direction * from.width) / 2},${from.y}`;
    const arrive = dips(to)
      ? `H${to.x - to.direction * DIP}V${to.y - to.height / 2 - ARROW}`
      : `H${to.x - to.direction * (to.width / 2 + ARROW)}`;
    const turn = `H${to.direction > 0 ? 0 : width}V${to.rail}`;
    return leave + (from.rail === to.rail ? "" : turn) + arrive;
  }

  // From the edge of one box to an arrowhead short of the other's.
  function curve(from, to) {
    const sideways = from.y === to.y;
    const [dx, dy] = sideways ? [Math.sign(to.x - from.x), 0] : [0, Math.sign(to.y - from.y)];
    const lean = sideways ? 0 : Math.sign(to.x - from.x) * 45;
    const [x1, y1] = [from.x + (dx * from.width) / 2 + lean, from.y + (dy * from.height) / 2];
    const [x2, y2] = [
      to.x - dx * (to.width / 2 + ARROW) - lean,
      to.y - dy * (to.height / 2 + ARROW),
    ];
    const bend = Math.min(60, Math.abs(sideways ? x2 - x1 : y2 - y1) * (lean ? 0.9 : 0.3));
    return `M${x1},${y1}C${x1 + dx * bend},${y1 + dy * bend} ${x2 - dx * bend},${y2 - dy * bend} ${x2},${y2}`;
  }

  // The rows that fit the window best. If that is too small to read, they only fit its width.
  function layOut({ nodes, edges }, room) {
    const [columns, boxes] = [columnsOf(nodes), sizes(nodes)];
    function scaleOf(across) {
      const { width, height } = place(columns, boxes, across);
      const wide = Math.min(room.width / width, 1);
      return Math.min(wide, Math.max(room.height / height, READABLE));
    }
    let across = 1;
    for (let tried = 2; tried <= Math.min(columns.length, 40); tried++)
      if (scaleOf(tried) >= scaleOf(across)) across = tried;
    const scale = scaleOf(across);
    const { width, height } = place(columns, boxes, across);
    const route = ({ source, target, critical }) => {
      const path = (critical ? alongRail : curve)(boxes[source], boxes[target], width);
      return { source, target, path };
    };
    return { width, height, scale, nodes: boxes, edges: edges.map(route) };
  }

  function drawGraph(dag, names, room) {
    const nodes = new Map(dag.nodes.map((node) => [node.id, node]));
    const edges = new Map(dag.edges.map((edge) => [`${edge.source} ${edge.target}`, edge]));
    const link = ({ target, kind }) =>
      h("div.muted", `→ ${shorten(nodes.get(target).label, 40)} (${kind})`);
    const layout = layOut(dag, room);
    const graph = ec.graph(layout, {
      node(id) {
        const node = nodes.get(id);
        return {
          lines: lines(node),
          class: classes(tone(node.phase), node.category, node.critical && "critical"),
          get tooltip() {
            const leaving = dag.edges.filter((edge) => edge.source === id);
            return [details(node.label, node), leaving.map(link)];
          },
        };
      },
      edge(source, target) {
        const { kind, critical } = edges.get(`${source} ${target}`);
        const communicates = [source, target].some((id) => nodes.get(id).lane === "bottom");
        return { class: classes(kind, critical ? "critical" : communicates && "warn dashed") };
      },
      name: (id) => names.get(id),
      onSelect: (id) => ec.state.set({ node: names.get(id) }),
    });
    graph.element.classList.add("flow");
    return { ...graph, layout };
  }

  function pathBar(path, stepUs) {
    const parts = pathParts(path);
    const note = (part) =>
      part === "waiting" && waitsMostIn(path) && `, most while the host is in ${waitsMostIn(path)}`;
    return h(
      "div.bar.path",
      h("span.key.critical", `Critical path, ${ms(stepUs / 1000)}`),
      meter(parts, stepUs),
      parts.map(([part, tone, time]) =>
        h("span.key", { class: tone }, `${part} ${ms(time / 1000)}`, note(part)),
      ),
      path.device_lag_us > stepUs / 50 &&
        h(
          "span.muted",
          `The device finishes the nodes below ${ms(path.device_lag_us / 1000)} after the host ends `,
          "the step, so this bar also holds work of the steps before.",
        ),
    );
  }

  function card(node, fold) {
    const isFolded = fold.includes(node.phase);
    const other = isFolded ? fold.filter((phase) => phase !== node.phase) : [...fold, node.phase];
    const verb = isFolded ? "Unfold" : "Fold";
    return [
      details(node.label, node),
      node.phase && ec.link({ fold: list.write(other) }, `${verb} ${node.phase}`),
    ];
  }

  return async (now, { choices, step, pane }) => {
    const ask = async (fold) => (await ec.ask("dag", { ...choices, fold }))[choices.step];
    if (!now.state.fold) {
      const isLarge = (await ask("")).nodes.length > MOST_UNFOLDED;
      now.pin({ fold: list.write(isLarge ? FOLDABLE : []) });
    }
    const fold = list.read(now.state.fold);
    const unknown = fold.find((phase) => !FOLDABLE.includes(phase));
    if (unknown) throw new ec.Unknown("fold", unknown, { noun: "phase" });
    const dag = await ask(fold.join());
    const path = pathBar(dag.critical_path, step.step_us);
    if (!dag.nodes.length) return [path, h("p.empty", "Nothing ran in this step.")];

    const labels = ec.distinct(dag.nodes.map((node) => node.label));
    const names = new Map(dag.nodes.map(({ id }, index) => [id, labels[index]]));
    const name = now.pick("node", labels, { fallback: null, where: "This graph" });
    const selected = dag.nodes[labels.indexOf(name)];
    const room = { width: pane.clientWidth - 48, height: innerHeight - BARS_HEIGHT - 48 };
    const graph = ec.keep("flow", [choices, dag], () => drawGraph(dag, names, room));
    now.after(() => {
      const { width, height, scale } = graph.layout;
      const shown = graph.element.clientHeight / scale;
      if (!now.state.zoom && height > 1.2 * shown)
        graph.view.centre(width / 2, shown / 2 - 20, scale);
      graph.select(selected?.id, selected && card(selected, fold));
    });
    const phases = dag.nodes.map((node) => node.phase);
    return [
      path,
      h(
        "div.bar",
        legend(phases),
        h("span.muted.last", "Unfold"),
        FOLDABLE.filter((phase) => phases.includes(phase)).map((phase) =>
          member("fold", phase, { inverted: true }),
        ),
      ),
      graph.element,
    ];
  };
})();
