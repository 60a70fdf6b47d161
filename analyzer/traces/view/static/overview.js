// The Overview: a run's verdict, and its steps' phases, critical paths and collectives.
"use strict";

traces.overview = (() => {
  const { h } = ec;
  const { PHASES, tone, capital, legend, meter, pathParts, waitsMostIn, verdict } = traces.figures;
  const { microsecondColumn: time, nameColumn, sizeColumn } = traces.figures;

  const place = (view, mark = () => null) => [
    { title: "Worker", value: (row) => row.worker, cell: (row) => [row.worker, mark(row)] },
    {
      title: "Step",
      value: (row) => row.name,
      cell: ({ worker, name }) => ec.link({ view, worker, step: name }, `step ${name}`),
    },
  ];

  function phaseTable(steps, phases, longest, mark) {
    const inPhase = (step, phase) => step.phases_us[phase] ?? step.other_us;
    const parts = (step) => phases.map((phase) => [phase, tone(phase), inPhase(step, phase)]);
    const overlap = steps.some((step) => step.communication_us)
      ? ["communication", "hidden", "exposed"]
      : [];
    const columns = [
      ...place("runtime", mark),
      { title: "Phases", value: (row) => row.step_us, cell: (row) => meter(parts(row), longest) },
      time("Total", (row) => row.step_us),
      ...phases.map((phase) => time(capital(phase), (row) => inPhase(row, phase))),
      ...overlap.map((part) => time(capital(part), (row) => row[`${part}_us`])),
    ];
    return ec.table(columns, steps, { name: "steps", size: 100 });
  }

  function pathTable(steps, longest) {
    const columns = [
      ...place("dag"),
      {
        title: "Parts",
        value: (row) => row.step_us,
        cell: (row) => meter(pathParts(row.critical_path), longest),
      },
      ...pathParts({}).map(([part]) => time(capital(part), (r) => r.critical_path[`${part}_us`])),
      { title: "Waits most in", value: (row) => waitsMostIn(row.critical_path) },
    ];
    return ec.table(columns, steps, { name: "path", size: 100 });
  }

  function collectiveTable(steps) {
    const rows = steps.flatMap(({ worker, name, collectives, bare_kernels }) =>
      Object.entries({ ...collectives, ...bare_kernels }).map(([kind, each]) => ({
        ...{ worker, name, kind },
        ...each,
      })),
    );
    const columns = [
      ...place("runtime"),
      nameColumn("Collective", (row) => row.kind),
      { title: "Count", numeric: true, value: (row) => row.count },
      time("On the host", (row) => row.host_us),
      time("On the device", (row) => row.device_us),
      sizeColumn("Size", (row) => row.bytes),
    ];
    const table = ec.table(columns, rows, { name: "collectives", size: 100 });
    const note = "These times are sums, so collectives that overlap can add up to more than a step.";
    return rows.length > 0 && [h("h3", "Collectives"), h("p.muted", note), table];
  }

  function operatorTable([worker, { operators }]) {
    const columns = [
      nameColumn("Operator or kernel", (row) => row.name),
      { title: "Calls", numeric: true, value: (row) => row.calls },
      time("Own host time", (row) => row.self_us),
      time("On the device", (row) => row.device_us),
    ];
    return [
      h("h3", `Where the time goes in ${worker}`),
      ec.table(columns, operators, { name: "operators" }),
    ];
  }

  return (_, { summary, loading }) => {
    const workers = Object.entries(summary.workers);
    const steps = workers.flatMap(([worker, profile]) =>
      Object.entries(profile.steps).map(([name, step]) => ({ worker, name, ...step })),
    );
    const longest = steps.reduce((most, step) => Math.max(most, step.step_us), 0) || 1;
    const phases = [...PHASES.filter((each) => steps.some((s) => s.phases_us[each])), "other"];
    const mark = ({ worker, name, complete }) => [
      !loading &&
        summary.stragglers.some((each) => each.worker === worker && each.in_steps.includes(name)) &&
        h("span.chip.warn", "holds it up"),
      !complete && h("span.chip.bad", "cut short"),
    ];
    const heldUp = { view: "ranks", step: summary.straggler?.in_steps[0] };
    const pathKeys = pathParts({}).map(([part, tone]) => h("span.key", { class: tone }, part));
    return [
      h(
        "div.bar",
        legend(phases),
        h("span.muted.last", "Times in ms. Phases are as the host saw them"),
      ),
      h(
        "div.scroll.padded.report",
        { "data-about": "overview" },
        workers.length > 1 &&
          verdict(summary, loading, " ", ec.link(heldUp, "See who waits for whom.")),
        h("h3", "Steps"),
        workers.some(([, profile]) => !profile.steps_marked) &&
          h("p.muted", "With no step markers in the trace, each optimizer step ends a step."),
        phaseTable(steps, phases, longest, mark),
        h("h3", "Critical path"),
        h("p.keys", pathKeys),
        pathTable(steps, longest),
        collectiveTable(steps),
        operatorTable(workers[0]),
      ),
    ];
  };
})();
