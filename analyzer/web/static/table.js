// A table that a click on a heading sorts: all of its rows, not only those that are drawn.
//
//   ec.table([{title, value: (row) => ..., cell: (row) => ..., numeric}], rows, {name, size})
//
// `value` is what is sorted, and what is shown unless there is a `cell`. Rows without a value come
// last, and "rank10" comes after "rank9". The first `size` rows are drawn, and more on request. The
// order is kept in the URL under the table's `name`, which is its first title unless given.
//
// A table that is drawn by hand, such as a tree, gets the same headings and order from
//
//   const order = ec.table.order(columns, name, redraw)     order.headings, order.sorted(rows)
"use strict";

ec.table = (() => {
  const { h } = ec;
  const words = new Intl.Collator("en", { numeric: true });
  const lengths = new Map();
  const updates = new WeakMap();
  // A table that outlives a redraw follows the URL too.
  addEventListener("ec:drawn", () => {
    for (const heading of document.querySelectorAll("th:first-child")) updates.get(heading)?.();
  });
  const isBlank = (value) => (value ?? "") === "" || Number.isNaN(value);
  const compare = (a, b) => (typeof a === "string" ? words.compare(a, b) : (a > b) - (a < b));

  function order(columns, name, redraw) {
    const key = `sort.${name}`;
    // "Time" ascends and "-Time" descends.
    const directionOf = ({ title }) =>
      (ec.state.get()[key] === title) - (ec.state.get()[key] === `-${title}`);
    const headings = columns.map((column) =>
      h(
        "th",
        { class: column.numeric && "number" },
        h("button", { onclick: () => choose(column) }, column.title),
      ),
    );

    let shown;
    updates.set(headings[0], () => shown !== ec.state.get()[key] && redraw());

    function choose(column) {
      const descends = directionOf(column) ? directionOf(column) > 0 : column.numeric;
      ec.state.pin({ [key]: `${descends ? "-" : ""}${column.title}` });
      redraw();
    }

    function sorted(rows) {
      shown = ec.state.get()[key];
      columns.forEach((column, index) => {
        headings[index].ariaSort =
          { 1: "ascending", "-1": "descending" }[directionOf(column)] ?? null;
      });
      const column = columns.find(directionOf);
      if (!column) return rows;
      const sign = directionOf(column);
      return rows
        .map((row) => [column.value(row), row])
        .sort(([a], [b]) => isBlank(a) - isBlank(b) || (isBlank(a) ? 0 : sign * compare(a, b)))
        .map(([, row]) => row);
    }
    return { headings, sorted };
  }

  function table(columns, rows, { name = columns[0].title, size = 500 } = {}) {
    const { headings, sorted } = order(columns, name, show);
    const [body, foot] = [h("tbody"), h("tfoot")];
    const element = h("table", h("thead", h("tr", headings)), body, foot);
    const cell = (column, row) =>
      h("td", { class: column.numeric && "number" }, (column.cell ?? column.value)(row));
    const line = (row) =>
      h(
        "tr",
        columns.map((column) => cell(column, row)),
      );
    const more = h("button", { onclick: extend });

    function extend() {
      const before = body.rows.length;
      lengths.set(name, 5 * before);
      show();
      (body.rows[before].querySelector("a[href], button") ?? more).focus({ preventScroll: true });
    }

    function show() {
      const length = lengths.get(name) ?? size;
      ec.fill(body, sorted(rows).slice(0, length).map(line));
      more.textContent = `Show more (${ec.count(rows.length - length)})`;
      ec.fill(foot, rows.length > length && h("tr", h("td", { colspan: columns.length }, more)));
      ec.keys.group(element, document.activeElement);
    }
    show();
    return element;
  }

  return Object.assign(table, { order });
})();
