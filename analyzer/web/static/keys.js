// The keyboard: keys that work wherever the focus is, and lists that take one Tab stop.
//
//   ec.keys.add(["n"], "Next match", (event) => ...)    return false to pass the key on
//   ec.keys.selection("node")                           the keys of the state that Escape clears
//   ec.keys.group(list)                                 call it again after refilling the list
//
// "?" lists the keys. They are off while the reader types in a field. In a group, the arrow keys
// go through the links and buttons, and Tab leaves. `ec.list` and `ec.table` are groups already.
"use strict";

ec.keys = (() => {
  const { h } = ec;
  const SCROLLING = ["ArrowUp", "ArrowDown", "PageUp", "PageDown", "Home", "End", " "];
  const ARROWS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };
  const bindings = [];
  const add = (names, meaning, action) => bindings.push({ names, meaning, action });

  const selection = (...keys) =>
    add(["Escape"], "Clear the selection", () =>
      ec.state.set(Object.fromEntries(keys.map((key) => [key, null]))),
    );

  function focusContent(selector = ".surface, .scroll") {
    const pane = document.querySelector("main .pane") ?? document.querySelector("main");
    const content = pane.querySelector(selector) ?? pane;
    if (!content.hasAttribute("tabindex")) content.tabIndex = -1;
    content.focus({ preventScroll: selector === ".scroll" });
  }

  const itemsOf = (group) => [...group.querySelectorAll("a[href], button:enabled")];
  function group(element, stop = element.querySelector("[aria-current]")) {
    const items = itemsOf(element);
    if (!items.includes(stop)) stop = items[0];
    for (const item of items) item.tabIndex = item === stop ? 0 : -1;
    element.dataset.group = "";
    return element;
  }
  addEventListener("focusin", ({ target }) => {
    const element = target.closest?.("[data-group]");
    if (element && target.tabIndex < 0) group(element, target);
  });

  // Up and down go by row, where a row has several items.
  function neighbour({ key, target }) {
    const element = target.closest("[data-group]");
    const items = element ? itemsOf(element) : [];
    const at = items.indexOf(target);
    if (at < 0) return null;
    const row = (item) => item.closest("tr") ?? item;
    const [before, behind] = [items.slice(0, at).reverse(), items.slice(at + 1)];
    const inRow = (item) => row(item) === row(target);
    const moves = {
      ArrowDown: () => behind.find((item) => !inRow(item)) ?? target,
      ArrowUp: () => before.find((item) => !inRow(item)) ?? target,
      ArrowRight: () => behind.find(inRow),
      ArrowLeft: () => before.find(inRow),
      Home: () => items[0],
      End: () => items.at(-1),
    };
    return moves[key]?.();
  }

  function handle(event) {
    const next = neighbour(event);
    next?.focus();
    const takes = ({ names, action }) => names.includes(event.key) && action(event) !== false;
    return Boolean(next) || bindings.some(takes);
  }

  addEventListener("keydown", (event) => {
    const { key, target } = event;
    const isTaken = event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey;
    const isTyping = target.matches("input:not([type=checkbox]), textarea");
    // A menu needs its letters and arrows, but it keeps the focus after a choice.
    const isChoosing = target.matches("select") && ![..."/?+=-", "Escape"].includes(key);
    if (isTaken || isTyping || isChoosing || document.querySelector("dialog[open]")) return;
    if (handle(event)) event.preventDefault();
    // The window itself does not scroll, so the browser has to be told what should.
    else if (target === document.body && SCROLLING.includes(key)) focusContent(".scroll");
  });

  function list() {
    const line = ({ names, meaning }) => [
      h(
        "dt",
        names.map((name) => h("kbd", ARROWS[name] ?? name)),
      ),
      h("dd", meaning),
    ];
    const dialog = h(
      "dialog",
      { "aria-label": "Keys", onclose: () => dialog.remove() },
      h("h2", "Keys"),
      h("dl.facts", bindings.map(line)),
      h("button", { onclick: () => dialog.close() }, "Close"),
    );
    document.body.append(dialog);
    dialog.showModal();
  }

  add(["?"], "List the keys", list);
  add(["/"], "Search", () => {
    const search = document.querySelector("input[type=search]:not([hidden])");
    search?.focus();
    search?.select();
    return Boolean(search);
  });
  // In TensorBoard the page is a frame, which gets no keys until it has the focus.
  if (window !== window.top) window.focus();

  return { add, selection, group, list, focusContent };
})();
