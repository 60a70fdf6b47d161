// ec.tooltip(element, content) shows content(target) beside the pointer or the focus, and returns
// the element. `target` is the descendant under the pointer, so one call serves a whole chart.
// Content is text, elements or a list of them; null shows nothing.
"use strict";

ec.tooltip = (() => {
  const GAP = 14;
  const box = ec.h("div.tooltip", { role: "tooltip", hidden: true });
  // The pointer's last move, for as long as the reader has done nothing else.
  let resting = null;
  function hide() {
    box.hidden = true;
    resting = null;
  }
  // An element that is replaced or scrolled away never reports that the pointer left it.
  for (const type of ["click", "keydown", "wheel", "hashchange"]) {
    addEventListener(type, hide, { capture: true, passive: true });
  }
  // New data redraws the page unasked. What is under the pointer then is known once it is laid out.
  addEventListener("ec:drawn", async () => {
    box.hidden = true;
    await new Promise(requestAnimationFrame);
    await new Promise((wake) => setTimeout(wake));
    const under = resting && document.elementFromPoint(resting.clientX, resting.clientY);
    under?.dispatchEvent(new PointerEvent("pointermove", resting));
  });

  function show(content, x, y) {
    box.hidden = !content;
    if (!content) return;
    document.body.append(ec.fill(box, content));
    const place = (at, size, room) =>
      Math.max(0, at + GAP + size > room ? at - GAP - size : at + GAP);
    box.style.left = `${place(x, box.offsetWidth, innerWidth)}px`;
    box.style.top = `${place(y, box.offsetHeight, innerHeight)}px`;
  }

  function tooltip(element, content) {
    element.addEventListener("pointermove", ({ buttons, target, clientX, clientY }) => {
      resting = buttons ? null : { clientX, clientY, bubbles: true };
      show(resting && content(target), clientX, clientY);
    });
    element.addEventListener("keyup", ({ key, target }) => {
      const { left, bottom } = target.getBoundingClientRect();
      if (["Tab", "j", "k"].includes(key)) show(content(target), left, bottom);
    });
    element.addEventListener("pointerleave", hide);
    return element;
  }
  return Object.assign(tooltip, { hide });
})();
