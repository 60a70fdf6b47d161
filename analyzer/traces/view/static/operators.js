// The Operators view: each thread's tree, down to the kernels. The URL lists the open rows.
"use strict";

traces.operators = (() => {
  const { h } = ec;
  const { list, meter, microsecondColumn: time } = traces.figures;
  const MAX_ROWS = 2000;
  const PREFIX = "autograd::engine::evaluate_function: ";
  // Until torch 1.10 autograd's nodes had no common prefix.
  const OLD_NODE = /^(torch::autograd::.*|\w+Backward\d*)$/;

  const weight = (call) => Math.max(call.host_us, call.device_us);
  const heavier = (a, b) => (weight(b) > weight(a) ? b : a);

  // Autograd's nodes lie loose among other operators, so they are put under a row of their own.
  function withBackwardPass(calls) {
    const nodes = calls.filter(({ name }) => name.startsWith(PREFIX) || OLD_NODE.test(name));
    if (!nodes.length) return calls;
    const sum = (field) => nodes.reduce((total, node) => total + node[field], 0);
    const pass = {
      ...{ name: "Backward pass", backward: true, calls: sum("calls") },
      ...{ host_us: sum("host_us"), self_us: 0, device_us: sum("device_us") },
      children: nodes.map((node) => ({ ...node, name: node.name.replace(PREFIX, "") })),
    };
    return calls.flatMap((call) =>
      call === nodes[0] ? [pass] : nodes.includes(call) ? [] : [call],
    );
  }

  // A copy of the trees, in which each row has a number as its `id`, and knows its parent.
  function numbered(threads) {
    const all = [];
    function copy(call, parent, inBackward) {
      const row = { ...call, id: `${all.length}`, parent, depth: parent ? parent.depth + 1 : 0 };
      all.push(row);
      const inside = inBackward || call.backward;
      const children = inside ? call.children : withBackwardPass(call.children);
      row.children = children.map((child) => copy(child, row, inside));
      return row;
    }
    return { roots: threads.map((thread) => copy(thread, null, false)), all };
  }

  const wayTo = (row) => (row ? [...wayTo(row.parent), row.id] : []);

  // Each thread, and the way to the backward pass or else to where most of the time goes.
  function openAtFirst(roots, pass) {
    let row = pass ?? roots[0];
    while (!pass && row.children.length) row = row.children.reduce(heavier);
    return [...new Set([...roots.map((root) => root.id), ...wayTo(row.parent)])];
  }

  // The rows to show. A search opens the way to each match.
  function visible(rows, open, words, sorted) {
    return rows.flatMap((row) => {
      const seeking = words && !row.name.toLowerCase().includes(words);
      const inner = seeking || open.has(row.id) ? sorted(row.children) : [];
      const below = visible(inner, open, seeking ? words : "", sorted);
      return seeking && !below.length ? [] : [{ ...row, expanded: below.length > 0 }, ...below];
    });
  }

  function nameCell({ id, name, depth, children, expanded, backward }, open, selected) {
    function toggle() {
      const ids = open.has(id) ? [...open].filter((each) => each !== id) : [...open, id];
      ec.state.set({ open: list.write(ids) }, { replace: true });
    }
    const attributes = { "aria-expanded": `${expanded}`, "aria-label": name, "data-id": id };
    return h(
      "div",
      { style: { paddingLeft: `${16 * depth + (children.length ? 0 : 20)}px` } },
      children.length > 0 &&
        h(
          "button.quiet",
          { ...attributes, onclick: toggle, "aria-current": id === selected && "true" },
          expanded ? "▾" : "▸",
        ),
      h(depth && !backward ? "span.clip.mono" : "strong.clip", { title: name }, name),
      backward && h("span.chip.violet", "autograd"),
    );
  }

  function table(roots, open, words, selected) {
    const most = weight(roots.reduce(heavier)) || 1;
    const share = (row) => [row.name, row.device_us > row.host_us ? "teal" : "accent", weight(row)];
    const columns = [
      { title: "Operator", value: (row) => row.name, cell: (r) => nameCell(r, open, selected) },
      { title: "Order", value: (row) => Number(row.id), cell: (row) => h("span.muted", row.id) },
      { title: "Calls", numeric: true, value: (r) => r.calls, cell: (r) => r.depth > 0 && r.calls },
      time("Host, ms", (row) => row.host_us),
      time("Own", (row) => row.self_us),
      time("Device", (row) => row.device_us),
      { title: "Share", numeric: true, value: weight, cell: (row) => meter([share(row)], most) },
    ];
    const order = ec.table.order(columns, "tree", show);
    const body = h("tbody");
    const element = h("table", h("thead", h("tr", order.headings)), body);
    const line = (row) =>
      h(
        "tr",
        columns.map(({ numeric, cell }) => h("td", { class: numeric && "number" }, cell(row))),
      );

    function show() {
      const rows = visible(roots, open, words, order.sorted);
      const note =
        rows.length > MAX_ROWS
          ? `${ec.count(rows.length - MAX_ROWS)} more: search to find them.`
          : !rows.length && "Nothing matches.";
      const last = note && h("tr", h("td.muted", { colspan: columns.length }, note));
      ec.fill(body, rows.slice(0, MAX_ROWS).map(line), last);
      ec.keys.group(element, document.activeElement);
    }
    show();
    return element;
  }

  const search = ec.search("Find an operator or kernel");
  const [count, jump] = [h("span.muted", { role: "status" }), h("span")];
  const tree = h("div.scroll.report.tree");
  const bar = h(
    "div.bar",
    search,
    count,
    jump,
    h("span.muted.last", "Calls of one name from one parent are one row"),
  );

  return async (now, { choices }) => {
    const threads = (await ec.ask("operators", choices))[choices.step];
    if (!threads.length) return h("p.empty", "Nothing ran in this step.");
    const { roots, all } = numbered(threads);
    const [pass] = all.filter((row) => row.backward).sort((a, b) => weight(b) - weight(a));
    now.pin({
      open: now.state.open ?? list.write(openAtFirst(roots, pass)),
      "sort.tree": now.state["sort.tree"] ?? "-Share",
    });
    const open = new Set(list.read(now.state.open));
    const selected = now.pick(
      "node",
      all.map((row) => row.id),
      { fallback: null, noun: "row", where: "This tree" },
    );
    const words = (now.state.q ?? "").trim().toLowerCase();
    const matches = all.filter((row) => row.name.toLowerCase().includes(words)).length;
    now.show(count, words && `${ec.plural(matches, "row")} of ${ec.count(all.length)}`);
    if (pass) {
      const changes = { q: null, open: list.write(wayTo(pass)), node: pass.id };
      now.show(jump, ec.link(changes, "Go to the backward pass"));
    }
    now.show(tree, table(roots, open, words, selected));
    return [bar, tree];
  };
})();
