// Two runs side by side: their passes, their pipelines, and any pair of sub-graphs.
"use strict";

passes.compare = (() => {
  const { h, plural } = ec;
  const { ask, empty, link, linkName, tally, search, differences } = passes;
  const SIDES = ["ref", "target"];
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
  const place = ({ pass, ref, target }) => ({ pass, a: linkName(ref), b: linkName(target) });
  const isOnSide = (row, side) => row.side === "both" || row.side === side;
  const likeliest = (rows) =>
    rows.find((row) => !row.matched && !row.isWhole) ??
    rows.find((row) => !row.matched || row.side !== "both") ??
    rows.find((row) => !row.isWhole) ??
    rows[0];

  function passTable(result, rows, open, runs) {
    const shown = Object.entries(result.passes).filter(
      ([, pass]) => pass.differing || pass.reordered,
    );
    const first = (name) => likeliest(rows.filter((row) => row.pass === name));
    const count = (title, key) => ({ title, value: ([, pass]) => pass[key], numeric: true });
    const cell = ([name, pass]) => [
      link(place(first(name)), name === open?.pass, name),
      ["new", "missing"].includes(pass.status) && h("span.chip.bad", pass.status),
      pass.reordered && h("span.chip.violet", "reordered"),
    ];
    const columns = [
      { title: "Pass", value: ([name]) => name, cell },
      ...SIDES.map((side) => count(runs[side], side)),
      count("Differing", "differing"),
    ];
    return shown.length > 0 && ec.table(columns, shown, { name: "passes" });
  }

  function agreement({ whole_differs }, attributes) {
    const rest = !attributes && " Attributes and shapes are not compared.";
    if (whole_differs) return h("div.notice.good", "No difference in this model.", rest);
    const unseen = " Dumps without whole graphs do not show what no pass changed.";
    return h("div.notice", "The passes make the same changes.", unseen, rest);
  }

  function summary(result, runs, attributes) {
    if (result.status === "same") return agreement(result, attributes);
    if (result.status !== "different") {
      return h(
        "div.notice.bad",
        `Only ${runs[result.status === "new" ? "target" : "ref"]} has this model.`,
      );
    }
    const parting = result.first_difference;
    const did = (side) => `${parting[side]?.pass ?? "the end"} in ${runs[side]}`;
    const how = () =>
      parting.ref?.pass === parting.target?.pass
        ? `${parting.ref.pass} made different changes`
        : `${did("ref")}, ${did("target")}`;
    const times = Object.entries(result.times_run);
    return [
      parting &&
        h("div.notice.accent", `They first part at change ${parting.shared + 1}: ${how()}.`),
      result.whole_differs?.length > 0 &&
        h(
          "div.notice.accent",
          link(place(result.rows[0]), false, "The whole graphs differ"),
          `: ${result.whole_differs.join(" and ")}.`,
        ),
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

  function pipelines(rows, open, name) {
    function half(row, side) {
      const title = h("span.clip.grow", { title: row.pass }, row.pass);
      return h("span.half", isOnSide(row, side) && [title, search.chip(row.found[side]), tally(row[side])]);
    }
    function draw(row) {
      const { sign, tone, text } = STATUS[statusOf(row)];
      const current = open && SIDES.every((key) => row[key] === open[key]);
      const mark = h("span.chip", { class: tone, title: text, "aria-label": text }, sign);
      const element = link(place(row), current, half(row, "ref"), mark, half(row, "target"));
      element.classList.add("row", statusOf(row));
      return element;
    }
    return ec.list(rows, draw, { open: rows.indexOf(open), name });
  }

  // The whole graphs, and then both pipelines. A row has each side's change and the matches in it.
  async function readRows(now, chosen, { name: model, rows, whole_differs }) {
    const read = (run) =>
      run.models.some(({ name }) => name === model)
        ? passes.model({ run: run.name, model })
        : { changes: [] };
    const models = await Promise.all(SIDES.map((side) => read(chosen[side])));
    const [refs, targets] = models.map(
      ({ changes }) => new Map(changes.map((change) => [`${change.index} ${change.pass}`, change])),
    );
    const all = rows.map((row) => ({
      ...row,
      ref: refs.get(`${row.ref} ${row.pass}`) ?? null,
      target: targets.get(`${row.target} ${row.pass}`) ?? null,
    }));
    if (whole_differs) {
      const [ref, target] = models.map(({ whole }) => whole);
      const matched = !whole_differs.length;
      all.unshift({ pass: ref.pass, ref, target, matched, side: "both", isWhole: true });
    }
    // A pair that is out of step has two rows, and one list of matches.
    const found = new Map([[null, []]]);
    for (const row of all) {
      for (const side of SIDES.filter((each) => !found.has(row[each])))
        found.set(row[side], search.find(row[side], place(row), now.state.q, side));
      row.found = { ref: found.get(row.ref), target: found.get(row.target) };
    }
    return all;
  }

  // The URL's pair. Sub-graphs can be paired anew, and then one side's name decides. A search that
  // is being typed stays with the last pair while that has a match.
  let last = {};
  function pickRow(now, model, listed) {
    const isLast = (row) => SIDES.every((side) => row[side] === last[side]);
    const likely = (rows) => rows.find(isLast) ?? likeliest(rows);
    const names = [...new Set(model.rows.map((row) => row.pass))];
    const where = `The model ${model.name}`;
    const pass = now.pick("pass", names, { fallback: likely(listed)?.pass ?? null, where });
    const ofPass = (rows) => rows.filter((row) => row.pass === pass);
    const [withA, withB] = Object.entries({ a: "ref", b: "target" }).map(([key, side]) => {
      const wording = { noun: "sub-graph", where: `The pass ${pass} of ${model.runs[side]}` };
      const changes = ofPass(model.rows).flatMap((row) => row[side] ?? []);
      const change = now.pick(key, [...new Set(changes)], { fallback: null, ...wording });
      return change && model.rows.find((row) => row[side] === change);
    });
    const row = withA ?? withB ?? likely(ofPass(listed)) ?? ofPass(model.rows)[0];
    if (row) now.pin(place(row));
    now.after(() => (last = row ?? {}));
    return row;
  }

  async function graphs(now, open, runs, followSearch) {
    const { model } = now.state;
    const attributes = now.state.attributes === "1";
    const changes = SIDES.map((side) => open[side]);
    const isPair = statusOf(open) === "different";
    const pair = { pass: open.pass, a: open.ref?.index, b: open.target?.index };
    const byType = isPair ? await ask("differences", { ...runs, model, ...pair }) : {};
    const allIn = (type) => (Object.hasOwn(byType, type) ? byType[type] : []);
    const countedIn = (type) => allIn(type).filter((each) => differences.counts(each, attributes));
    const foundIn = (type, some = SIDES) =>
      some.flatMap((side) => open.found[side]).filter((each) => each.type === type);

    const types = [...new Set(changes.flatMap((change) => change?.types.map(ec.nameOf) ?? []))];
    const isFound = types.some((type) => foundIn(type).length);
    const chosen = passes.pickType(
      now,
      types,
      (type) => (isFound ? foundIn : countedIn)(type).length,
    );
    const own = changes.map((change) => change?.types.find(({ name }) => name === chosen));
    SIDES.forEach((side, at) => {
      const nodes = [
        ...foundIn(chosen, [side]),
        ...countedIn(chosen).flatMap((each) => each[side] ?? []),
      ];
      if (own[at]) passes.drawing.pickPart(now, side, own[at], nodes);
    });
    const current = followSearch();

    async function half(side, at) {
      const [change, type, part] = [changes[at], own[at], now.state[`${side}part`]];
      const marks = differences.marks(allIn(chosen), side, part, runs, attributes);
      const [where, found] = [{ run: runs[side], model }, foundIn(chosen, [side])];
      return h(
        "section.pane",
        { "aria-label": side, class: !change && "absent" },
        h("div.bar", h("strong", runs[side]), change && h("span.muted", `#${change.index}`)),
        type
          ? await passes.drawing.show(now, {
              slot: side,
              where,
              change,
              type,
              found,
              current,
              marks,
            })
          : empty(change ? `No ${chosen} graph.` : "Nothing matches in this run."),
      );
    }
    const chips = (type) => [
      countedIn(type).length > 0 &&
        h("span.chip.bad", { title: "Differences" }, `≠ ${countedIn(type).length}`),
      search.chip(foundIn(type)),
    ];
    const { tone, text } = STATUS[statusOf(open)];
    return h(
      "section.pane",
      h(
        "div.bar",
        h("h2.clip", open.pass),
        h("span.chip", { class: tone }, text),
        h("span.grow"),
        passes.typeTabs(types, chosen, chips),
      ),
      isPair && differences.list(countedIn(chosen), changes, own, runs, now.state),
      h("div.pair", await Promise.all(SIDES.map(half))),
    );
  }

  function pickRuns(now, all, menus) {
    menus.push(ec.select("Reference", "run", all));
    const ref = now.pick("run", all);
    const others = all.filter((run) => run !== ref);
    function onclick() {
      const { run, target, model, pass, a, b } = ec.state.get();
      ec.state.set({ run: target, target: run, model, pass, a: b, b: a });
    }
    const swap = h("button.quiet", { onclick, "aria-label": "Swap the runs" }, "⇄");
    menus.push(swap, ec.select("Target", "target", others));
    return { ref, target: now.pick("target", others, { sticky: true, noun: "other run" }) };
  }

  return async (now, allRuns, { menus, matches }) => {
    if (allRuns.length < 2) return empty("Comparing needs two runs, and there is one.");
    const chosen = pickRuns(now, allRuns, menus);
    const runs = { ref: chosen.ref.name, target: chosen.target.name };
    const attributes = passes.isOn(now, "attributes") ? "1" : "0";
    const { pipelines: aligned, comparison } = await ask("compare", { ...runs, attributes });
    const models = aligned.map(({ model, rows }) => ({
      name: model,
      rows,
      ...comparison.models[model],
    }));
    const different = models.filter((model) => model.status !== "same");
    menus.push(ec.select("Model", "model", models, ({ name, status }) => `${name} (${status})`));
    const picked = now.pick("model", models, { fallback: different[0], sticky: true });
    const model = { ...picked, runs, rows: await readRows(now, chosen, picked) };

    const foundAt = (row) => SIDES.flatMap((side) => (isOnSide(row, side) ? row.found[side] : []));
    const wanted = passes.isOn(now, "only") ? model.rows.filter((row) => !row.matched) : model.rows;
    const rows = now.state.q?.trim() ? wanted.filter((row) => foundAt(row).length) : wanted;
    const open = pickRow(now, model, rows.length ? rows : wanted);
    function followSearch() {
      const { current, controls } = search.follow(now, rows.flatMap(foundAt));
      matches.push(controls);
      return current;
    }

    const about = JSON.stringify([runs, model.name, now.state.only, now.state.q]);
    return [
      h(
        "div.side.wide",
        h(
          "div.bar",
          h(
            "span.muted.grow",
            `Differences in ${different.length} of ${plural(models.length, "model")}`,
          ),
          ec.checkbox("Compare attributes", "attributes"),
        ),
        h(
          "div.scroll.findings",
          summary(model, runs, attributes === "1"),
          passTable(model, model.rows, open, runs),
        ),
        h("div.bar", h("strong.grow", "Pipelines"), ec.checkbox("Only unmatched", "only")),
        h(
          "div.columns.muted",
          SIDES.map((side) => h("span.half.clip", runs[side])),
        ),
        h("div.scroll", { "data-about": about }, pipelines(rows, open, about)),
      ),
      open ? await graphs(now, open, runs, followSearch) : empty("No sub-graphs to show."),
    ];
  };
})();
