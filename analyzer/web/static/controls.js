// Controls that show a key of the state and change it.
//
//   ec.link({step: "3"}, "step 3")                   attributes may follow the changes, as in `ec.h`
//   ec.tabs("view", {dag: "DAG", runtime: "Runtime"})
//   ec.select("Run", "run", runs, describe)          items are names, or have a `name`
//   ec.checkbox("Idle passes", "idle")               "1" or "0"
//   ec.search("Search nodes", {key: "q", onEnter, drops})     make it once, or `ec.keep` it.
//                                                    Typing drops those keys, and clearing does not
//   ec.searched("nn.Conv2d(3, 8)")                   the name in it, without the call's brackets
//   ec.closeness("nn conv2d")                        ranks dotted names for that search
//   ec.list(items, draw, {open, name})               a long list, drawn around the index `open`
"use strict";

(() => {
  const { h, state } = ec;
  const LIST_LENGTH = 200;

  ec.link = (changes, ...content) => {
    const link = h("a", ...content);
    link.href = state.link(changes);
    link.dataset.changes = JSON.stringify(changes);
    return link;
  };

  // A link changes the state as it is now, not as it was when the link was drawn.
  function follow(event) {
    const link = event.target.closest?.("a[data-changes]");
    if (!link) return;
    const changes = JSON.parse(link.dataset.changes);
    link.href = state.link(changes);
    if (event.type !== "click" || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    state.set(changes);
  }
  for (const type of ["pointerover", "focusin", "click"]) addEventListener(type, follow);

  ec.tabs = (key, titles, label = "View") =>
    h(
      "nav.tabs",
      { "aria-label": label },
      Object.entries(titles).map(([name, title]) =>
        ec.link({ [key]: name }, { "aria-current": state.get()[key] === name && "page" }, title),
      ),
    );

  ec.nameOf = (item) => item?.name ?? item;

  ec.select = (label, key, items, describe = ec.nameOf) => {
    const options = items.map((item) => h("option", { value: ec.nameOf(item) }, describe(item)));
    const onchange = () => state.set({ [key]: menu.value });
    const menu = h(
      "select",
      { name: key, "data-key": key, "aria-label": label, onchange },
      options,
    );
    menu.value = state.get()[key] ?? "";
    return h("label", label, menu);
  };

  ec.checkbox = (label, key) => {
    const onchange = ({ target }) => state.set({ [key]: target.checked ? "1" : "0" });
    const checked = state.get()[key] === "1";
    return h("label", h("input", { type: "checkbox", name: key, checked, onchange }), label);
  };

  ec.search = (label, { key = "q", onEnter = () => {}, drops = [] } = {}) => {
    // A whole search is one step of the history, so Back leads to the place before it.
    let typed = null;
    function oninput() {
      const dropped = field.value.trim() ? drops.map((other) => [other, null]) : [];
      const replace = typed !== null && typed === state.visit();
      state.set({ ...Object.fromEntries(dropped), [key]: field.value }, { replace });
      typed = state.visit();
    }
    const field = h("input", {
      type: "search",
      "data-key": key,
      value: state.get()[key],
      placeholder: `${label} ( / )`,
      "aria-label": label,
      oninput,
      async onkeydown(event) {
        if (event.key === "Escape" && !field.value) field.blur();
        if (event.key === "ArrowDown") {
          event.preventDefault();
          document.querySelector(".side .list [tabindex='0']")?.focus();
        }
        if (event.key === "Enter") {
          await ec.drawn();
          onEnter(event);
        }
      },
    });
    return field;
  };
  ec.searched = (query) => query.replace(/\(.*/s, "");

  // Higher for a name that is the search or ends in it, and with its letter case: Python tells the
  // function `conv2d` from the class `Conv2d`. 0 if it does not hold the last word.
  ec.closeness = (query) => {
    const words = ec.searched(query).split(/[\s.]+/).filter(Boolean);
    const [whole, last] = [`.${words.join(".")}`, `.${words.at(-1)}`];
    return (name) => {
      const [dotted, lower] = [`.${name}`, `.${name.toLowerCase()}`];
      const tests = [
        lower.includes(last.slice(1).toLowerCase()),
        lower.endsWith(last.toLowerCase()),
        lower.endsWith(whole.toLowerCase()),
        dotted.endsWith(last),
        dotted.endsWith(whole),
        dotted === whole,
      ];
      return tests.filter(Boolean).length;
    };
  };

  // A default may be picked after its menu is made, and a search field outlives every redraw.
  function fillFields() {
    for (const field of document.querySelectorAll("[data-key]")) {
      const wanted = state.get()[field.dataset.key] ?? "";
      if (field.value !== wanted) field.value = wanted;
    }
  }
  addEventListener("ec:drawn", fillFields);

  // While `name` stays the same, so does the part of the list that is drawn.
  let drawn = {};
  ec.list = (items, draw, { open = 0, name } = {}) => {
    const element = h("nav.list");
    function show(from, to, focus) {
      drawn = { name, from: (from = Math.max(0, from)), to };
      const more = (count, ...range) =>
        count > 0 &&
        h("button.quiet", { onclick: () => show(...range) }, `${ec.count(count)} more…`);
      const rows = items.slice(from, to).map((item) => draw(item));
      ec.fill(
        element,
        more(from, from - 5 * LIST_LENGTH, to, from - 1),
        rows,
        more(items.length - to, from, to + 5 * LIST_LENGTH, to),
      );
      ec.keys.group(element);
      rows[focus - from]?.focus();
    }
    const start = Math.max(0, open - LIST_LENGTH / 2);
    const holds =
      name && name === drawn.name && (open < 0 || (drawn.from <= open && open < drawn.to));
    show(...(holds ? [drawn.from, drawn.to] : [start, start + LIST_LENGTH]));
    return element;
  };
})();
