// Run, model, pass, sub-graph and graph type.
"use strict";

passes.browse = (() => {
  const { h } = ec;
  const { ask, pick, plural, empty, link, select, checkbox, tally, list, holds } = passes;
  const SAME_GRAPH = { part: null, node: null };
  const place = (change) => ({ pass: change.pass, index: change.index, ...SAME_GRAPH });

  const hasNode = (type, query) => type.parts.some((words) => holds(words, query));
  const matches = (change, query) =>
    !query || holds(change.pass, query) || change.types?.some((type) => hasNode(type, query));

  // Changes, among the passes that ran to no effect if those are wanted.
  function steps(model, state) {
    if (state.idle !== "1" || !model.pipeline) return model.changes;
    const changes = new Map(model.changes.map((change) => [change.index, change]));
    return model.pipeline.map(
      (pass, at) => changes.get(`${at + 1}`) ?? { pass, index: `${at + 1}` },
    );
  }

  const name = (text) => h("span.clip.grow", { title: text }, text);
  const position = (step) => h("span.position", step.index);

  function inOrder(shown, open) {
    return list(shown, shown.indexOf(open), (step) =>
      step.types
        ? link(place(step), step === open, position(step), name(step.pass), tally(step))
        : h("div.idle", position(step), name(step.pass), "no change"),
    );
  }

  function byPass(shown, open) {
    const groups = [...Map.groupBy(shown, (step) => step.pass)];
    const current = groups.findIndex(([pass]) => pass === open?.pass);
    return list(groups, current, ([pass, all]) => {
      const changes = all.filter((step) => step.types);
      if (!changes.length) return h("div.idle", name(pass), `no change ×${all.length}`);
      const count = h("span.chip", { title: "Sub-graphs" }, changes.length);
      return link(place(changes[0]), pass === open?.pass, name(pass), count);
    });
  }

  function sidebar(model, shown, open, state) {
    const grouped = state.list === "passes";
    const passCount = new Set(model.changes.map((change) => change.pass)).size;
    const ran = model.pipeline ? ` in ${plural(model.pipeline.length, "step")}` : "";
    return h(
      "div.side",
      h(
        "div.bar",
        h(
          "nav.tabs.grow",
          link({ list: null }, !grouped, "Pipeline"),
          link({ list: "passes" }, grouped, "By pass"),
        ),
        model.pipeline && checkbox("Idle passes", "idle", state),
      ),
      h(
        "div.scroll",
        model.whole &&
          h("nav.list", link(place(model.whole), open === model.whole, name(model.whole.pass))),
        (grouped ? byPass : inOrder)(shown, open),
        !shown.length && empty(state.q ? "No pass or node matches." : "No pass changed the graph."),
      ),
      h(
        "footer.muted",
        h(
          "div",
          `${plural(model.changes.length, "sub-graph")}${ran}; passes with effect: ${passCount}`,
        ),
        h("div", model.note),
      ),
    );
  }

  function stepper(siblings, open) {
    const at = siblings.indexOf(open);
    const step = (change, text, label) => {
      const onclick = () => ec.state.set(place(change));
      return h(
        "button",
        { onclick, disabled: !change, "aria-label": label, "data-focus": label },
        text,
      );
    };
    return h(
      "span.stepper",
      step(siblings[at - 1], "‹", "Previous sub-graph"),
      h("span.muted", `${at + 1} of ${siblings.length}`),
      step(siblings[at + 1], "›", "Next sub-graph"),
    );
  }

  async function pane(where, changes, open, state) {
    const found = open.types.filter((type) => hasNode(type, state.q));
    const type =
      open.types.find(({ name }) => name === state.type) ??
      pick(found.length ? found : open.types, "combined");
    const siblings = changes.filter((change) => change.pass === open.pass);
    return h(
      "section.pane",
      h(
        "div.bar",
        h("h2.clip", open.pass),
        siblings.length > 1 && stepper(siblings, open),
        h("span.grow"),
        passes.typeTabs(open.types, type, SAME_GRAPH),
      ),
      await passes.graphView("", where, open, type, state),
    );
  }

  return async ({ runs }, state) => {
    const run = pick(runs, state.run);
    const entry = pick(run.models, state.model);
    const where = { run: run.name, model: entry.name };
    const model = await ask("model", where);

    const shown = steps(model, state).filter((step) => matches(step, state.q));
    const changes = shown.filter((step) => step.types);
    const openable = model.whole ? [...changes, model.whole] : changes;
    const ofPass = openable.filter((change) => change.pass === state.pass);
    const open = ofPass.find((change) => change.index === state.index) ?? ofPass[0] ?? openable[0];

    const go = (changes) => ec.state.set({ ...where, index: null, ...SAME_GRAPH, ...changes });
    return {
      where,
      controls: [
        select("Run", runs, run, (name) => go({ run: name })),
        select(
          "Model",
          run.models,
          entry,
          (name) => go({ model: name }),
          (item) => `${item.name} (${item.changes})`,
        ),
      ],
      content: [
        sidebar(model, shown, open, state),
        open ? await pane(where, changes, open, state) : empty("Nothing to draw."),
      ],
    };
  };
})();
