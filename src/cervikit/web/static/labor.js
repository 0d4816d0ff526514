// One labor's exams, typed or loaded, beside its chart. They live in this page alone.
import { api, fill, fixed, h, labelled, select, svgSource } from "./dom.js";

const TYPED = [["time", "Time", "0"], ["dilation", "Dilation", "4-5"], ["effacement", "Effacement", "80%"], ["station", "Station", "-1"], ["contractions", "Contractions", "count"]];
const STATES = [["epidural", "Epidural"], ["induced", "Induced"], ["ruptured", "Ruptured"], ["oxytocin", "Oxytocin"], ["adequate", "Adequate"]];
const RULES_ONLY = "rules";
// `edited` holds the labors that were typed in or changed here, of which no file has a copy.
const state = { model: "", births: [], labor: { birth: "This labor", parity: null, exams: [{}] }, edited: new Set(), station: "fifths", date_order: "", timezone: "", notes: [] };

const isEmpty = (exam) => Object.values(exam).every((value) => value === "");
const nameOf = (labor) => (state.edited.has(labor) ? `${labor.birth} (typed here)` : labor.birth);
const hasExams = (labor) => !labor.exams.every(isEmpty);

export async function laborView() {
  const models = await api("labor/models");
  const [grid, births, answer] = [h("tbody"), h("span"), h("div.answer")];
  let asked = 0;

  async function update() {
    const turn = ++asked;
    const exams = state.labor.exams.filter((exam) => !isEmpty(exam));
    if (!state.model) return fill(answer, h("p.note", {}, "Choose a model first. There is no default: a model holds only for births like its own cohort."));
    if (!exams.length) return fill(answer, h("p.soft", {}, "Type the first exam. Time is in hours, or a date and time."));
    const json = { ...state.labor, exams, model: state.model === RULES_ONLY ? null : state.model, station: state.station, date_order: state.date_order || null };
    // A chart that no longer fits the table must not stay up beside it.
    const found = await api("labor/follow", { json }).catch((error) => ({ error }));
    if (turn !== asked) return;
    if (found.error) return fill(answer, h("p.note.alert", {}, found.error.message));
    const headings = ["Time", "Dilation", "Expected (90%)", "Percentile", "Population percentile", "Expected station", "WHO", "ACOG"];
    const expected = (row, name) => (row[`${name}_mean`] == null ? "–" : `${fixed(row[`${name}_mean`])} (${row[`${name}_low`]}\u00a0to\u00a0${row[`${name}_high`]})`);
    const cells = (row) => [row.time, row.dilation ?? "–", expected(row, "dilation"), fixed(row.dilation_percentile, 0), `${fixed(row.dilation_population_percentile, 0)}${row.slow_progress ? `; slow (${fixed(row.stall_percentile)} since the last progress)` : ""}`, expected(row, "station"), ...[row.who, row.acog].map((verdict) => verdict.replace("not applicable", "–"))];
    const outside = new Set(found.rows.map((row) => row.outside_cohort).filter(Boolean));
    fill(
      answer,
      [...found.notes, ...state.notes, ...[...outside].map((text) => `Outside the model's cohort: ${text}`)].map((note) => h("p.note", {}, note)),
      h("div.pair", {}, h("img.chart", { src: svgSource(found.chart), alt: "Labor chart" }),
        h("table.lined", { id: "verdicts" }, h("tr", {}, headings.map((text) => h("th", {}, text))), found.rows.map((row) => h(`tr.${row.slow_progress ? "alert" : ""}`, {}, cells(row).map((cell) => h("td", {}, cell)))))),
    );
  }

  function examRow(exam) {
    const set = (name) => ({ target }) => {
      exam[name] = target.value.trim();
      state.edited.add(state.labor);
      if (!isEmpty(state.labor.exams.at(-1))) grid.append(examRow(state.labor.exams[state.labor.exams.push({}) - 1]));
      update();
    };
    const remove = () => {
      state.labor.exams = state.labor.exams.filter((other) => other !== exam);
      state.edited.add(state.labor);
      show();
    };
    const controls = [
      ...TYPED.map(([name, label, placeholder]) => h("input", { name, value: exam[name], placeholder: state.labor.exams.length === 1 && placeholder, "aria-label": label, onchange: set(name) })),
      ...STATES.map(([name, label]) => select([["", "–"], ["1", "yes"], ["0", "no"]], { name, "aria-label": label, onchange: set(name) }, String(exam[name] ?? ""))),
      h("button", { title: "Remove this exam", onclick: remove, tabindex: -1 }, "×"),
    ];
    return h("tr", {}, controls.map((control) => h("td", {}, control)));
  }

  function setParity({ target }) {
    state.labor.parity = target.value === "" ? null : Number(target.value);
    state.edited.add(state.labor);
    update();
  }

  const parity = h("input", { type: "number", min: 0, max: 25, onchange: setParity });

  function show() {
    const { exams } = state.labor;
    if (!exams.length || !isEmpty(exams.at(-1))) exams.push({});
    parity.value = state.labor.parity ?? "";
    fill(grid, exams.map(examRow));
    const pick = ({ target }) => ((state.labor = state.births[target.value]), show());
    fill(births, state.births.length > 0 && labelled("Birth", select(state.births.map((birth, index) => [index, nameOf(birth)]), { id: "birth", onchange: pick }, state.births.indexOf(state.labor))));
    update();
  }

  async function load({ target }) {
    const [file] = target.files;
    if (!file) return;
    const query = { name: file.name, station: state.station, date_order: state.date_order, timezone: state.timezone };
    const table = await api("labor/table", { file, query }).finally(() => (target.value = ""));
    // What was typed stays in the list of births, after the table's.
    const kept = [...state.edited].filter(hasExams);
    Object.assign(state, { births: [...table.births, ...kept], labor: table.births[0], notes: table.notes });
    show();
  }

  const setting = (name) => ({ id: name, onchange: ({ target }) => ((state[name] = target.value), update()) });
  const modelName = (model) => `${model.name}: ${model.births} ${model.simulated ? "SIMULATED " : ""}births`;
  show();
  return h(
    "section.page.wide",
    {},
    h(
      "div.fields",
      {},
      labelled("Model", select([["", "Choose…"], ...models.map((model) => [model.name, modelName(model)]), [RULES_ONLY, "None: time rules only"]], setting("model"), state.model)),
      labelled("Parity", parity),
      labelled("Station in", select([["fifths", "fifths, −5 to +5"], ["thirds", "thirds, −3 to +3"]], setting("station"), state.station)),
      labelled("Date order", select([["", "only if plain"], ["dmy", "day first"], ["mdy", "month first"]], setting("date_order"), state.date_order)),
      labelled("A table's time zone", h("input", { ...setting("timezone"), value: state.timezone, placeholder: "Europe/Paris" })),
      h("label.button", {}, "Load a table", h("input.hidden", { type: "file", id: "table", onchange: load })),
      births,
    ),
    h("table.exams", {}, h("thead", {}, h("tr", {}, [...TYPED, ...STATES].map(([, label]) => h("th", {}, label)))), grid),
    answer,
    h("p.soft", {}, "Exams are not stored: they go when this page is closed. To use your own model, start with ", h("code", {}, "cervikit serve --labor-model MODEL")),
  );
}
