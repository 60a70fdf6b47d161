// Run, model, pass, sub-graph and graph type.
"use strict";

passes.browse = (() => {
  const { h, plural } = ec;
  const { empty, link, tally, search } = passes;
  const place = (change) => ({ pass: change.pass, subgraph: passes.linkName(change) });
  const name = (text) => h("span.clip.grow", { title: text }, text);
  const position = (step) => h("span.position", step.index);

  // Changes, among the passes that ran to no effect.
  function withIdle(model) {
    const changes = new Map(model.changes.map((change) => [change.index, change]));
    return model.pipeline.map(
      (pass, at) => changes.get(`${at + 1}`) ?? { pass, index: `${at + 1}` },
    );
  }

  function inOrder(steps, open, found, options) {
    const row = (step) =>
      step.types
        ? link(
            place(step),
            step === open,
            position(step),
            name(step.pass),
            search.chip(found.get(step)),
            tally(step),
          )
        : h("div.idle", position(step), name(step.pass), "no change");
    return ec.list(steps, row, { ...options, open: steps.indexOf(open) });
  }

  function byPass(steps, open, found, options) {
    const groups = [...Map.groupBy(steps, (step) => step.pass)];
    function row([pass, all]) {
      const changes = all.filter((step) => step.types);
      if (!changes.length) return h("div.idle", name(pass), `no change ×${all.length}`);
      const matches = search.chip(changes.flatMap((change) => found.get(change)));
      const count = h("span.chip", { title: "Sub-graphs" }, changes.length);
      return link(place(changes[0]), pass === open?.pass, name(pass), matches, count);
    }
    return ec.list(groups, row, {
      ...options,
      open: groups.findIndex(([pass]) => pass === open?.pass),
    });
  }

  function sidebar(now, model, open, found) {
    const lists = { pipeline: "Pipeline", passes: "By pass" };
    const draw = now.pick("list", Object.keys(lists)) === "passes" ? byPass : inOrder;
    const query = now.state.q?.trim().toLowerCase();
    const matches = (step) =>
      step.types ? found.get(step).length : step.pass.toLowerCase().includes(query);
    const all = passes.isOn(now, "idle") && model.pipeline ? withIdle(model) : model.changes;
    const steps = query ? all.filter(matches) : all;

    const { whole, pipeline, changes, note } = model;
    const about = JSON.stringify(
      ["run", "model", "list", "idle", "q"].map((key) => now.state[key]),
    );
    const passCount = new Set(changes.map((change) => change.pass)).size;
    const ran = pipeline ? ` in ${plural(pipeline.length, "step")}` : "";
    return h(
      "div.side",
      h(
        "div.bar",
        ec.tabs("list", lists, "List"),
        h("span.grow"),
        pipeline && ec.checkbox("Idle passes", "idle"),
      ),
      h(
        "div.scroll",
        { "data-about": about },
        whole &&
          h(
            "nav.list.whole",
            link(place(whole), open === whole, name(whole.pass), search.chip(found.get(whole))),
          ),
        draw(steps, open, found, { name: about }),
        !steps.length &&
          empty(query ? "No pass or changed node matches." : "No pass changed the graph."),
      ),
      h(
        "footer.muted",
        h("div", `${plural(changes.length, "sub-graph")}${ran}; passes with effect: ${passCount}`),
        h("div", note),
      ),
    );
  }

  function pickChange(now, all, listed) {
    const names = (changes) => [...new Set(changes.map((change) => change.pass))];
    const where = `In this run, the model ${now.state.model}`;
    const pass = now.pick("pass", names(all), { among: names(listed), sticky: true, where });
    const ofPass = (changes) => changes.filter((change) => change.pass === pass);
    const siblings = ofPass(listed).length ? ofPass(listed) : ofPass(all);
    const wording = { noun: "sub-graph", where: `The pass ${pass}` };
    const open = now.pick("subgraph", ofPass(all), { among: siblings, sticky: true, ...wording });
    now.pin(place(open));
    return { open, siblings: siblings.includes(open) ? siblings : ofPass(all) };
  }

  function stepper(siblings, open) {
    const at = siblings.indexOf(open);
    const [previous, next] = [siblings[at - 1], siblings[at + 1]].map(
      (each) => each && (() => ec.state.set(place(each))),
    );
    return passes.stepper("sub-graph", `${at + 1} of ${siblings.length}`, previous, next);
  }

  return async (now, runs, { menus, matches }) => {
    menus.push(ec.select("Run", "run", runs));
    const run = now.pick("run", runs);
    menus.push(ec.select("Model", "model", run.models, (each) => `${each.name} (${each.changes})`));
    const entry = now.pick("model", run.models, { sticky: true, where: `The run ${run.name}` });

    const where = { run: run.name, model: entry.name };
    const model = await passes.model(where);
    const all = model.whole ? [...model.changes, model.whole] : model.changes;
    const found = new Map(all.map((each) => [each, search.find(each, place(each), now.state.q)]));
    const matching = all.filter((change) => found.get(change).length);
    const { open, siblings } = pickChange(now, all, matching.length ? matching : all);

    const types = open.types.map(ec.nameOf);
    const foundIn = (type) => found.get(open).filter((match) => match.type === type);
    const chosen = passes.pickType(now, types, (each) => foundIn(each).length);
    const type = open.types[types.indexOf(chosen)];
    passes.drawing.pickPart(now, "", type, foundIn(chosen));
    const { current, controls } = search.follow(now, [...found.values()].flat());
    matches.push(controls);
    return [
      sidebar(now, model, open, found),
      h(
        "section.pane",
        h(
          "div.bar",
          h("h2.clip", open.pass),
          siblings.length > 1 && stepper(siblings, open),
          h("span.grow"),
          passes.typeTabs(types, chosen, (each) => search.chip(foundIn(each))),
        ),
        await passes.drawing.show(now, {
          where,
          change: open,
          type,
          found: foundIn(chosen),
          current,
        }),
      ),
    ];
  };
})();
