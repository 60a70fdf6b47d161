// ec.tooltip(element, content) shows content(target) beside the pointer or the focus, and returns
// the element. `target` is the descendant under the pointer, so one call serves a whole chart.
// Content is text, elements or a list of them; null shows nothing.
"use strict";

ec.tooltip = (() => {
  const GAP = 14;
  const box = ec.h("div.tooltip", { role: "tooltip", hidden: true });
  const hide = () => (box.hidden = true);
  addEventListener("keydown", (event) => event.key === "Escape" && hide());
  // An element that a click replaces never reports that the pointer left it.
  addEventListener("click", hide, true);

  function show(content, x, y) {
    box.hidden = !content;
    if (!content) return;
    document.body.append(ec.fill(box, content));
    const place = (at, size, room) =>
      Math.max(0, at + GAP + size > room ? at - GAP - size : at + GAP);
    box.style.left = `${place(x, box.offsetWidth, innerWidth)}px`;
    box.style.top = `${place(y, box.offsetHeight, innerHeight)}px`;
  }

  return (element, content) => {
    element.addEventListener("pointermove", ({ buttons, target, clientX, clientY }) =>
      show(!buttons && content(target), clientX, clientY),
    );
    element.addEventListener("keyup", ({ key, target }) => {
      const { left, bottom } = target.getBoundingClientRect();
      if (key === "Tab") show(content(target), left, bottom);
    });
    element.addEventListener("pointerleave", hide);
    element.addEventListener("keydown", hide);
    return element;
  };
})();
