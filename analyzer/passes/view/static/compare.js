// Two runs side by side: their passes, their pipelines, and any pair of sub-graphs.
"use strict";

passes.compare = (() => {
  const { h } = ec;
  const { ask, pick, plural, empty, link, select, checkbox, tally, list } = passes;
  const SIDES = ["ref", "target"];
  const SAME_GRAPHS = { refpart: null, refnode: null, targetpart: null, targetnode: null };
  const STATUS = {
    same: { sign: "=", tone: "", text: "same" },
    moved: { sign: "↕", tone: "violet", text: "same, at another place" },
    different: { sign: "≠", tone: "bad", text: "different" },
    missing: { sign: "◂", tone: "bad", text: "only in the reference" },
    new: { sign: "▸", tone: "bad", text: "only in the target" },
  };

  function statusOf(row) {
    if (row.matched) return row.side === "both" ? "same" : "moved";
    return row.target === null ? "missing" : row.ref === null ? "new" : "different";
  }
  const place = (row) => ({ pass: row.pass, a: row.ref, b: row.target, ...SAME_GRAPHS });
  const isAt = (row, state) =>
    row.pass === state.pass && row.ref === (state.a ?? null) && row.target === (state.b ?? null);

  function passTable(result, rows, open, runs) {
    const shown = Object.entries(result.passes).filter(
      ([, pass]) => pass.differing || pass.reordered,
    );
    const first = (name) => {
      const own = rows.filter((row) => row.pass === name);
      return own.find((row) => !row.matched) ?? own.find((row) => row.side !== "both") ?? own[0];
    };
    const count = (title, key) => ({ title, value: ([, pass]) => pass[key], numeric: true });
    const cell = ([name, pass]) => [
      link(place(first(name)), name === open?.pass, name),
      ["new", "missing"].includes(pass.status) && h("span.chip.bad", pass.status),
      pass.reordered && h("span.chip.violet", "reordered"),
    ];
    const columns = [
      { title: "Pass", value: ([name]) => name, cell },
      ...SIDES.map((side) => count(runs[side].name, side)),
      count("Differing", "differing"),
    ];
    return shown.length > 0 && ec.table(columns, shown);
  }

  function summary(result, runs) {
    if (result.status === "same") return h("div.notice.good", "No difference in this model.");
    if (result.status !== "different") {
      return h(
        "div.notice.bad",
        `Only ${runs[result.status === "new" ? "target" : "ref"].name} has this model.`,
      );
    }
    const parting = result.first_difference;
    const did = (side) => `${parting[side]?.pass ?? "the end"} in ${runs[side].name}`;
    const how = () =>
      parting.ref?.pass === parting.target?.pass
        ? `${parting.ref.pass} made different changes`
        : `${did("ref")}, ${did("target")}`;
    const times = Object.entries(result.times_run);
    return [
      parting &&
        h("div.notice.accent", `They first part at change ${parting.shared + 1}: ${how()}.`),
      times.length > 0 &&
        h(
          "details.notice",
          h("summary", `Passes that ran a different number of times: ${times.length}`),
          h(
            "dl.facts",
            times.map(([name, counts]) => [h("dt", name), h("dd", counts.join(" / "))]),
          ),
        ),
    ];
  }

  function pipelines(rows, open, changeOf) {
    const half = (row, side) => {
      const shown = row.side === "both" || row.side === side;
      return h(
        "span.half",
        shown && [h("span.clip.grow", { title: row.pass }, row.pass), tally(changeOf(row, side))],
      );
    };
    return list(rows, rows.indexOf(open), (row) => {
      const { sign, tone, text } = STATUS[statusOf(row)];
      const current = open && ["pass", ...SIDES].every((key) => row[key] === open[key]);
      const mark = h("span.chip", { class: tone, title: text, "aria-label": text }, sign);
      const element = link(place(row), current, half(row, "ref"), mark, half(row, "target"));
      element.classList.add("row", statusOf(row));
      return element;
    });
  }

  // Where two sub-graphs of one pass differ in how many nodes of a type they touch.
  function countChanges(changes) {
    const lines = ["eliminated", "created"].map((role) => {
      const [ref, target] = changes.map((change) => new Map(change[role]));
      const counts = [...new Set([...ref.keys(), ...target.keys()])]
        .map((type) => [type, ref.get(type) ?? 0, target.get(type) ?? 0])
        .filter(([, before, after]) => before !== after)
        .map(([type, before, after]) => `${type} ${before} → ${after}`);
      return (
        counts.length > 0 &&
        h("div", h("span.muted", `${role}: `), h("span.mono", counts.join(", ")))
      );
    });
    const same = "The same operators, with other edges or attributes.";
    return h("div.notice.bad.delta", lines.some(Boolean) ? lines : same);
  }

  async function graphs(open, changeOf, runs, model, state) {
    const types = SIDES.flatMap((side) => changeOf(open, side)?.types ?? []);
    const distinct = [...new Map(types.map((type) => [type.name, type])).values()];
    const chosen = distinct.find(({ name }) => name === state.type) ?? pick(distinct, "combined");
    const { tone, text } = STATUS[statusOf(open)];
    const halves = SIDES.map(async (side) => {
      const change = changeOf(open, side);
      const type = change?.types.find(({ name }) => name === chosen.name);
      const where = { run: runs[side].name, model };
      return h(
        "section.pane",
        { "aria-label": side, class: !change && "absent" },
        h("div.bar", h("strong", where.run), change && h("span.muted", `#${change.index}`)),
        type
          ? await passes.graphView(side, where, change, type, { ...state, q: "" })
          : empty(change ? `No ${chosen.name} graph.` : "Nothing matches in this run."),
      );
    });
    return h(
      "section.pane",
      h(
        "div.bar",
        h("h2.clip", open.pass),
        h("span.chip", { class: tone }, text),
        h("span.grow"),
        passes.typeTabs(distinct, chosen, SAME_GRAPHS),
      ),
      statusOf(open) === "different" && countChanges(SIDES.map((side) => changeOf(open, side))),
      h("div.pair", await Promise.all(halves)),
    );
  }

  // For each side, a model's changes by pass and index.
  async function changeFinder(runs, model) {
    const key = (pass, index) => JSON.stringify([pass, index]);
    const changes = {};
    for (const side of SIDES) {
      const has = runs[side].models.some(({ name }) => name === model);
      const answer = has && (await ask("model", { run: runs[side].name, model }));
      changes[side] = new Map(has ? answer.changes.map((c) => [key(c.pass, c.index), c]) : []);
    }
    return (row, side) => changes[side].get(key(row.pass, row[side]));
  }

  return async (index, state) => {
    const ref = pick(index.runs, state.run);
    const others = index.runs.filter((run) => run !== ref);
    if (!others.length) return { content: empty("Comparing needs two runs, and there is one.") };
    const runs = { ref, target: pick(others, state.target) };
    const attributes = state.attributes === "1" ? "1" : "0";
    const answer = await ask("compare", { ref: ref.name, target: runs.target.name, attributes });

    const models = answer.pipelines.map(({ model, rows }) => ({
      name: model,
      rows,
      ...answer.comparison.models[model],
    }));
    const different = models.filter((model) => model.status !== "same");
    const model = models.find(({ name }) => name === state.model) ?? different[0] ?? models[0];
    const rows = model.rows.filter((row) => state.only !== "1" || !row.matched);
    const open =
      model.rows.find((row) => isAt(row, state)) ?? rows.find((row) => !row.matched) ?? rows[0];
    const changeOf = await changeFinder(runs, model.name);

    const where = { run: ref.name, target: runs.target.name, model: model.name };
    const go = (changes) =>
      ec.state.set({ ...where, a: null, b: null, ...SAME_GRAPHS, ...changes });
    const swap = () => go({ run: where.target, target: where.run });
    return {
      where,
      controls: [
        select("Reference", index.runs, ref, (run) => go({ run })),
        h(
          "button.quiet",
          { onclick: swap, "aria-label": "Swap the runs", "data-focus": "swap" },
          "⇄",
        ),
        select("Target", others, runs.target, (target) => go({ target })),
        select(
          "Model",
          models,
          model,
          (name) => go({ model: name }),
          ({ name, status }) => `${name} (${status})`,
        ),
        checkbox("Compare attributes", "attributes", state),
      ],
      content: [
        h(
          "div.side.wide",
          h(
            "div.bar.muted",
            `Differences in ${different.length} of ${plural(models.length, "model")}`,
          ),
          h("div.findings", summary(model, runs), passTable(model, model.rows, open, runs)),
          h("div.bar", h("strong.grow", "Pipelines"), checkbox("Only unmatched", "only", state)),
          h(
            "div.columns.muted",
            SIDES.map((side) => h("span.half.clip", runs[side].name)),
          ),
          h("div.scroll", pipelines(rows, open, changeOf)),
        ),
        open
          ? await graphs(open, changeOf, runs, model.name, state)
          : empty("No sub-graphs to show."),
      ],
    };
  };
})();
