// The grid in which a labor's exams are typed. An exam is an object of cells, by the columns of an exams table.
import { fill, h, select } from "./dom.js";

const TEXT_COLUMNS = [
  { name: "time", label: "Time", example: "0" },
  { name: "dilation", label: "Dilation", example: "4-5" },
  { name: "effacement", label: "Effacement", example: "80%" },
  { name: "station", label: "Station", example: "-1" },
  { name: "contractions", label: "Contractions", example: "count" },
];
const YES_NO_COLUMNS = [
  { name: "epidural", label: "Epidural" },
  { name: "induced", label: "Induced" },
  { name: "ruptured", label: "Ruptured" },
  { name: "oxytocin", label: "Oxytocin" },
  { name: "adequate", label: "Adequate" },
];
const YES_NO = [
  ["", "–"],
  ["1", "yes"],
  ["0", "no"],
];

function isFilled(exam) {
  return Object.values(exam).some((value) => value !== "");
}

/** The exams without the grid's blank rows. */
export function filledExams(exams) {
  return exams.filter(isFilled);
}

export class ExamGrid {
  #onEdit;
  #exams = [];
  #body = h("tbody");

  /** `onEdit` is called after each change to the exams. */
  constructor(onEdit) {
    this.#onEdit = onEdit;
    const headings = [...TEXT_COLUMNS, ...YES_NO_COLUMNS].map((column) => h("th", {}, column.label));
    this.element = h("table.exams", {}, h("thead", {}, h("tr", {}, headings)), this.#body);
  }

  /** The grid changes `exams` in place, and keeps a blank one at the end to type in. */
  show(exams) {
    this.#exams = exams;
    if (this.#lacksBlankRow) {
      exams.push({});
    }
    const rows = exams.map((exam) => this.#row(exam));
    fill(this.#body, rows);
  }

  get #lacksBlankRow() {
    return this.#exams.length === 0 || isFilled(this.#exams.at(-1));
  }

  #row(exam) {
    const controls = [
      ...TEXT_COLUMNS.map((column) => this.#textCell(exam, column)),
      ...YES_NO_COLUMNS.map((column) => this.#yesNoCell(exam, column)),
      h("button", { title: "Remove this exam", onclick: () => this.#remove(exam), tabindex: -1 }, "×"),
    ];
    const cells = controls.map((control) => h("td", {}, control));
    return h("tr", {}, cells);
  }

  #textCell(exam, { name, label, example }) {
    const isOnlyRow = this.#exams.length === 1;
    return h("input", {
      name,
      value: exam[name],
      placeholder: isOnlyRow ? example : null,
      "aria-label": label,
      onchange: (event) => this.#set(exam, name, event.target.value),
    });
  }

  #yesNoCell(exam, { name, label }) {
    const onchange = (event) => this.#set(exam, name, event.target.value);
    return select(YES_NO, { name, "aria-label": label, onchange }, String(exam[name] ?? ""));
  }

  #set(exam, name, text) {
    exam[name] = text.trim();
    if (this.#lacksBlankRow) {
      // Only the new row is drawn, so that the keyboard's focus stays where it is.
      const blank = {};
      this.#exams.push(blank);
      this.#body.append(this.#row(blank));
    }
    this.#onEdit();
  }

  #remove(exam) {
    this.#exams.splice(this.#exams.indexOf(exam), 1);
    this.show(this.#exams);
    this.#onEdit();
  }
}
