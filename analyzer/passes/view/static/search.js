// Finds passes and nodes. A match is a pass's name, or a node in one graph type of a sub-graph.
"use strict";

passes.search = (() => {
  const { h } = ec;
  let steps = {};

  // The matches in a change, which `place` opens. Each has a `name` for the URL and the `place`
  // that shows it. That of a node also has `type`, `part` and `id`.
  function find(change, place, text = "", slot = "") {
    const query = text.trim().toLowerCase();
    if (!query) return [];
    const holds = (words) => words.toLowerCase().includes(query);
    const inGraph = ({ name: type, names: parts }) =>
      parts.flatMap((names, number) => {
        const part = `${number}`;
        const graph = { type, part, place: { ...place, type, [`${slot}part`]: part } };
        const match = (id) => ({ ...graph, id: `${id}`, name: `${slot} ${names[id]}`.trim() });
        return names.flatMap((name, id) => (holds(name) ? match(id) : []));
      });
    return [
      ...(holds(change.pass) ? [{ name: `${slot}pass`, place }] : []),
      ...change.types.flatMap(inGraph),
    ];
  }

  const chip = ({ length }) =>
    length > 0 && h("span.chip.accent.found", { title: "Matches" }, ec.count(length));

  // The match that the URL names, or else the first on the screen; and the controls to leave it.
  function follow(now, matches) {
    now.after(() => (steps = {}));
    if (!now.state.q?.trim()) return {};
    const isShown = ({ place }) =>
      Object.entries(place).every(([key, value]) => (value ?? undefined) === now.state[key]);
    const at = matches.indexOf(now.pick("match", matches.filter(isShown), { where: "This graph" }));
    const step = (to) => {
      const match = matches.at(to % matches.length);
      return match && { ...match.place, match: match.name };
    };
    const [previous, next] = at >= 0 ? [step(at - 1), step(at + 1)] : [step(-1), step(0)];
    now.after(() => (steps = { previous, next }));
    const all = `${ec.count(matches.length)} ${matches.length === 1 ? "match" : "matches"}`;
    const text = at >= 0 ? `${at + 1} of ${all}` : all;
    const moves = matches.length ? [() => go(true), () => go(false)] : [];
    return { current: matches[at], controls: passes.stepper("match", text, ...moves) };
  }

  async function go(isBack) {
    await ec.drawn();
    const changes = isBack ? steps.previous : steps.next;
    if (changes) ec.state.set(changes);
  }
  ec.keys.add(["n", "N"], "Next or previous match", ({ key }) => go(key === "N"));
  const field = ec.search("Search passes and nodes", {
    drops: ["pass"],
    onEnter: ({ shiftKey }) => go(shiftKey),
  });

  return { find, chip, follow, field };
})();
