// Builds elements. A string is always text here, so no name from a library or a trace is markup.
//
//   ec.h("a.chip.good", {href: "#run=a", onclick: open, style: {width: "40%"}}, "text", [more])
//   ec.svg("rect", {width: 10, height: 4})
//
// The attributes may be left out. A child or an attribute that is null, undefined or false is.
"use strict";

window.ec = (() => {
  const absent = (value) => value === null || value === undefined || value === false;

  function fill(element, ...children) {
    const fragment = document.createDocumentFragment();
    for (const child of children.flat(Infinity)) if (!absent(child)) fragment.append(child);
    element.replaceChildren(fragment);
    return element;
  }

  const builder =
    (create) =>
    (selector, ...children) => {
      const [tag, ...classes] = selector.split(".");
      const element = create(tag);
      const attributes = children[0]?.constructor === Object ? children.shift() : {};
      for (const [name, value] of Object.entries(attributes)) {
        if (absent(value)) continue;
        if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
        else if (name === "style") Object.assign(element.style, value);
        else element.setAttribute(name, value);
      }
      element.classList.add(...classes);
      return fill(element, children);
    };
  const h = builder((tag) => document.createElement(tag));
  const svg = builder((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));

  // Storage throws in sandboxed frames and under some privacy settings.
  function storedTheme(choice) {
    try {
      if (choice) localStorage.setItem("everycall-theme", choice);
      return localStorage.getItem("everycall-theme");
    } catch {
      return choice;
    }
  }
  const root = document.documentElement;
  root.dataset.theme = storedTheme() ?? "system";

  function switchTheme() {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const other = system === "dark" ? "light" : "dark";
    root.dataset.theme = storedTheme(root.dataset.theme === other ? "system" : other);
  }

  // The top bar: a way past it, the view's name, its own controls, the keys and the theme switch.
  function header(name, ...controls) {
    const button = (selector, label, text, onclick) =>
      h(selector, { onclick, title: label, "aria-label": label }, text);
    return h(
      "header.bar",
      h("button.skip", { onclick: () => ec.keys.focusContent() }, "Skip to the content"),
      h("h1", h("span.muted", "everycall "), name),
      controls,
      h(
        "span.last",
        button("button.quiet", "List the keys (?)", "?", () => ec.keys.list()),
        button("button.quiet", "Switch between light and dark", "◐", switchTheme),
      ),
    );
  }

  const count = (number) => number.toLocaleString("en");
  const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

  // Names for links: each text as it is, or with its number among its twins from the second on.
  function distinct(texts) {
    const seen = new Map();
    return texts.map((text) => {
      seen.set(text, (seen.get(text) ?? 0) + 1);
      return seen.get(text) > 1 ? `${text} (${seen.get(text)})` : text;
    });
  }

  const data = JSON.parse(document.getElementById("page-data").textContent);
  return { h, svg, fill, header, count, plural, distinct, data };
})();
