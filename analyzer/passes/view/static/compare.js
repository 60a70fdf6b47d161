// Two runs side by side: their passes, their pipelines, and any pair of sub-graphs.
"use strict";

passes.compare = (() => {
  const { h, plural } = ec;
  const { ask, empty, link, tally, search, differences } = passes;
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
  const place = (row) => ({ pass: row.pass, a: row.ref, b: row.target });
  const isOnSide = (row, side) => row.side === "both" || row.side === side;
  const likeliest = (rows) =>
    rows.find((row) => !row.matched) ?? rows.find((row) => row.side !== "both") ?? rows[0];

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

  function summary(result, runs) {
    if (result.status === "same") return h("div.notice.good", "No difference in this model.");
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

  function pipelines(rows, open, sides, name) {
    function half(row, side) {
      const { change, found } = sides[side].get(row) ?? {};
      const title = h("span.clip.grow", { title: row.pass }, row.pass);
      return h("span.half", isOnSide(row, side) && [title, search.chip(found), tally(change)]);
    }
    function draw(row) {
      const { sign, tone, text } = STATUS[statusOf(row)];
      const current = open && ["pass", ...SIDES].every((key) => row[key] === open[key]);
      const mark = h("span.chip", { class: tone, title: text, "aria-label": text }, sign);
      const element = link(place(row), current, half(row, "ref"), mark, half(row, "target"));
      element.classList.add("row", statusOf(row));
      return element;
    }
    return ec.list(rows, draw, { open: rows.indexOf(open), name });
  }

  // For each row that has something of this side: the change, and the search's matches in it.
  async function readSide(now, side, run, { name: model, rows }) {
    if (!run.models.some(({ name }) => name === model)) return new Map();
    const where = { run: run.name, model };
    const find = await search.finder(where, now.state.q, side);
    const { changes } = await ask("model", where);
    const byPlace = new Map(changes.map((change) => [`${change.index} ${change.pass}`, change]));
    // A pair that is out of step has two rows, and one list of matches.
    const read = new Map();
    return new Map(
      rows
        .filter((row) => row[side] !== null)
        .map((row) => {
          const change = byPlace.get(`${row[side]} ${row.pass}`);
          if (!read.has(change)) read.set(change, { change, found: find(change, place(row)) });
          return [row, read.get(change)];
        }),
    );
  }

  // Comparing attributes or not pairs sub-graphs anew, so the last row is known by either side.
  let last = {};
  function pickRow(now, model, listed) {
    const { a, b } = now.state;
    const names = [...new Set(model.rows.map((row) => row.pass))];
    const where = `The model ${model.name}`;
    const pass = now.pick("pass", names, { fallback: likeliest(listed)?.pass ?? null, where });
    const ofPass = (rows) => rows.filter((row) => row.pass === pass);
    const isAt = (row, ref, target) =>
      (ref ?? row.ref) === row.ref && (target ?? row.target) === row.target;
    const wasOpen = (row) =>
      last.model === model.name &&
      SIDES.some((side) => row[side] !== null && row[side] === last[side]);
    const row =
      a || b
        ? ofPass(model.rows).find((each) => isAt(each, a, b))
        : (ofPass(listed).find(wasOpen) ?? likeliest(ofPass(listed)) ?? ofPass(model.rows)[0]);
    if (!row && (a || b)) {
      const wording = { noun: "pair of sub-graphs", where: `The pass ${pass}` };
      throw new ec.Unknown("pass", `${a ?? "–"} and ${b ?? "–"}`, wording);
    }
    if (row) now.pin(place(row));
    now.after(() => (last = { model: model.name, ...row }));
    return row;
  }

  async function graphs(now, open, sides, runs, followSearch) {
    const { model } = now.state;
    const attributes = now.state.attributes === "1";
    const changes = SIDES.map((side) => sides[side].get(open)?.change);
    const isPair = statusOf(open) === "different";
    const byType = isPair ? await ask("differences", { ...runs, model, ...place(open) }) : {};
    const allIn = (type) => (Object.hasOwn(byType, type) ? byType[type] : []);
    const countedIn = (type) => allIn(type).filter((each) => differences.counts(each, attributes));
    const foundIn = (type, some = SIDES) =>
      some
        .flatMap((side) => sides[side].get(open)?.found ?? [])
        .filter((each) => each.type === type);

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
      isPair && differences.list(countedIn(chosen), changes, runs, now.state),
      h("div.pair", await Promise.all(SIDES.map(half))),
    );
  }

  function pickRuns(now, all, menus) {
    menus.push(ec.select("Reference", "run", all));
    const ref = now.pick("run", all);
    const others = all.filter((run) => run !== ref);
    const onclick = () => ec.state.set({ run: ec.state.get().target, target: ec.state.get().run });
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
    const model = now.pick("model", models, { fallback: different[0], sticky: true });

    const sides = {};
    for (const side of SIDES) sides[side] = await readSide(now, side, chosen[side], model);
    const foundAt = (row) =>
      SIDES.flatMap((side) => (isOnSide(row, side) ? sides[side].get(row).found : []));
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
        h("div.scroll.findings", summary(model, runs), passTable(model, model.rows, open, runs)),
        h("div.bar", h("strong.grow", "Pipelines"), ec.checkbox("Only unmatched", "only")),
        h(
          "div.columns.muted",
          SIDES.map((side) => h("span.half.clip", runs[side])),
        ),
        h("div.scroll", { "data-about": about }, pipelines(rows, open, sides, about)),
      ),
      open ? await graphs(now, open, sides, runs, followSearch) : empty("No sub-graphs to show."),
    ];
  };
})();
