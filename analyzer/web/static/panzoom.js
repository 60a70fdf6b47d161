// Pan and zoom by drag, wheel, pinch and keys, kept in the URL.
//
//   const view = ec.panZoom(surface, {width, height, onChange: ({x, y, scale}) => ...})
//
// A point (px, py) of the width-by-height content belongs at (x + px * scale, y + py * scale) on
// the surface. The view fits itself to the surface until the reader moves it. Further options:
//
//   key          its key in the URL, "zoom" unless given. List it in `ec.state.resets`
//   horizontal   for a timeline: y stays 0 and the content fills the width
//   items        the elements that "j" and "k" go through, in place of a Tab stop for each
//   onItem       (element) => ..., to bring the item that has just got the focus into sight
//   start        [px, py, scale] to open at, where the URL has no place and fitting is no use
//   anchors      a Map from names to {x, y}. The URL then gives the place from the nearest of them,
//                so that it holds when the content is laid out anew
//   margin, maxScale
//
// The view has fit(), zoom(factor), centre(px, py, scale), show() for after a resize, and
// `controls`, the buttons to put beside the surface in a `.canvas`.
// Where the page around it scrolls, so does the wheel, and
// zooming takes Ctrl. Keys go to the view last used, whatever has the focus.
"use strict";

ec.panZoom = (() => {
  const DRAG = 4;
  const STEP = 60;
  const FACTOR = 1.3;
  const views = new WeakMap();
  let used = null;

  const surfaces = () => [...document.querySelectorAll(".surface")];
  addEventListener("ec:drawn", () => surfaces().forEach((surface) => views.get(surface).follow()));

  function isInScrollingPage(surface) {
    for (let part = surface.parentElement; part; part = part.parentElement) {
      const scrolls = !part.parentElement || /auto|scroll/.test(getComputedStyle(part).overflowY);
      if (scrolls && part.scrollHeight > part.clientHeight + 1) return true;
    }
    return false;
  }

  // Up and down are left to a page that scrolls, unless the surface has the focus.
  const act = (action, vertical) => (event) => {
    const surface = event.target.closest(".surface") ?? (used?.isConnected ? used : surfaces()[0]);
    if (!surface) return false;
    const view = views.get(surface);
    const isAway = !surface.contains(event.target);
    if (vertical && (view.horizontal || (isAway && isInScrollingPage(surface)))) return false;
    return action(view, event);
  };
  const keys = (names, meaning, ...how) => ec.keys.add(names, meaning, act(...how));
  const towards = ({ key }) => (["ArrowLeft", "ArrowUp"].includes(key) ? STEP : -STEP);
  keys(["+", "="], "Zoom in", (view) => view.zoom(FACTOR));
  keys(["-"], "Zoom out", (view) => view.zoom(1 / FACTOR));
  keys(["0"], "Fit the picture to the window", (view) => view.fit());
  keys(["ArrowLeft", "ArrowRight"], "Pan", (view, event) => view.pan(towards(event), 0));
  keys(
    ["ArrowUp", "ArrowDown"],
    "Pan, or go through a list",
    (view, event) => view.pan(0, towards(event)),
    true,
  );
  keys(["j", "k"], "Go to the picture's next or previous part", (view, { key }) =>
    view.step(key === "j" ? 1 : -1),
  );

  // Turns drags, pinches and the wheel into pan(dx, dy) and zoomAt(factor, pointer).
  function listen(surface, pan, zoomAt) {
    const pointers = new Map();
    let dragged = false;
    const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    const on = (type, listener, how) => surface.addEventListener(type, listener, how);

    function wheel(event) {
      const sideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
      if (!sideways && !event.ctrlKey && !event.metaKey && isInScrollingPage(surface)) return;
      event.preventDefault();
      const pixels = event.deltaMode ? 20 : 1;
      // A pinch on a touchpad arrives as many small turns of the wheel with Ctrl held.
      const speed = event.ctrlKey && Math.abs(event.deltaY * pixels) < 40 ? 0.01 : 0.002;
      if (sideways) pan(-event.deltaX * pixels, 0);
      else zoomAt(Math.exp(-event.deltaY * pixels * speed), event);
    }
    on("wheel", wheel, { passive: false });

    on("pointerdown", (event) => {
      if (event.isPrimary) pointers.clear();
      if (event.button === 0) pointers.set(event.pointerId, event);
      dragged = false;
    });
    on("pointermove", (event) => {
      const last = pointers.get(event.pointerId);
      if (!last || !event.buttons || (!dragged && distance(event, last) < DRAG)) return;
      // Captured only now, so that a plain click still reaches what is under it.
      surface.setPointerCapture(event.pointerId);
      dragged = true;
      const other = [...pointers.values()].find((pointer) => pointer !== last);
      pointers.set(event.pointerId, event);
      if (other) zoomAt(distance(event, other) / (distance(last, other) || 1), other);
      else pan(event.clientX - last.clientX, event.clientY - last.clientY);
    });
    for (const type of ["pointerup", "pointercancel"]) {
      on(type, (event) => pointers.delete(event.pointerId));
    }
    on("click", (event) => dragged && event.stopImmediatePropagation(), true);
  }

  return (surface, options) => {
    const { width, height, onChange, key = "zoom", horizontal = false } = options;
    const { items = [], onItem = () => {}, start, anchors = new Map() } = options;
    const { margin = horizontal ? 0 : 24, maxScale = horizontal ? Infinity : 4 } = options;
    const view = { x: 0, y: 0, scale: 1 };
    // Where the view is, as a rule that outlasts a resize, and as the URL has it.
    let place, recorded;

    const room = () => surface.getBoundingClientRect();
    function fittingScale() {
      const across = Math.max(1, room().width - 2 * margin) / (width || 1);
      const down = Math.max(1, room().height - 2 * margin) / (height || 1);
      return horizontal ? across : Math.min(across, down, 1.15);
    }
    const bounded = (scale) =>
      Math.min(maxScale, Math.max(fittingScale() / (horizontal ? 1 : 2), scale));
    // A timeline's zoom is counted from the fitting one, so that it shows one span in any window.
    const unit = () => (horizontal ? fittingScale() : 1);

    function show() {
      if (!room().width) return;
      const [px, py, scale] = place();
      let x = room().width / 2 - px * scale;
      if (horizontal) x = Math.min(margin, Math.max(x, room().width - margin - width * scale));
      const y = horizontal ? 0 : room().height / 2 - py * scale;
      onChange({ ...Object.assign(view, { x, y, scale }) });
    }

    // A link may come from a larger window, and must not leave its anchor outside this one.
    function go(to, isLink = true) {
      const [, ...parts] = to?.match(/^(-?[\d.]+)_(-?[\d.]+)_([\d.e+-]+)(?:_(.*))?$/s) ?? [];
      const [dx, dy, zoom] = parts.map(Number);
      const anchor = anchors.size ? anchors.get(parts[3]) : { x: 0, y: 0 };
      function anchored() {
        const scale = Math.min(maxScale, zoom * unit());
        const within = (offset, size) =>
          isLink && anchors.size && Math.abs(offset * scale) > size / 2 ? 0 : offset;
        return [anchor.x + within(dx, room().width), anchor.y + within(dy, room().height), scale];
      }
      if (anchor && zoom > 0 && Number.isFinite(dx + dy)) place = anchored;
      else if (start && to !== "fit") place = () => start;
      else place = () => [width / 2, height / 2, fittingScale()];
      recorded = to;
      show();
    }

    function record(to) {
      used = surface;
      go(to, false);
      // While the page is busy, the URL may be about another picture already.
      if (!surface.closest("[aria-busy]")) ec.state.pin({ [key]: to }, { often: true });
    }

    function centre(px, py, scale = view.scale) {
      const digits = Math.min(12, Math.max(0, Math.ceil(Math.log10(scale)) + 1));
      const zoom = Number((scale / unit()).toPrecision(6));
      const away = ([, { x, y }]) => Math.hypot(px - x, py - y);
      const nearest = (a, b) => (away(b) < away(a) ? b : a);
      const [name, { x = 0, y = 0 } = {}] = anchors.size ? [...anchors].reduce(nearest) : [];
      const offset = [(px - x).toFixed(digits), horizontal ? 0 : (py - y).toFixed(digits)];
      record([...offset, zoom, ...(anchors.size ? [name] : [])].join("_"));
    }

    function pan(dx, dy, scale = view.scale) {
      const { width: across, height: down } = room();
      centre((across / 2 - view.x - dx) / scale, (down / 2 - view.y - dy) / scale, scale);
    }

    function zoom(factor, x = room().width / 2, y = room().height / 2) {
      const ratio = bounded(view.scale * factor) / view.scale;
      pan((x - view.x) * (1 - ratio), (y - view.y) * (1 - ratio), view.scale * ratio);
    }

    function step(by) {
      const from = items.findIndex((item) =>
        item.matches(surface.querySelector(":focus") ? ":focus" : ".selected"),
      );
      const item = items.at(from < 0 ? Math.min(0, by) : (from + by) % items.length);
      item?.focus({ preventScroll: true });
      if (item) onItem(item);
    }

    const fit = () => record("fit");
    const follow = () => ec.state.get()[key] !== recorded && go(ec.state.get()[key]);
    views.set(surface, { fit, zoom, pan, step, follow, horizontal });
    listen(surface, pan, (factor, { clientX, clientY }) =>
      zoom(factor, clientX - room().left, clientY - room().top),
    );
    surface.addEventListener("pointerdown", () => (used = surface));
    surface.tabIndex = 0;
    surface.classList.add("surface");
    for (const item of items) item.tabIndex = -1;
    go(ec.state.get()[key]);
    new ResizeObserver(show).observe(surface);

    // Each has a key, so none needs a Tab stop.
    const button = (text, label, onclick) =>
      ec.h("button", { onclick, title: label, "aria-label": label, tabindex: -1 }, text);
    const controls = ec.h(
      "div.controls",
      button("+", "Zoom in (+, or Ctrl and the wheel)", () => zoom(FACTOR)),
      button("−", "Zoom out (-)", () => zoom(1 / FACTOR)),
      button("Fit", "Fit to the window (0)", fit),
    );
    return { fit, zoom, centre, show, controls };
  };
})();
