// The views that are tables: a run's overview, communication across runs, and the operator tree.
"use strict";

traces.overview = (run) => {
  const { h } = ec;
  const { PHASES, tone, ms, size, legend, timeColumn } = traces.figures;
  const steps = Object.entries(run.workers).flatMap(([worker, profile]) =>
    Object.entries(profile.steps).map(([name, step]) => ({ worker, name, ...step })),
  );
  const longest = steps.reduce((most, step) => Math.max(most, step.step_us), 0) || 1;
  const phases = PHASES.filter((phase) => steps.some((step) => step.phases_us[phase]));
  const time = (title, microseconds) => timeColumn(title, (row) => microseconds(row) / 1000);
  const capital = (word) => word[0].toUpperCase() + word.slice(1);

  function meter(step) {
    const part = (phase, us) =>
      us > 0 &&
      h("span", {
        class: tone(phase),
        title: `${phase}: ${ms(us / 1000)}`,
        style: { width: `${(100 * us) / longest}%` },
      });
    const rest = phases.reduce((left, phase) => left - step.phases_us[phase], step.step_us);
    return h(
      "div.meter",
      phases.map((phase) => part(phase, step.phases_us[phase])),
      part("other", rest),
    );
  }
  function slowest({ worker, name }) {
    const found = run.slowest[name];
    const title =
      found && `Not counting waits, ${ms(found.behind_fastest_us / 1000)} behind the fastest`;
    return found?.worker === worker && h("span.chip.warn", { title }, "slowest");
  }
  const link = ({ worker, name }) =>
    h("a", { href: ec.state.link({ view: "runtime", worker, step: name }) }, `step ${name}`);
  const place = [
    { title: "Worker", value: (row) => row.worker },
    { title: "Step", value: (row) => parseInt(row.name), cell: link },
  ];
  const overlap = steps.some((step) => step.communication_us)
    ? ["communication", "hidden", "exposed"]
    : [];
  const collectives = steps.flatMap(({ worker, name, ...step }) =>
    Object.entries({ ...step.collectives, ...step.bare_kernels }).map(([kind, each]) => ({
      worker,
      name,
      kind,
      ...each,
    })),
  );
  const operators = Object.entries(run.workers)[0];
  const guessed = Object.values(run.workers).some((profile) => !profile.steps_marked);
  return [
    h(
      "div.bar",
      legend([...phases, "other"]),
      h("span.muted.last", "Times in ms. Phases are as the host saw them"),
    ),
    h(
      "div.scroll.padded.report",
      h("h3", "Steps"),
      guessed &&
        h("p.muted", "With no step markers in the trace, each optimizer step ends a step."),
      ec.table(
        [
          { ...place[0], cell: (row) => [row.worker, slowest(row)] },
          place[1],
          { title: "Phases", value: (row) => row.step_us, cell: meter },
          time("Total", (row) => row.step_us),
          ...phases.map((phase) => time(capital(phase), (row) => row.phases_us[phase])),
          ...overlap.map((part) => time(capital(part), (row) => row[`${part}_us`])),
        ],
        steps,
      ),
      collectives.length > 0 && [
        h("h3", "Collectives"),
        ec.table(
          [
            ...place,
            {
              title: "Collective",
              value: (row) => row.kind,
              cell: (row) => h("span.clip.mono", row.kind),
            },
            { title: "Count", numeric: true, value: (row) => row.count },
            time("On the host", (row) => row.host_us),
            time("On the device", (row) => row.device_us),
            {
              title: "Size",
              numeric: true,
              value: (row) => row.bytes,
              cell: (row) => size(row.bytes),
            },
          ],
          collectives,
        ),
      ],
      h("h3", "Where the time goes"),
      ec.table(
        [
          {
            title: `Operator or kernel, in ${operators[0]}`,
            value: (row) => row.name,
            cell: (row) => h("span.clip.mono", row.name),
          },
          { title: "Calls", numeric: true, value: (row) => row.calls },
          time("Own host time", (row) => row.self_us),
          time("On the device", (row) => row.device_us),
        ],
        operators[1].operators,
      ),
    ),
  ];
};

