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

  // A table that a click on a heading sorts. A column is {title, value(row), cell(row), numeric}:
  // `value` is what is sorted, and what is shown unless there is a `cell`.
  function table(columns, rows) {
    const body = h("tbody");
    const cell = (column, row) =>
      h("td", { class: column.numeric && "number" }, (column.cell ?? column.value)(row));
    const show = (order) =>
      fill(
        body,
        order.map((row) =>
          h(
            "tr",
            columns.map((column) => cell(column, row)),
          ),
        ),
      );
    const headings = columns.map((column, index) =>
      h(
        "th",
        { class: column.numeric && "number" },
        h("button", { onclick: () => sort(index) }, column.title),
      ),
    );
    function sort(index) {
      const { value, numeric } = columns[index];
      const before = headings[index].ariaSort;
      const descending = before ? before === "ascending" : numeric;
      for (const heading of headings) heading.ariaSort = null;
      headings[index].ariaSort = descending ? "descending" : "ascending";
      const compare = (a, b) => (value(a) > value(b)) - (value(a) < value(b));
      show(rows.toSorted((a, b) => (descending ? compare(b, a) : compare(a, b))));
    }
    show(rows);
    return h("table", h("thead", h("tr", headings)), body);
  }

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

  // The top bar: the view's name, its own controls, and the theme switch.
  function header(name, ...controls) {
    const label = "Switch between light and dark";
    return h(
      "header.bar",
      h("h1", h("span.muted", "everycall "), name),
      controls,
      h("button.quiet.last", { onclick: switchTheme, title: label, "aria-label": label }, "◐"),
    );
  }

  // The answer of a JSON route at a relative URL. It throws the server's message if there is one.
  async function get(url, parameters = {}) {
    const given = Object.entries(parameters).filter(([, value]) => !absent(value));
    const response = await fetch(given.length ? `${url}?${new URLSearchParams(given)}` : url);
    if (response.ok) return response.json();
    const failure = await response.json().catch(() => ({}));
    throw new Error(failure.error ?? `${response.status} ${response.statusText}`);
  }

  // "/" goes to the search field, in any view that has one.
  addEventListener("keydown", (event) => {
    const search = document.querySelector("input[type=search]");
    if (event.key !== "/" || !search || event.target.matches("input, select, textarea")) return;
    event.preventDefault();
    search.focus();
  });

  const data = JSON.parse(document.getElementById("page-data").textContent);
  return { h, svg, fill, table, header, get, data };
})();
