// One graph of a change, with its operators, its legend and the selected node's attributes.
"use strict";

passes.drawing = (() => {
  const { h, svg, plural } = ec;
  const TONES = {
    created: "good",
    eliminated: "warn dashed",
    marked: "violet",
    context: "context",
  };

  // Beside another graph, the differences come first and these are folded.
  function operators(change, isFolded) {
    const counted = ([type, count]) => (count > 1 ? `${type}\u00a0×${count}` : type);
    const line = (tone, label, counts) =>
      counts.length > 0 && [
        h("span.chip", { class: tone }, label),
        h("span.mono", counts.map(counted).join(", ")),
      ];
    const lines = [
      line("warn", "− eliminated", change.eliminated),
      line("good", "+ created", change.created),
    ];
    const list = h("div.operators", lines);
    return (
      lines.some(Boolean) &&
      (isFolded ? h("details.folded", h("summary", "Operators"), list) : list)
    );
  }

  function details(node, mark) {
    const { note, other, attributes = {} } = mark ?? {};
    const fact = (name, value) => [h("dt", name), h("dd", value)];
    const attribute = (name) =>
      Object.hasOwn(attributes, name)
        ? [
            h("dt.differs", `≠ ${name}`),
            h(
              "dd.differs",
              node.attrs[name] ?? "(none)",
              h("div.muted", `${other}: ${attributes[name] ?? "(none)"}`),
            ),
          ]
        : fact(name, node.attrs[name]);
    return [
      h("h2", node.type),
      note && h("p.differs", `≠ ${note}`),
      h(
        "dl.facts",
        fact("name", node.name),
        fact("role", node.role),
        Object.keys({ ...attributes, ...node.attrs }).map(attribute),
      ),
    ];
  }

  function draw({ nodes, layout }, names, slot, marks, start) {
    // Fitted, a large graph is a smudge: open it at a node that is worth reading.
    const isLarge = layout.width > (slot ? 1100 : 2800) || layout.height > (slot ? 1400 : 2000);
    const changed = Object.keys(nodes).find((id) => nodes[id].role !== "context");
    const marked = Object.keys(marks).filter((id) => marks[id].counts);
    const graph = ec.graph(layout, {
      key: `${slot}zoom`,
      start: isLarge && (start ?? marked[0] ?? changed ?? "0"),
      node: (id) => ({
        lines: nodes[id].lines,
        class: TONES[nodes[id].role],
        tooltip: `${nodes[id].name || nodes[id].type} (${nodes[id].role})`,
      }),
      edge(source, target) {
        if (marks[target]?.inputs?.includes(source)) return { class: "bad differs" };
        const role = [source, target]
          .map((id) => nodes[id].role)
          .find((role) => role !== "context");
        return { class: TONES[role] };
      },
      name: (id) => names[id],
      onSelect: (id) => ec.state.set({ [`${slot}node`]: names[id] }),
    });
    const elements = new Map(
      [...graph.element.querySelectorAll(".node")].map((each) => [each.dataset.id, each]),
    );
    for (const id of marked) {
      const { width, height } = layout.nodes[id];
      const corner = { transform: `translate(${width / 2} ${-height / 2})` };
      elements.get(id).classList.add("differs");
      elements.get(id).append(svg("g.badge", corner, svg("circle", { r: 8 }), svg("text", "≠")));
    }

    const roles = new Set(Object.values(nodes).map((node) => node.role));
    const legend = Object.keys(TONES).filter((role) => roles.has(role) && roles.size > 1);
    graph.canvas.append(
      h(
        "div.legend",
        legend.map((role) => h("span", h("i", { class: TONES[role] }), role)),
        marked.length > 0 && h("span", h("i.differs"), "≠ differs"),
      ),
    );
    return { graph, elements };
  }

  // Large graphs are drawn in parts. The default is that of the first of `nodes`. A node that the
  // URL names may have moved to another part.
  const partsOf = (type) => type.parts.map((_, number) => `${number}`);
  function pickPart(now, slot, type, nodes) {
    const key = `${slot}part`;
    const holding = partsOf(type).filter((at) => type.names[at]?.includes(now.state[`${slot}node`]));
    if (holding.length && !holding.includes(now.state[key])) now.pin({ [key]: holding[0] });
    now.pick(key, partsOf(type), { fallback: nodes[0]?.part, noun: "part", where: "This graph" });
  }

  // `slot` prefixes the keys in the URL, so that two graphs can be open. `found` are this graph
  // type's matches, and `marks` tell how nodes of the open part differ from another run's, by id.
  async function show(now, { slot = "", where, change, type, found, current, marks = {} }) {
    const part = now.state[`${slot}part`];
    const query = { ...where, pass: change.pass, index: change.index, type: type.name, part };
    const drawing = await passes.ask("graph", query);
    const ids = Object.keys(drawing.nodes);
    const names = type.names[part] ?? ids;
    const wording = { fallback: null, noun: "node", where: "This graph" };
    const id = ids[names.indexOf(now.pick(`${slot}node`, names, wording))];
    const hits = new Set(found.filter((match) => match.part === part).map((match) => match.id));
    const hit = found.includes(current) ? current.id : null;
    const wanted = hit ?? [...hits][0];

    const drawn = ec.keep(slot, [query, drawing, marks], () =>
      draw(drawing, names, slot, marks, id ?? wanted),
    );
    now.after(() => {
      for (const [each, element] of drawn.elements) {
        element.classList.toggle("hit", hits.has(each));
        element.classList.toggle("current", each === hit);
      }
      // A link's own zoom stands. Each letter that is typed drops it.
      const hasMoved = "wanted" in drawn && wanted !== drawn.wanted;
      if (hasMoved || !now.state[`${slot}zoom`]) drawn.graph.show(wanted);
      drawn.wanted = wanted;
      drawn.graph.select(id, id && details(drawing.nodes[id], marks[id]));
    });

    const cut =
      (type.parts.length > 1 || drawing.edges_left_out > 0) &&
      h(
        "div.bar.notice",
        `This graph has ${plural(type.nodes, "node")} and is drawn in ${plural(type.parts.length, "part")}. `,
        `Not drawn here: ${plural(drawing.edges_left_out, "edge")}.`,
        ec.select("Part", `${slot}part`, partsOf(type), (name) => `${Number(name) + 1}`),
      );
    return [
      operators(change, Boolean(slot)),
      cut,
      ids.length ? drawn.graph.element : passes.empty("This graph is empty."),
    ];
  }

  return { pickPart, show };
})();
