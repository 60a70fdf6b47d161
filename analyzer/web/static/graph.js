// Draws what `layout.lay_out` placed, in a `.canvas` that fills its parent.
//
//   const graph = ec.graph(layout, {
//     node: (id) => ({lines: ["title", "detail"], class: "good", tooltip: "text or elements"}),
//     edge: (source, target) => ({class: "dashed"}),     // optional
//     onSelect: (id) => ...,                             // null for the background, or Escape
//     key: "zoom",                                       // optional: see `ec.panZoom`
//     start: id,                                         // optional: opens there, not fitted
//   });
//   parent.append(graph.element);
//   graph.select(id);                                    // marks a node and its edges
//   graph.reveal(id);                                    // centres it at a readable size
//   graph.show(id);                                    // the same, unless it can be read already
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

  return (layout, { node, edge = () => ({}), onSelect = () => {}, key, start }) => {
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
      items: nodes,
      onItem: (element) => show(element.dataset.id),
      onChange({ x, y, scale }) {
        content.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
        surface.classList.toggle("far", scale < 0.3);
      },
    });

    function select(id) {
      for (const element of nodes) element.classList.toggle("selected", element.dataset.id === id);
      layout.edges.forEach(({ source, target }, index) =>
        edges[index].classList.toggle("selected", source === id || target === id),
      );
    }
    const reveal = (id) => boxes.has(id) && view.centre(boxes.get(id).x, boxes.get(id).y, 1);
    function show(id) {
      const box = nodes.find((element) => element.dataset.id === id)?.getBoundingClientRect();
      const { left, right, top, bottom } = surface.getBoundingClientRect();
      const isInside =
        box?.left >= left && box.right <= right && box.top >= top && box.bottom <= bottom;
      if (!isInside || surface.classList.contains("far")) reveal(id);
    }
    const idAt = (target) => target.closest(".node")?.dataset.id ?? null;
    function choose(id) {
      select(id);
      onSelect(id);
    }

    surface.addEventListener("click", ({ target }) => choose(idAt(target)));
    surface.addEventListener("keydown", (event) => {
      if (!["Enter", " ", "Escape"].includes(event.key)) return;
      event.preventDefault();
      choose(event.key === "Escape" ? null : idAt(event.target));
    });
    ec.tooltip(surface, (target) => idAt(target) !== null && node(idAt(target)).tooltip);
    return { element: h("div.canvas", surface, view.controls), select, reveal, show, view };
  };
})();
