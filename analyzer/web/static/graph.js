// Draws what `layout.lay_out` placed, in a `.picture` that fills its parent.
//
//   const graph = ec.graph(layout, {
//     node: (id) => ({lines: ["title", "detail"], class: "good", tooltip: "text or elements"}),
//     edge: (source, target) => ({class: "dashed"}),     // optional
//     onSelect: (id) => ...,                             // null for the background
//     name: (id) => "what a link calls it",              // optional, if the id is a mere position
//     key: "zoom",                                       // optional: see `ec.panZoom`
//     start: id,                                         // optional: opens there, not fitted
//   });
//   parent.append(graph.element);
//   graph.select(id, card);       // marks a node and its edges, with any card beside the picture
//   graph.show(id);               // centres a node, unless it can be read already
//
// Size each node with `layout.text_size` of the same lines. `graph.view` is its `ec.panZoom`.
"use strict";

ec.graph = (() => {
  const { h, svg } = ec;
  const LINE = 15;
  let count = 0;

  function drawNode(id, { x, y, width, height }, { lines, class: classes }) {
    const top = (-LINE * (lines.length - 1)) / 2;
    return svg(
      "g.node",
      { class: classes, transform: `translate(${x} ${y})`, role: "button", "data-id": id },
      svg("rect", { x: -width / 2, y: -height / 2, width, height, rx: 5 }),
      lines.map((line, row) =>
        svg("text", { y: top + LINE * row, class: row > 0 && "detail" }, line),
      ),
    );
  }

  return (layout, { node, edge = () => ({}), onSelect, name = (id) => id, key, start }) => {
    const arrow = `arrow-${count++}`;
    const boxes = new Map(Object.entries(layout.nodes));
    const nodes = [...boxes].map(([id, box]) => drawNode(id, box, node(id)));
    const edges = layout.edges.map(({ source, target, path }) =>
      svg("path.edge", {
        d: path,
        class: edge(source, target).class,
        "marker-end": `url(#${arrow})`,
      }),
    );
    const content = svg("g", edges, nodes);
    const marker = svg(
      "marker",
      { id: arrow, markerUnits: "userSpaceOnUse", refY: 3, orient: "auto", overflow: "visible" },
      svg("path.arrow", { d: "M0,0L7,3L0,6Z" }),
    );
    const surface = svg("svg.graph", { role: "group", "aria-label": "Graph" }, marker, content);
    const view = ec.panZoom(surface, {
      width: layout.width,
      height: layout.height,
      key,
      start: boxes.has(start) && [boxes.get(start).x, boxes.get(start).y, 1],
      anchors: new Map([...boxes].map(([id, box]) => [name(id), box])),
      items: nodes,
      onItem: (element) => show(element.dataset.id),
      onChange({ x, y, scale }) {
        content.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
        surface.classList.toggle("far", scale < 0.3);
      },
    });

    const card = h("aside.chosen", { "aria-label": "Selected node" });
    let selected;

    function select(id, ...about) {
      for (const element of nodes) element.classList.toggle("selected", element.dataset.id === id);
      layout.edges.forEach(({ source, target }, index) =>
        edges[index].classList.toggle("selected", source === id || target === id),
      );
      const close = { onclick: () => onSelect(null), "aria-label": "Close", title: "Close (Escape)" };
      ec.fill(card, about.some(Boolean) && [h("button.quiet", close, "×"), about]);
      // A link may well show its node from afar.
      if (id !== selected) show(id, selected === undefined && ec.state.get()[key ?? "zoom"]);
      selected = id ?? null;
    }
    function show(id, mayBeFar) {
      if (!boxes.has(id)) return;
      view.show();
      const box = nodes.find((element) => element.dataset.id === id).getBoundingClientRect();
      const { left, right, top, bottom } = surface.getBoundingClientRect();
      const isInside =
        box.left >= left && box.right <= right && box.top >= top && box.bottom <= bottom;
      if (!isInside || (surface.classList.contains("far") && !mayBeFar))
        view.centre(boxes.get(id).x, boxes.get(id).y, 1);
    }
    const idAt = (target) => target.closest(".node")?.dataset.id ?? null;

    surface.addEventListener("click", ({ target }) => onSelect(idAt(target)));
    surface.addEventListener("keydown", (event) => {
      if (!["Enter", " "].includes(event.key)) return;
      event.preventDefault();
      onSelect(idAt(event.target));
    });
    ec.tooltip(surface, (target) => idAt(target) !== null && node(idAt(target)).tooltip);
    const canvas = h("div.canvas", surface, view.controls);
    return { element: h("div.picture", h("div", canvas, card)), canvas, select, show, view };
  };
})();