traces.communication = (timing) => {
  const { h } = ec;
  const { number } = traces.figures;
  const runs = Object.keys(timing).filter((run) => Object.keys(timing[run]).length);
  if (!runs.length) return h("p.empty", "No run has a collective.");

  const keys = [...new Set(runs.flatMap((run) => Object.keys(timing[run])))];
  const byKind = Map.groupBy(keys, (key) => key.replace(/_\d+$/, ""));
  const row = (name, parts) => ({
    name,
    times: runs.map((run) => {
      const times = parts.map((key) => timing[run][key]).filter((time) => time !== undefined);
      return times.length ? times.reduce((sum, time) => sum + time) : null;
    }),
  });
  function cell({ times }, index) {
    if (times[index] === null) return h("span.muted", "–");
    const known = times.filter((time) => time !== null);
    const least = Math.min(...known);
    const ratio = times[index] / least;
    const verdict =
      times[index] === least
        ? h("span.chip.good", "fastest")
        : least > 0 && h("span.chip", `${ratio.toFixed(ratio < 10 ? 2 : 0)}×`);
    return [known.length > 1 && verdict, h("span.timing", number(times[index]))];
  }
  const table = (title, rows) =>
    ec.table(
      [
        { title, value: (each) => rows.indexOf(each), cell: (each) => h("span.mono", each.name) },
        ...runs.map((run, index) => ({
          title: run,
          numeric: true,
          value: (each) => each.times[index],
          cell: (each) => cell(each, index),
        })),
      ],
      rows,
    );
  return [
    h(
      "div.bar.muted",
      "Milliseconds, as the mean over workers and steps. Device time where there are kernels, else host time.",
    ),
    h(
      "div.scroll.padded.report.narrow",
      h("h3", "Per step"),
      table(
        "All of a kind",
        [...byKind].map(([kind, parts]) => row(kind, parts)),
      ),
      h("h3", "One by one"),
      table(
        "Nth in its step",
        [...byKind.values()].flat().map((key) => row(key, [key])),
      ),
    ),
  ];
};

traces.operators = (threads) => {
  const { h } = ec;
  const { number } = traces.figures;
  const MAX_ROWS = 2000;
  if (!threads.length) return h("p.empty", "Nothing ran in this step.");
  const weight = (call) => Math.max(call.host_us, call.device_us);
  const most = threads.reduce((largest, thread) => Math.max(largest, weight(thread)), 0) || 1;
  // The way to where most of the time goes starts out open.
  const open = new Set(threads);
  const heavier = (a, b) => (weight(b) > weight(a) ? b : a);
  for (let call = threads[0]; call.children.length; call = call.children.reduce(heavier)) {
    open.add(call);
  }
  const body = h("tbody");
  const search = h("input", {
    type: "search",
    placeholder: "Find an operator or kernel",
    "aria-label": "Find an operator or kernel",
    size: 32,
    oninput: () => show(),
  });
  const order = h(
    "select",
    { onchange: () => show() },
    h("option", { value: "time" }, "time"),
    h("option", { value: "first" }, "first call"),
  );

  // The calls to show, each with its depth. A search opens the way to each match.
  function visible(calls, depth, words) {
    const sorted =
      depth && order.value === "time" ? calls.toSorted((a, b) => weight(b) - weight(a)) : calls;
    return sorted.flatMap((call) => {
      const seeking = words && !call.name.toLowerCase().includes(words);
      const below =
        seeking || open.has(call) ? visible(call.children, depth + 1, seeking ? words : "") : [];
      return seeking && !below.length
        ? []
        : [{ call, depth, expanded: below.length > 0 }, ...below];
    });
  }

  function row({ call, depth, expanded }, index) {
    function toggle() {
      if (!open.delete(call)) open.add(call);
      show();
      body.children[index].querySelector("button").focus();
    }
    const time = (us) => h("td.number", us ? number(us / 1000) : h("span.muted", "–"));
    const button = h(
      "button.quiet",
      { onclick: toggle, "aria-expanded": String(expanded), "aria-label": call.name },
      expanded ? "▾" : "▸",
    );
    const indent = { paddingLeft: `${16 * depth + (call.children.length ? 0 : 20)}px` };
    return h(
      "tr",
      h(
        "td",
        h(
          "div",
          { style: indent },
          call.children.length > 0 && button,
          h(depth ? "span.clip.mono" : "strong.clip", { title: call.name }, call.name),
        ),
      ),
      h("td.number", depth > 0 && call.calls),
      time(call.host_us),
      time(call.self_us),
      time(call.device_us),
      h(
        "td",
        h(
          "div.meter",
          h("span", {
            class: call.device_us > call.host_us ? "teal" : "accent",
            style: { width: `${(100 * weight(call)) / most}%` },
          }),
        ),
      ),
    );
  }

  function show() {
    const rows = visible(threads, 0, search.value.trim().toLowerCase());
    const note =
      rows.length > MAX_ROWS
        ? `${rows.length - MAX_ROWS} more: search to find them.`
        : !rows.length && "Nothing matches.";
    ec.fill(
      body,
      rows.slice(0, MAX_ROWS).map(row),
      note && h("tr", h("td.muted", { colspan: 6 }, note)),
    );
  }
  show();
  const headings = ["Calls", "Host, ms", "Own", "Device"].map((title) => h("th.number", title));
  return [
    h(
      "div.bar",
      search,
      h("label", "Order by", order),
      h("span.muted.last", "Calls of one name from one parent are one row"),
    ),
    h(
      "div.scroll.report.tree",
      h("table", h("thead", h("tr", h("th", "Operator"), headings, h("th", "Share"))), body),
    ),
  ];
};
