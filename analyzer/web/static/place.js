// Keeps the reader's place through a redraw: the focus, what is unfolded, and how far each
// `.scroll` is scrolled. `ec.view` does this, by ec.keepPlace(subject, redraw).
//
// An element is recognised by what it is and says, so a page marks nothing, with one exception:
// `data-about="torch.add"` on a `.scroll` gives each subject a position of its own, from the top.
// So does `subject` for the window, which scrolls when it is narrow.
// Positions outlast a reload. An `aria-current` item that is new is scrolled into sight.
"use strict";

ec.keepPlace = (() => {
  const STORE = `everycall-scroll ${location.pathname}`;
  const MOST_POSITIONS = 100;
  const positions = new Map(stored());
  let shown = null;

  // Storage throws in sandboxed frames and under some privacy settings.
  function stored(entries) {
    try {
      if (entries) sessionStorage.setItem(STORE, JSON.stringify(entries));
      return JSON.parse(sessionStorage.getItem(STORE));
    } catch {
      return null;
    }
  }

  function signature(element) {
    const { id, changes, about } = element.dataset;
    if (element.matches(".scroll")) return `${element.className} ${about}`;
    if (element.matches("details")) return element.className;
    const label = element.getAttribute("name") ?? element.ariaLabel ?? element.textContent;
    return `${element.localName} ${id ?? changes ?? label}`;
  }

  // The elements that match, each under its signature and its number among its twins.
  function named(selector) {
    const elements = [...document.querySelectorAll(selector)];
    return ec.distinct(elements.map(signature)).map((name, index) => [name, elements[index]]);
  }
  const scrolling = () => [...named(".scroll"), [shown, document.scrollingElement]];

  function notePositions() {
    for (const [name, { scrollLeft, scrollTop }] of scrolling()) {
      positions.delete(name);
      positions.set(name, [scrollLeft, scrollTop]);
    }
  }
  addEventListener("pagehide", () => {
    notePositions();
    stored([...positions].slice(-MOST_POSITIONS));
  });

  // Unlike scrollIntoView, this leaves the window of a narrow page where it is.
  function reveal(item) {
    const list = item.closest(".scroll");
    const [inner, outer] = [item.getBoundingClientRect(), list.getBoundingClientRect()];
    list.scrollTop +=
      Math.min(0, inner.top - outer.top) || Math.max(0, inner.bottom - outer.bottom);
  }

  return (subject, redraw) => {
    const focused = document.activeElement;
    const [focusName] = named(focused.localName).find(([, each]) => each === focused) ?? [];
    const unfolded = new Map(named("details").map(([name, { open }]) => [name, open]));
    const current = new Map(named(".scroll [aria-current]"));
    notePositions();

    redraw();
    shown = `window ${subject}`;

    for (const [name, element] of named("details"))
      element.open = unfolded.get(name) ?? element.open;
    for (const [name, element] of scrolling()) element.scrollTo(...(positions.get(name) ?? [0, 0]));
    for (const [name, item] of named(".scroll [aria-current]"))
      if (!current.has(name)) reveal(item);
    if (document.activeElement === focused) return;
    const twin = focused.isConnected ? focused : new Map(named(focused.localName)).get(focusName);
    twin?.focus({ preventScroll: true });
  };
})();
