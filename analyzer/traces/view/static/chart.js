// Bars along a time axis that pans and zooms, under the names of their rows. Times are in ms.
//
//   traces.chart({
//     length, height,
//     axes: [{unit: 1, y}],                                // a row of ticks for each unit
//     names: [[text or elements, y]],
//     bars: [{start, end, y, height, class, label, tooltip: () => ...}],
//     shades: [{spans: [[start, end]], y, height, class}], // drawn over the bars, not pointed at
//     lines: [{from: [time, y], to: [time, y]}],
//   })
"use strict";

traces.chart = (() => {
  const { h, svg } = ec;
  const { ms, shorten } = traces.figures;
  const CHARACTER = 6.7;
  const CONTROLS = 46;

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

  function drawBar(bar) {
    const rect = svg("rect", { y: bar.y, height: bar.height, rx: 2 });
    const text = svg("text", { y: bar.y + bar.height / 2 });
    const attributes = {
      class: bar.class,
      role: "img",
      "aria-label": `${bar.label}, ${ms(bar.end - bar.start)}`,
    };
    return [svg("g.slice", attributes, rect, bar.height > 12 && text), { bar, rect, text }];
  }

  const hatching = () =>
    svg(
      "pattern",
      {
        id: "hatching",
        width: 5,
        height: 5,
        patternUnits: "userSpaceOnUse",
        patternTransform: "rotate(45)",
      },
      svg("rect", { width: 1.5, height: 5 }),
    );

  return ({ length, height, axes, names, bars, shades = [], lines = [] }) => {
    const slices = new Map(bars.map(drawBar));
    const paths = shades.map((shade) => svg("path.shade", { class: shade.class }));
    const [axis, links] = [svg("g.axis"), svg("path.launch")];
    const surface = svg(
      "svg.timeline",
      { role: "group", "aria-label": "Timeline" },
      [hatching(), axis, links, ...slices.keys()],
      paths,
    );
    const room = () => surface.getBoundingClientRect().width;

    function draw({ x, scale }) {
      const width = room();
      // Browsers draw a shape badly if it reaches millions of pixels outside the window.
      const at = (time) => Math.max(-10, Math.min(width + 10, x + time * scale));
      for (const { bar, rect, text } of slices.values()) {
        const [left, right] = [at(bar.start), at(bar.end)];
        rect.setAttribute("x", left);
        rect.setAttribute("width", Math.max(0.5, right - left));
        const fits = Math.floor((Math.min(width, right) - Math.max(0, left) - 8) / CHARACTER);
        const whole = `${bar.label}  ${ms(bar.end - bar.start)}`;
        text.setAttribute("x", Math.max(0, left) + 4);
        text.textContent = fits < 4 ? "" : whole.length <= fits ? whole : shorten(bar.label, fits);
      }
      shades.forEach(({ spans, y, height }, index) => {
        const box = ([start, end]) => `M${at(start)},${y}H${at(end)}v${height}H${at(start)}Z`;
        paths[index].setAttribute("d", spans.map(box).join(""));
      });
      const line = ({ from, to }) => `M${at(from[0])},${from[1]}L${at(to[0])},${to[1]}`;
      links.setAttribute("d", lines.map(line).join(""));
      const marks = ({ unit, y }, row) =>
        ticks(x, scale * unit, width).map((tick) => [
          svg("line", { x1: tick.x, x2: tick.x, y1: y - 7, y2: axes[row + 1] ? y + 7 : height }),
          svg("text", { x: tick.x + 4, y }, tick.label),
        ]);
      ec.fill(axis, axes.map(marks));
    }

    const barAt = (target) => slices.get(target.closest(".slice"))?.bar;
    function reveal({ start, end }) {
      view.centre((start + end) / 2, 0, room() / Math.min(length, 3 * (end - start) || length));
    }
    const view = ec.panZoom(surface, {
      width: length,
      height: 1,
      horizontal: true,
      margin: 22,
      maxScale: 1e8,
      items: [...slices.keys()],
      onItem: (element) => reveal(barAt(element)),
      onChange: draw,
    });
    ec.tooltip(surface, (target) => barAt(target)?.tooltip());
    surface.addEventListener("dblclick", ({ target }) => barAt(target) && reveal(barAt(target)));

    const name = ([content, y]) => h("span.clip", { style: { top: `${y}px` } }, content);
    return h(
      "div.lanes",
      { style: { height: `${height + CONTROLS}px` } },
      h("div.names", names.map(name)),
      h("div.canvas", surface, view.controls),
    );
  };
})();
