// The labor view: one labor's exams, typed or loaded, above its chart. The exams live in this page alone.
import { api } from "./api.js";
import { fileButton, fill, h, labelled, note, select } from "./dom.js";
import { laborChart } from "./labor-chart.js";
import { ExamGrid, filledExams } from "./labor-exams.js";
import { numberIn } from "./numbers.js";

const RULES_ONLY = "rules";
const MAX_PARITY = 25;
const CHOOSE_A_MODEL = "Choose a model first. There is no default: a model holds only for births like its own cohort.";
const STATION_SCALES = [
  ["fifths", "fifths, −5 to +5"],
  ["thirds", "thirds, −3 to +3"],
];
const DATE_ORDERS = [
  ["", "only if plain"],
  ["dmy", "day first"],
  ["mdy", "month first"],
];

// These two outlive the view, so that nothing is lost by a look at another instrument.
const settings = { model: "", station: "fifths", date_order: "", timezone: "" };
const labors = {
  shown: { birth: "This labor", parity: null, exams: [] },
  listed: [], // those to choose from, once a table has been loaded
  edited: new Set(), // those that were typed in or changed here, of which no file has a copy
  tableNotes: [], // what the server noticed in the loaded table
};

export async function laborView() {
  const models = await api("labor/models");
  return new LaborView(models).element;
}

class LaborView {
  #grid = new ExamGrid(() => this.#onEdit());
  #parity = h("input", { type: "number", min: 0, max: MAX_PARITY, onchange: () => this.#onParity() });
  #birthPicker = h("span");
  #answer = h("div.answer");
  #updates = 0; // counted, so that an answer which comes after a later change is dropped

  constructor(models) {
    const footer = h(
      "p.soft",
      {},
      "Exams are not stored: they go when this page is closed. To use your own model, start with ",
      h("code", {}, "cervikit serve --labor-model MODEL"),
    );
    this.element = h("section.page.wide", {}, this.#fields(models), this.#grid.element, this.#answer, footer);
    this.#show(labors.shown);
  }

  #fields(models) {
    const timezone = h("input", {
      ...this.#boundTo("timezone"),
      value: settings.timezone,
      placeholder: "Europe/Paris",
    });
    return h(
      "div.fields",
      {},
      labelled("Model", select(modelChoices(models), this.#boundTo("model"), settings.model)),
      labelled("Parity", this.#parity),
      labelled("Station in", select(STATION_SCALES, this.#boundTo("station"), settings.station)),
      labelled("Date order", select(DATE_ORDERS, this.#boundTo("date_order"), settings.date_order)),
      labelled("A table's time zone", timezone),
      fileButton("Load a table", { id: "table", onchange: (event) => this.#loadTable(event.target) }),
      this.#birthPicker,
    );
  }

  /** The attributes of a control that changes one of the settings. */
  #boundTo(name) {
    const onchange = (event) => {
      settings[name] = event.target.value;
      this.#updateAnswer();
    };
    return { id: name, onchange };
  }

  #show(labor) {
    labors.shown = labor;
    this.#parity.value = labor.parity ?? "";
    this.#grid.show(labor.exams);
    this.#drawBirthPicker();
    this.#updateAnswer();
  }

  #drawBirthPicker() {
    const { listed, shown } = labors;
    if (listed.length === 0) {
      return;
    }
    const choices = listed.map((labor, index) => [index, nameOf(labor)]);
    const onchange = (event) => this.#show(listed[event.target.value]);
    fill(this.#birthPicker, labelled("Birth", select(choices, { id: "birth", onchange }, listed.indexOf(shown))));
  }

  #onParity() {
    labors.shown.parity = numberIn(this.#parity);
    this.#onEdit();
  }

  #onEdit() {
    labors.edited.add(labors.shown);
    // The picker is not drawn again, since a click on it may be what ended the edit.
    const option = this.#birthPicker.querySelector("option:checked");
    if (option) {
      option.text = nameOf(labors.shown);
    }
    this.#updateAnswer();
  }

  async #loadTable(input) {
    const [file] = input.files;
    if (!file) {
      return;
    }
    const { station, date_order, timezone } = settings;
    let table;
    try {
      table = await api("labor/table", { file, query: { name: file.name, station, date_order, timezone } });
    } finally {
      input.value = ""; // so that the same file can be chosen again
    }
    const typed = [...labors.edited].filter((labor) => filledExams(labor.exams).length > 0);
    labors.listed = [...table.births, ...typed];
    labors.tableNotes = table.notes;
    this.#show(table.births[0]);
  }

  async #updateAnswer() {
    this.#updates += 1;
    const update = this.#updates;
    const content = await answerFor(labors.shown);
    if (update === this.#updates) {
      fill(this.#answer, content);
    }
  }
}

/** The labor's chart and verdicts, or what stands in their way. */
async function answerFor(labor) {
  const exams = filledExams(labor.exams);
  if (!settings.model) {
    return note(CHOOSE_A_MODEL);
  }
  if (exams.length === 0) {
    return h("p.soft", {}, "Type the first exam. Time is in hours, or a date and time.");
  }
  const json = {
    ...labor,
    exams,
    model: settings.model === RULES_ONLY ? null : settings.model,
    station: settings.station,
    date_order: settings.date_order || null,
  };
  try {
    return laborChart(await api("labor/follow", { json }), labors.tableNotes);
  } catch (error) {
    // In the chart's place: one that no longer fits the exams must not stay up beside them.
    return h("p.note.alert", {}, error.message);
  }
}

function modelChoices(models) {
  const fitted = models.map(({ name, births, simulated }) => [
    name,
    `${name}: ${births} ${simulated ? "SIMULATED births" : "births"}`,
  ]);
  return [["", "Choose…"], ...fitted, [RULES_ONLY, "None: time rules only"]];
}

function nameOf(labor) {
  return labors.edited.has(labor) ? `${labor.birth} (typed here)` : labor.birth;
}
