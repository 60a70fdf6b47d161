// The call-graph page: search on the left, a function's neighbourhood, its call sites on the right.
// The URL holds `q`, the search, `node`, the open function, and `zoom`.
"use strict";

(() => {
  const { h, svg, data, state, plural } = ec;
  const MOST_IN_COLUMN = 14;
  const KINDS = {
    call: "call",
    override: "override in a subclass",
    implicit: "implicit, as by x(), x.y or x[i]",
  };

  const own = new Set(data.own);
  const nodes = data.nodes.map(([name, kind, module, line, level]) => ({
    name,
    kind,
    module,
    line,
    level,
    short: kind !== "module" && module ? name.slice(module.length + 1) : name,
    lower: name.toLowerCase(),
    callers: new Map(),
    callees: new Map(),
    members: [],
    unresolved: [],
  }));
  const byName = new Map(nodes.map((node) => [node.name, node]));
  for (const [from, to, line, kind] of data.edges) {
    const [caller, callee] = [nodes[from], nodes[to]];
    const link = caller.callees.get(callee) ?? { lines: [], kind };
    if (line !== null) link.lines.push(line);
    if (kind === "call") link.kind = kind;
    caller.callees.set(callee, link);
    callee.callers.set(caller, link);
  }
  for (const [index, line, expression] of data.unresolved)
    nodes[index].unresolved.push({ line, expression });
  for (const node of nodes)
    byName.get(node.name.slice(0, node.name.lastIndexOf(".")))?.members.push(node);

  const isOwn = (node) => own.has(node.module);
  const degree = (node) => node.callers.size + node.callees.size;

  function row(node, ...chips) {
    return ec.link(
      { node: node.name },
      { title: node.name, "aria-current": node.name === state.get().node && "true" },
      h(
        "span.row",
        h("span.mono.clip", node.short),
        node.kind !== "module" && h("span.muted.clip", node.module),
      ),
      chips,
    );
  }

  // Every word must occur. Names that end in the search come first, then the best connected.
  function search(query) {
    const words = ec
      .searched(query)
      .toLowerCase()
      .split(/[\s.]+/)
      .filter(Boolean);
    const closeness = words.length ? ec.closeness(query) : () => 0;
    const rank = (node) => (node.kind !== "module") * 2 * closeness(node.name) + isOwn(node);
    return nodes
      .filter((node) => words.every((word) => node.lower.includes(word)))
      .map((node) => [rank(node), node])
      .sort(([a, first], [b, second]) => b - a || degree(second) - degree(first))
      .map(([, node]) => node);
  }

  // Callers, the function and its callees in three columns. Graphviz is not at hand in a saved page.
  function neighbourhood(focus) {
    const [GAP, PITCH, HEIGHT] = [64, 50, 42];
    const layout = { width: -GAP, height: 0, nodes: {}, edges: [] };
    const shown = new Map();
    const entries = (links, side) => {
      const all = [...links].filter(([node]) => node !== focus);
      all.sort(
        ([a, x], [b, y]) =>
          (x.kind === "override") - (y.kind === "override") || isOwn(b) - isOwn(a),
      );
      const hidden = all.length > MOST_IN_COLUMN ? all.splice(MOST_IN_COLUMN - 1).length : 0;
      const found = all.map(([node, { kind }]) => ({ id: `${side} ${node.name}`, node, kind }));
      return hidden ? [...found, { id: side, more: hidden, kind: "override" }] : found;
    };
    const lines = ({ node, more }) =>
      more
        ? [`${more} more`, "listed on the right"]
        : [node.short, node.kind === "module" ? "module body" : node.module];
    const centre = { id: focus.name, node: focus };
    const columns = [entries(focus.callers, "caller"), [centre], entries(focus.callees, "callee")];
    layout.height = PITCH * Math.max(...columns.map((column) => column.length));
    for (const column of columns.filter((each) => each.length)) {
      const width = 7.3 * Math.max(...column.flatMap(lines).map((line) => line.length)) + 20;
      column.forEach((entry, index) => {
        const y = layout.height / 2 + PITCH * (index - (column.length - 1) / 2);
        layout.nodes[entry.id] = { x: layout.width + GAP + width / 2, y, width, height: HEIGHT };
        shown.set(entry.id, entry);
      });
      layout.width += GAP + width;
    }
    const route = (source, target) => {
      const [a, b] = [layout.nodes[source], layout.nodes[target]];
      const [left, right] = [a.x + a.width / 2, b.x - b.width / 2 - 7];
      const middle = (left + right) / 2;
      return {
        source,
        target,
        path: `M${left},${a.y}C${middle},${a.y} ${middle},${b.y} ${right},${b.y}`,
      };
    };
    layout.edges = [
      ...columns[0].map(({ id }) => route(id, centre.id)),
      ...columns[2].map(({ id }) => route(centre.id, id)),
    ];
    const tone = ({ node, more }) =>
      more ? "more" : node === focus ? "accent" : isOwn(node) && "teal";
    return ec.graph(layout, {
      node: (id) => ({
        lines: lines(shown.get(id)),
        class: tone(shown.get(id)),
        tooltip: shown.get(id).node?.name,
      }),
      edge: (source, target) => ({ class: shown.get(source === centre.id ? target : source).kind }),
      onSelect: (id) => shown.get(id)?.node && state.set({ node: shown.get(id).node.name }),
    }).element;
  }

  function overview() {
    const { layout, labels } = data.overview;
    return ec.graph(layout, {
      node: (id) => ({
        lines: labels[id],
        class: id.startsWith(data.name) || own.has(id) ? "teal" : null,
      }),
      onSelect: (id) => id && state.set({ q: id, node: byName.has(id) ? id : null }),
    }).element;
  }

  const section = (title, rows) =>
    rows.length > 0 && [h("h3", `${title} (${rows.length})`), ec.keys.group(h("div.list", rows))];
  const facts = (pairs) =>
    h(
      "dl.facts",
      Object.entries(pairs).map(([term, value]) => value && [h("dt", term), h("dd", value)]),
    );

  function details(node) {
    const sites = (links) =>
      [...links].map(([other, { lines, kind }]) =>
        row(
          other,
          kind !== "call" &&
            h("span.chip", { class: kind === "override" ? "violet" : "warn" }, kind),
          lines.length > 0 &&
            h(
              "span.muted.number",
              { title: `Line ${lines.join(", ")}` },
              `:${lines[0]}${lines.length > 1 ? "+" : ""}`,
            ),
        ),
      );
    const file = node.line && `${data.files[node.module]}:${node.line}`;
    return [
      h("h2", node.name),
      facts({ Kind: node.kind, Level: node.level && String(node.level), File: file }),
      section("Calls", sites(node.callees)),
      section("Called by", sites(node.callers)),
      section(
        "Defines",
        node.members.map((member) => row(member)),
      ),
      node.unresolved.length > 0 && h("h3", `Unresolved calls (${node.unresolved.length})`),
      node.unresolved.map(({ line, expression }) =>
        h("p.mono", `${expression}(…) `, h("span.muted", `:${line}`)),
      ),
    ];
  }

  function summary() {
    return [
      h("h2", data.name),
      facts({
        Definitions: nodes.length.toLocaleString("en"),
        Edges: data.edges.length.toLocaleString("en"),
        Unresolved: plural(data.unresolved.length, "call"),
      }),
      h(
        "p.muted",
        "The picture shows the modules and the heaviest calls between them. Search for a function to see its callers and callees.",
      ),
      data.problems.map(([file, reason]) => h("p.notice.warn", `Left out ${file}: ${reason}`)),
    ];
  }

  const [results, picture, side] = [h("div.results"), h("div.pane"), h("aside.side")];
  const input = ec.search(`Search ${plural(nodes.length, "definition")}`, {
    onEnter: () => results.querySelector("a")?.click(),
  });
  const legend = Object.entries(KINDS).map(([kind, meaning]) =>
    h("span.legend", svg("svg", svg("path.edge", { class: kind, d: "M0,4H26" })), meaning),
  );
  document.body.append(
    ec.header("graph", ec.link({ q: null, node: null }, { class: "mono" }, data.name), legend),
    h("main", h("div.side", h("div.search", input), results), picture, side),
  );

  state.resets({ node: ["zoom"] });
  ec.keys.selection("node");
  ec.view(picture, (now) => {
    const { q = "", node: name } = now.state;
    const node = byName.get(name);
    now.subject = name;
    const found = ec.keep("found", q, () => search(q));
    const listed = (each) => row(each, h("span.chip", each.kind));
    now.show(
      results,
      h(
        "div.scroll",
        { "data-about": q },
        // A function that is far down the list was reached by the picture: leave the list alone.
        ec.list(found, listed, { open: -1, name: `search ${q}` }),
        !found.length && h("p.empty", "Nothing has that name."),
      ),
    );
    if (name && !node)
      throw new ec.Unknown("node", name, { noun: "definition", where: "This graph" });
    const about = { "data-about": name };
    now.show(
      side,
      ec.keep("side", name, () => h("div.scroll.details", about, node ? details(node) : summary())),
    );
    return ec.keep("picture", name, () => (node ? neighbourhood(node) : overview()));
  });
})();
