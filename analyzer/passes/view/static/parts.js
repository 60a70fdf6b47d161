// What the browse and compare pages are both made of.
"use strict";

const passes = (() => {
  const { h } = ec;

  const keyOf = (route, query) => JSON.stringify([route, Object.entries(query).sort()]);
  const saved = new Map(
    ec.data?.answers.map(([route, query, answer]) => [keyOf(route, query), answer]),
  );

  // A route's answer: from the server, or from a saved page's data.
  async function ask(route, query = {}) {
    if (!ec.data) return ec.ask(`api/${route}`, query);
    if (!saved.has(keyOf(route, query))) throw new Error(ec.data.leftOut);
    return saved.get(keyOf(route, query));
  }

  // A model, with what links call its parts. Each graph type has `names`, for the nodes of each part.
  // A change's `name` tells it from the others of its pass, and is not needed if it `isAlone`.
  async function model(where) {
    const [outline, labels] = await Promise.all([ask("model", where), ask("nodes", where)]);
    if (!named.has(outline)) {
      const all = [outline.whole ?? [], outline.changes].flat();
      const keyOf = ({ pass, index }) => `${index} ${pass}`;
      const byChange = new Map(labels.map((each) => [keyOf(each), each.types]));
      const nameOf = (label) => label.replace("\n", " ").trim() || "node";
      for (const ofPass of Map.groupBy(all, (change) => change.pass).values()) {
        const names = ec.distinct(ofPass.map(ec.nameOf));
        ofPass.forEach((change, at) => {
          Object.assign(change, { name: names[at], isAlone: names.length === 1 });
          for (const type of change.types) {
            const parts = byChange.get(keyOf(change))?.[type.name] ?? [];
            type.names = parts.map((part) => ec.distinct(part.map(nameOf)));
          }
        });
      }
      named.add(outline);
    }
    return outline;
  }
  const named = new WeakSet();
  const linkName = (change) => (change && !change.isAlone ? change.name : null);

  const empty = (...text) => h("p.empty", text);
  const link = (changes, current, ...content) =>
    ec.link(changes, { "aria-current": current && "true" }, content);
  const isOn = (now, key) => now.pick(key, ["0", "1"], { noun: `“${key}” setting` }) === "1";

  const total = (counts) => counts.reduce((sum, [, count]) => sum + count, 0);
  const tally = ({ created, eliminated }) => [
    total(eliminated) > 0 &&
      h("span.chip.warn", { title: "Nodes eliminated" }, `−${total(eliminated)}`),
    total(created) > 0 && h("span.chip.good", { title: "Nodes created" }, `+${total(created)}`),
  ];

  // "‹ 2 of 5 ›". `previous` and `next` are functions, or absent at an end.
  function stepper(noun, text, previous, next) {
    const button = (onclick, sign, label) =>
      h(
        "button",
        {
          onclick,
          disabled: !onclick,
          "aria-label": label,
          title: label,
        },
        sign,
      );
    return h(
      "span.stepper",
      button(previous, "‹", `Previous ${noun}`),
      h("span.muted", { role: "status" }, text),
      button(next, "›", `Next ${noun}`),
    );
  }

  // The graph type that the URL names. The default is one of those `wanted`, if any is.
  function pickType(now, types, wanted) {
    const among = types.some(wanted) ? types.filter(wanted) : types;
    const fallback = among.find((name) => name === "combined") ?? among[0];
    const wording = { noun: "graph type", where: "This sub-graph" };
    return now.pick("type", types, { among, fallback, sticky: true, ...wording });
  }

  const typeTabs = (types, chosen, chips) =>
    h(
      "nav.tabs",
      { "aria-label": "Graph type" },
      types.map((type) => link({ type }, type === chosen, type, chips(type))),
    );

  return { ask, model, linkName, empty, link, isOn, tally, stepper, pickType, typeTabs };
})();
