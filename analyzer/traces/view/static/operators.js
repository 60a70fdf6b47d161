// The Operators view: each thread's tree, down to the kernels. The URL lists the open rows.
"use strict";

traces.operators = (() => {
  const { h } = ec;
  const { list, meter, microsecondColumn: time } = traces.figures;
  const MAX_ROWS = 2000;
  const PREFIX = "autograd::engine::evaluate_function: ";
  // Until torch 1.10 autograd's nodes had no common prefix.
  const OLD_NODE = /^(torch::autograd::.*|\w+Backward\d*)$/;

  // A collective's kernel is launched in the backward pass, and is none of its work.
  const computing = (call) => Math.max(0, call.device_us - call.collectives_us);
  const WEIGHTS = { host: (call) => call.host_us, device: computing };
  const heaviest = (calls, weight) => calls.reduce((a, b) => (weight(b) > weight(a) ? b : a));

  // Autograd's nodes lie loose among other operators, so they are put under a row of their own.
  function withBackwardPass(calls) {
    const nodes = calls.filter(({ name }) => name.startsWith(PREFIX) || OLD_NODE.test(name));
    if (!nodes.length) return calls;
    const sum = (field) => nodes.reduce((total, node) => total + node[field], 0);
    const pass = {
      ...{ name: "Backward pass", backward: true, calls: sum("calls") },
      ...{ host_us: sum("host_us"), self_us: 0, device_us: sum("device_us") },
      collectives_us: sum("collectives_us"),
      children: nodes.map((node) => ({ ...node, name: node.name.replace(PREFIX, "") })),
    };
    return calls.flatMap((call) =>
      call === nodes[0] ? [pass] : nodes.includes(call) ? [] : [call],
    );
  }

  // A copy of the trees, in which each row knows its parent. Its `id` is a digest of the names that
  // lead to it. A thread's own name is left out, since it is another in each recording.
  function withIds(threads) {
    const digest = (text) =>
      [...text].reduce((sum, letter) => (sum * 131 + letter.codePointAt(0)) % 36 ** 7, 0).toString(36);
    const all = [];
    function copy(call, parent, inBackward) {
      const id = parent ? digest(`${parent.id} ${call.name}`) : `${threads.indexOf(call)}`;
      const row = { ...call, id, order: all.length, parent, depth: parent ? parent.depth + 1 : 0 };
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
  function openAtFirst(roots, pass, weight) {
    let row = pass ?? roots[0];
    while (!pass && row.children.length) row = heaviest(row.children, weight);
    return [...new Set([...roots.map((root) => root.id), ...wayTo(row.parent)])];
  }

  const holds = (row, words) => row.name.toLowerCase().includes(words);

  // The rows to show. A search shows each match, the way to it, and what the reader opens in it.
  function visible(rows, open, words, sorted, isInOpen = false) {
    return rows.flatMap((row) => {
      const isMatch = holds(row, words);
      const isOpen = open.has(row.id) && (isMatch || isInOpen);
      const inner = words || isOpen ? sorted(row.children) : [];
      const below = visible(inner, open, words, sorted, isOpen);
      const shown = { ...row, expanded: below.length > 0, isMatch: words && isMatch };
      return isMatch || isInOpen || below.length ? [shown, ...below] : [];
    });
  }

  function nameCell({ id, name, depth, children, expanded, backward, isMatch }, open, selected) {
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
      h(depth && !backward ? "span.clip.mono" : "strong.clip", { title: name }, isMatch ? h("mark", name) : name),
      backward && h("span.chip.violet", "autograd"),
    );
  }

  function table(roots, open, words, selected, clock) {
    const weight = WEIGHTS[clock];
    // The host's threads run side by side, and all launch their kernels on one device.
    const times = roots.map(weight);
    const whole = (clock === "host" ? Math.max(...times) : times.reduce((a, b) => a + b)) || 1;
    const share = (row) => [row.name, clock === "host" ? "accent" : "teal", weight(row)];
    const columns = [
      { title: "Operator", value: (row) => row.name, cell: (r) => nameCell(r, open, selected) },
      { title: "Order", value: (row) => row.order, cell: (row) => h("span.muted", row.order) },
      { title: "Calls", numeric: true, value: (r) => r.calls, cell: (r) => r.depth > 0 && r.calls },
      time("Host, ms", (row) => row.host_us),
      time("Own", (row) => row.self_us),
      time("Kernels", computing),
      time("Collectives", (row) => row.collectives_us),
      { title: "Share", numeric: true, value: weight, cell: (row) => meter([share(row)], whole) },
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
      const remark =
        rows.length > MAX_ROWS
          ? `${ec.count(rows.length - MAX_ROWS)} more: search to find them.`
          : !rows.length && "Nothing matches.";
      const last = remark && h("tr", h("td.muted", { colspan: columns.length }, remark));
      ec.fill(body, rows.slice(0, MAX_ROWS).map(line), last);
      ec.keys.group(element, document.activeElement);
    }
    show();
    return element;
  }

  const search = ec.search("Find an operator or kernel");
  const [count, jump] = [h("span.muted", { role: "status" }), h("span")];
  const note = h("span.muted.last");
  const tree = h("div.scroll.report.tree");
  const bar = h("div.bar", search, count, jump, note);

  return async (now, { choices: { clock, ...choices } }) => {
    const weight = WEIGHTS[clock];
    const threads = (await ec.ask("operators", choices))[choices.step];
    if (!threads.length) return h("p.empty", "Nothing ran in this step.");
    const { roots, all } = withIds(threads);
    const [pass] = all.filter((row) => row.backward).sort((a, b) => weight(b) - weight(a));
    now.pin({
      open: now.state.open ?? list.write(openAtFirst(roots, pass, weight)),
      "sort.tree": now.state["sort.tree"] ?? "-Share",
    });
    const open = new Set(list.read(now.state.open));
    const selected = now.pick(
      "node",
      all.map((row) => row.id),
      { fallback: null, noun: "row", where: "This tree" },
    );
    const words = (now.state.q ?? "").trim().toLowerCase();
    const matches = all.filter((row) => holds(row, words)).length;
    const whole = clock === "host" ? "the busiest thread's time" : "the kernels' time";
    now.show(note, `Calls of one name from one parent are one row. Share is of ${whole}`);
    now.show(count, words && `${ec.plural(matches, "row")} of ${ec.count(all.length)}`);
    if (pass) {
      const changes = { q: null, open: list.write(wayTo(pass)), node: pass.id };
      now.show(jump, ec.link(changes, "Go to the backward pass"));
    }
    now.show(tree, table(roots, open, words, selected, clock));
    return [bar, tree];
  };
})();
