// How two sub-graphs of one pass differ: in words, and as marks for their drawings.
"use strict";

passes.differences = (() => {
  const { h } = ec;
  const SIDES = ["ref", "target"];
  const [SHORT, MOST_LISTED] = [6, 200];

  // Other attributes alone are a difference only if attributes are compared.
  const counts = (difference, attributes) =>
    attributes || !difference.ref || !difference.target || Boolean(difference.inputs);

  function note({ ref, target, inputs }, runs) {
    if (!ref || !target) return `only in ${runs[ref ? "ref" : "target"]}`;
    return inputs && "takes other inputs";
  }

  // For `passes.drawing`: by id, what to say of each node in one part of one side's graph.
  function marks(all, side, part, runs, attributes) {
    const [own, other] = side === "ref" ? [0, 1] : [1, 0];
    const mark = (difference) => ({
      counts: counts(difference, attributes),
      note: note(difference, runs),
      inputs: difference.inputs?.[own].filter((node) => node.part === part).map((node) => node.id),
      other: runs[SIDES[other]],
      attributes: Object.fromEntries(
        Object.entries(difference.attributes).map(([name, values]) => [name, values[other]]),
      ),
    });
    const shown = all.filter((difference) => difference[side]?.part === part);
    return Object.fromEntries(shown.map((difference) => [difference[side].id, mark(difference)]));
  }

  // Sums up a long list: where the two differ in how many nodes of a type they touch.
  function totals(changes) {
    return ["eliminated", "created"].map((role) => {
      const [ref, target] = changes.map((change) => new Map(change[role]));
      const lines = [...new Set([...ref.keys(), ...target.keys()])]
        .map((type) => [type, ref.get(type) ?? 0, target.get(type) ?? 0])
        .filter(([, before, after]) => before !== after)
        .map(([type, before, after]) => `${type} ${before} → ${after}`);
      return (
        lines.length > 0 && h("div", h("span.muted", `${role}: `), h("span.mono", lines.join(", ")))
      );
    });
  }

  // A link for each difference, which selects its node in both graphs.
  function list(differences, changes, types, runs, state) {
    const nameOf = (node, at) => (node && types[at].names[node.part]?.[node.id]) ?? null;
    function row(difference) {
      const selection = Object.fromEntries(
        SIDES.flatMap((side, at) => [
          ...(difference[side] ? [[`${side}part`, difference[side].part]] : []),
          [`${side}node`, nameOf(difference[side], at)],
        ]),
      );
      const isOpen = Object.entries(selection).every(
        ([key, value]) => (state[key] ?? null) === value,
      );
      const { type, name } = difference.ref ?? difference.target;
      const values = Object.entries(difference.attributes).map(
        ([key, [before, after]]) => `${key} ${before ?? "(none)"} → ${after ?? "(none)"}`,
      );
      const text = [note(difference, runs), ...values].filter(Boolean).join("; ");
      return passes.link(
        selection,
        isOpen,
        h("span.mono", type),
        h("span.muted.clip", name),
        h("span.clip.grow", { title: text }, text),
      );
    }
    const rest = differences.length - MOST_LISTED;
    return h(
      "div.notice.bad.delta",
      { "aria-label": "Differences" },
      differences.length > SHORT && h("div.totals", totals(changes)),
      h(
        "div.scroll",
        { "data-about": `${state.pass} ${state.a} ${state.b} ${state.type}` },
        ec.keys.group(h("nav.list", differences.slice(0, MOST_LISTED).map(row))),
        rest > 0 && h("p.muted", `${ec.count(rest)} more are marked in the graphs.`),
        !differences.length && h("p.muted", "These two graphs agree. The tabs with ≠ do not."),
      ),
    );
  }

  return { counts, marks, list };
})();
