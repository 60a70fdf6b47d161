// What the browse and compare pages are both made of.
"use strict";

const passes = (() => {
  const { h, fill } = ec;
  const TONES = {
    created: "good",
    eliminated: "warn dashed",
    marked: "violet",
    context: "context",
  };
  const LIST_LENGTH = 400;

  const keyOf = (route, query) => JSON.stringify([route, Object.entries(query).sort()]);
  const answers = new Map(ec.data?.map(([route, query, answer]) => [keyOf(route, query), answer]));

  // A route's answer: from the standalone page's data, or from the server once for each revision.
  async function ask(route, query = {}) {
    const key = keyOf(route, query);
    if (!answers.has(key)) {
      if (ec.data)
        throw new Error("This saved page does not hold that. Use everycall passes view.");
      answers.set(key, await ec.get(`api/${route}`, query));
    }
    return answers.get(key);
  }

  const pick = (items, name) => items.find((item) => item.name === name) ?? items[0];
  const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
  const total = (counts) => counts.reduce((sum, [, count]) => sum + count, 0);
  const empty = (...text) => h("p.empty", text);

  // `data-focus` lets a control keep the focus when the page is drawn anew.
  const link = (changes, current, ...content) =>
    h(
      "a",
      {
        href: ec.state.link(changes),
        "aria-current": current && "true",
        "data-focus": JSON.stringify(changes),
      },
      content,
    );

  function select(label, items, chosen, onChoose, describe = (item) => item.name) {
    const options = items.map((item) =>
      h("option", { value: item.name, selected: item === chosen }, describe(item)),
    );
    const onchange = ({ target }) => onChoose(target.value);
    return h(
      "label",
      label,
      h("select", { onchange, "aria-label": label, "data-focus": label }, options),
    );
  }

  function checkbox(label, key, state) {
    const onchange = ({ target }) => ec.state.set({ [key]: target.checked ? "1" : null });
    const checked = state[key] === "1";
    return h(
      "label",
      h("input", { type: "checkbox", checked, onchange, "data-focus": key }),
      label,
    );
  }

  const tally = ({ created, eliminated }) => [
    total(eliminated) > 0 &&
      h("span.chip.warn", { title: "Nodes eliminated" }, `−${total(eliminated)}`),
    total(created) > 0 && h("span.chip.good", { title: "Nodes created" }, `+${total(created)}`),
  ];

  // A long list, drawn around its open item and extended on request.
  function list(items, open, draw) {
    const element = h("nav.list");
    const start = Math.max(0, open - LIST_LENGTH / 2);
    const more = (count, ...range) =>
      count > 0 && h("button.quiet", { onclick: () => show(...range) }, `${count} more…`);
    function show(from, to) {
      from = Math.max(0, from);
      fill(
        element,
        more(from, from - LIST_LENGTH, to),
        items.slice(from, to).map(draw),
        more(items.length - to, from, to + LIST_LENGTH),
      );
    }
    show(start, start + LIST_LENGTH);
    return element;
  }

  const holds = (text, query) => Boolean(query) && text.toLowerCase().includes(query.toLowerCase());

  function operators(change) {
    const line = (tone, label, counts) =>
      counts.length > 0 &&
      h(
        "div.clip",
        h("span.chip", { class: tone }, label),
        h(
          "span.mono",
          counts.map(([type, count]) => (count > 1 ? `${type} ×${count}` : type)).join(", "),
        ),
      );
    const lines = [
      line("warn", "− eliminated", change.eliminated),
      line("good", "+ created", change.created),
    ];
    return lines.some(Boolean) && h("div.operators", lines);
  }

  function details(node, close) {
    const facts = [["name", node.name], ["role", node.role], ...Object.entries(node.attrs)];
    return [
      h(
        "div.title",
        h("h2.grow", node.type),
        h("button.quiet", { onclick: close, "aria-label": "Close" }, "×"),
      ),
      h(
        "dl.facts",
        facts.map(([name, value]) => [h("dt", name), h("dd", value)]),
      ),
    ];
  }

  // One graph of a change, with its legend and the selected node's attributes. `slot` prefixes its
  // keys in the URL, so that two can be open. The element is reused while the graph is the same,
  // which keeps the user's pan and zoom.
  const open = new Map();
  async function graphView(slot, where, change, type, state) {
    const [partKey, nodeKey] = [`${slot}part`, `${slot}node`];
    const found = Math.max(
      0,
      type.parts.findIndex((words) => holds(words, state.q)),
    );
    const part = state[partKey] in type.parts ? Number(state[partKey]) : found;
    const query = {
      ...where,
      pass: change.pass,
      index: change.index,
      type: type.name,
      part: `${part}`,
    };
    const drawing = await ask("graph", query);

    const key = JSON.stringify([query, state.q, drawing]);
    if (open.get(slot)?.key !== key)
      open.set(slot, { key, ...draw(drawing, nodeKey, state.q, slot ? 1300 : 2800) });
    const { graph, card } = open.get(slot);
    const node = Object.hasOwn(drawing.nodes, state[nodeKey]) && drawing.nodes[state[nodeKey]];
    graph.select(state[nodeKey]);
    card.hidden = !node;
    fill(card, node && details(node, () => ec.state.set({ [nodeKey]: null }, { replace: true })));

    const lots = type.parts.map((_, number) => ({ name: `${number}` }));
    const choose = (name) => ec.state.set({ [partKey]: name, [nodeKey]: null });
    const cut =
      (lots.length > 1 || drawing.edges_left_out > 0) &&
      h(
        "div.bar.notice",
        `This graph has ${plural(type.nodes, "node")} and is drawn in ${plural(lots.length, "part")}. `,
        `Not drawn here: ${plural(drawing.edges_left_out, "edge")}.`,
        select("Part", lots, lots[part], choose, ({ name }) => `${Number(name) + 1}`),
      );
    return [
      operators(change),
      cut,
      Object.keys(drawing.nodes).length ? graph.element : empty("This graph is empty."),
    ];
  }

  function draw({ nodes, layout }, nodeKey, query, widest) {
    const hits = new Set(
      Object.keys(nodes).filter(
        (id) => holds(nodes[id].name, query) || holds(nodes[id].type, query),
      ),
    );
    const graph = ec.graph(layout, {
      node: (id) => ({
        lines: nodes[id].lines,
        class: `${TONES[nodes[id].role]}${hits.has(id) ? " hit" : ""}`,
        tooltip: `${nodes[id].name || nodes[id].type} (${nodes[id].role})`,
      }),
      edge(...ends) {
        const role = ends.map((id) => nodes[id].role).find((role) => role !== "context");
        return { class: TONES[role] };
      },
      onSelect: (id) => ec.state.set({ [nodeKey]: id }, { replace: true }),
    });
    // Fitted, a large graph is a smudge: open it at a node that is worth reading.
    const [first = Object.keys(nodes).find((id) => nodes[id].role !== "context") ?? "0"] = hits;
    if (layout.width > widest || layout.height > 2000) graph.reveal(first);

    const roles = new Set(Object.values(nodes).map((node) => node.role));
    const legend = Object.keys(TONES).filter((role) => roles.has(role) && roles.size > 1);
    const card = h("aside.card.attributes", { "aria-label": "Node attributes" });
    graph.element.append(
      h(
        "div.legend",
        legend.map((role) => h("span", h("i", { class: TONES[role] }), role)),
      ),
      card,
    );
    return { graph, card };
  }

  const typeTabs = (types, chosen, reset) =>
    h(
      "nav.tabs",
      { "aria-label": "Graph type" },
      types.map(({ name }) => link({ ...reset, type: name }, name === chosen.name, name)),
    );

  const forget = () => answers.clear();
  return {
    ask,
    forget,
    pick,
    plural,
    empty,
    link,
    select,
    checkbox,
    tally,
    list,
    holds,
    graphView,
    typeTabs,
  };
})();
