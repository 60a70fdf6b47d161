// Pan and zoom: drag, wheel and pinch; arrow keys, "+", "-", and "0" to fit.
//
//   const view = ec.panZoom(surface, {width, height, onChange: ({x, y, scale}) => ...})
//
// A point (px, py) of the width-by-height content belongs at (x + px * scale, y + py * scale) on
// the surface. With `horizontal: true`, as for a timeline, y stays 0 and the content fills the
// width. Other options are `margin` and `maxScale`. The view fits itself to the surface until the
// user moves it. It has fit(), zoom(factor), centre(px, py, scale), and `controls`, the buttons
// to put beside the surface in a `.canvas`.
"use strict";

ec.panZoom = (surface, options) => {
  const { width, height, onChange, horizontal = false } = options;
  const { margin = horizontal ? 0 : 24, maxScale = horizontal ? Infinity : 4 } = options;
  const DRAG = 4;
  const STEP = 60;
  const view = { x: 0, y: 0, scale: 1 };
  const pointers = new Map();
  let place = fit;
  let dragged = false;

  const room = () => surface.getBoundingClientRect();
  function fittingScale() {
    const across = Math.max(1, room().width - 2 * margin) / (width || 1);
    const down = Math.max(1, room().height - 2 * margin) / (height || 1);
    return horizontal ? across : Math.min(across, down, 1.15);
  }

  function move(x, y, scale) {
    if (horizontal) x = Math.min(margin, Math.max(x, room().width - margin - width * scale));
    onChange({ ...Object.assign(view, { x, y: horizontal ? 0 : y, scale }) });
  }

  function centre(px, py, scale = view.scale) {
    place = () => move(room().width / 2 - px * scale, room().height / 2 - py * scale, scale);
    place();
  }

  function fit() {
    centre(width / 2, height / 2, fittingScale());
    place = fit;
  }

  function pan(dx, dy) {
    place = () => move(view.x, view.y, view.scale);
    move(view.x + dx, view.y + dy, view.scale);
  }

  function zoom(factor, x = room().width / 2, y = room().height / 2) {
    const least = fittingScale() / (horizontal ? 1 : 2);
    const ratio = Math.min(maxScale, Math.max(least, view.scale * factor)) / view.scale;
    view.scale *= ratio;
    pan((x - view.x) * (1 - ratio), (y - view.y) * (1 - ratio));
  }

  const zoomAt = (factor, { clientX, clientY }) =>
    zoom(factor, clientX - room().left, clientY - room().top);
  const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  const on = (type, listener, how) => surface.addEventListener(type, listener, how);

  function wheel(event) {
    event.preventDefault();
    const pixels = event.deltaMode ? 20 : 1;
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(-event.deltaX * pixels, 0);
    else zoomAt(Math.exp(-event.deltaY * pixels * (event.ctrlKey ? 0.01 : 0.002)), event);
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

  const zoomIn = () => zoom(1.3);
  const zoomOut = () => zoom(1 / 1.3);
  const keys = {
    ArrowLeft: () => pan(STEP, 0),
    ArrowRight: () => pan(-STEP, 0),
    ArrowUp: () => pan(0, STEP),
    ArrowDown: () => pan(0, -STEP),
    "+": zoomIn,
    "=": zoomIn,
    "-": zoomOut,
    0: fit,
  };
  on("keydown", (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  });

  surface.tabIndex = 0;
  surface.classList.add("surface");
  new ResizeObserver(() => room().width && place()).observe(surface);

  const button = (text, label, onclick) =>
    ec.h("button", { onclick, title: label, "aria-label": label }, text);
  const controls = ec.h(
    "div.controls",
    button("+", "Zoom in (+)", zoomIn),
    button("−", "Zoom out (-)", zoomOut),
    button("Fit", "Fit to the window (0)", fit),
  );
  return { fit, zoom, centre, controls };
};
