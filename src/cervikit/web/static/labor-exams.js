// The grid in which a labor's exams are typed. An exam is an object of texts, by the columns of an exams table.
import { button, fill, h, select } from "./dom.js";
import { isFilled } from "./labor-store.js";

const YES_NO = [
  ["", "–"],
  ["yes", "yes"],
  ["no", "no"],
];
// A column without an example is a yes or no.
const COLUMNS = [
  { name: "time", label: "Time", example: "2026-03-14 20:30" },
  { name: "dilation", label: "Dilation", example: "4-5" },
  { name: "effacement", label: "Effacement", example: "80%" },
  { name: "station", label: "Station", example: "-1" },
  { name: "contractions", label: "Contractions", example: "so far" },
  { name: "epidural", label: "Epidural" },
  { name: "induced", label: "Induced" },
  { name: "ruptured", label: "Ruptured" },
  { name: "oxytocin", label: "Oxytocin" },
  { name: "oxytocin_rate", label: "Rate", example: "" },
  { name: "adequate", label: "Adequate" },
  { name: "montevideo_units", label: "Montevideo", example: "" },
];
const DATE = /\d[-/. ]\w+[-/. ]\d/;
const TIME_OF_DAY = /\d[:h]\d\d|\d ?[ap]\.?m|^\d\d[.,]?\d\d$/i;
export const MAX_CELL_LENGTH = 80;

/** A list of yes and no. It also offers any other `text` that a table had, such as "unknown". */
export function yesNoSelect(text, attributes) {
  const isUsual = YES_NO.some(([value]) => value === text);
  return select(isUsual ? YES_NO : [...YES_NO, [text, text]], attributes, text);
}

export class ExamGrid {
  #onEdit;
  #exams = [];
  #removed = []; // the latest last, each with its place
  #body = h("tbody");
  #undoBar = h("div.row.undo", { role: "status", tabindex: -1 });

  /** `onEdit` is called after each change to the exams. */
  constructor(onEdit) {
    this.#onEdit = onEdit;
    const labels = ["Exam", ...COLUMNS.map((column) => column.label), h("span.hidden", {}, "Remove")];
    const headings = labels.map((label) => h("th", { scope: "col" }, label));
    const table = h("table.exams", { "aria-label": "Exams" }, h("thead", {}, h("tr", {}, headings)), this.#body);
    this.element = h("div.grid", {}, table, this.#undoBar);
  }

  /** The grid changes `exams` in place, and keeps a blank one at the end to type in. */
  show(exams) {
    if (exams !== this.#exams) {
      this.#removed = [];
    }
    this.#exams = exams;
    if (this.#lacksBlankRow) {
      exams.push({});
    }
    const rows = exams.map((exam) => this.#row(exam));
    fill(this.#body, rows);
    this.#number();
    this.#drawUndoBar();
  }

  /** The control of a column in the exam of that number, which counts from 1 and passes over blank rows. */
  cell(number, column) {
    const exam = this.#exams.filter(isFilled)[number - 1];
    const controls = this.#body.rows[this.#exams.indexOf(exam)]?.querySelectorAll("[name]") ?? [];
    return [...controls].find((control) => control.name === column);
  }

  /** Put back the exam that was removed last. */
  undo() {
    const last = this.#removed.pop();
    if (last) {
      const place = Math.min(last.place, this.#exams.length - 1);
      this.#exams.splice(place, 0, last.exam);
      if (last.undated?.time === inDoubt(last.undatedTime)) {
        last.undated.time = last.undatedTime;
      }
      this.show(this.#exams);
      this.#body.rows[place].querySelector("button").focus();
      this.#onEdit();
    }
  }

  get #lacksBlankRow() {
    return this.#exams.length === 0 || isFilled(this.#exams.at(-1));
  }

  #row(exam) {
    const remove = h("button", { title: "Remove this exam", onclick: (event) => this.#remove(exam, event) }, "×");
    const cells = COLUMNS.map((column) => h("td", { "data-label": column.label }, this.#control(exam, column)));
    return h("tr", {}, h("th", { scope: "row" }), cells, h("td", {}, remove));
  }

  #control(exam, { name, example }) {
    const attributes = { name, oninput: (event) => this.#set(exam, name, event.target.value) };
    if (example === undefined) {
      return yesNoSelect(exam[name] ?? "", attributes);
    }
    return h("input", {
      ...attributes,
      value: exam[name],
      placeholder: this.#exams.length === 1 ? example : null,
      maxlength: MAX_CELL_LENGTH,
      autocomplete: "off", // or the browser would keep what was typed
      onkeydown: (event) => event.key === "Enter" && this.#goToRowAfter(exam),
    });
  }

  /** The numbers are those of the server's messages. */
  #number() {
    let count = 0;
    for (const [place, exam] of this.#exams.entries()) {
      const row = this.#body.rows[place];
      const number = isFilled(exam) ? ++count : "";
      const title = number ? `exam ${number}` : "new exam";
      row.cells[0].textContent = number || "new";
      row.classList.toggle("blank", !number);
      row.querySelector("button").ariaLabel = `Remove ${title}`;
      for (const [index, control] of row.querySelectorAll("[name]").entries()) {
        control.ariaLabel = `${COLUMNS[index].label}, ${title}`;
      }
    }
  }

  #goToRowAfter(exam) {
    this.#body.rows[this.#exams.indexOf(exam) + 1]?.querySelector("input").focus();
  }

  #set(exam, name, text) {
    exam[name] = text.trim();
    for (const box of this.#body.querySelectorAll("[placeholder]")) {
      box.removeAttribute("placeholder"); // beside real findings, an example would pass for one
    }
    if (this.#lacksBlankRow) {
      // Only the new row is drawn, so that the keyboard's focus stays where it is.
      const blank = {};
      this.#exams.push(blank);
      this.#body.append(this.#row(blank));
    }
    this.#number();
    this.#onEdit();
  }

  #remove(exam, click) {
    if (click.detail > 1) {
      return; // the second of a double click, by which time the next exam's button has moved under the pointer
    }
    const place = this.#exams.indexOf(exam);
    const next = this.#exams.slice(place + 1).find((each) => each.time);
    const undated = exam.time && next && this.#mayChangeDay(next, exam) ? next : null;
    this.#removed.push({ exam, place, next, undated, undatedTime: undated?.time });
    if (undated) {
      undated.time = inDoubt(undated.time);
    }
    this.#exams.splice(place, 1);
    this.show(this.#exams);
    this.#undoBar.focus({ preventScroll: true }); // so a key that is held down removes no more, and Tab reaches Undo
    this.#onEdit();
  }

  /** A time of day takes its date from the exam above, and takes another's once that is `removed`. */
  #mayChangeDay(next, removed) {
    if (DATE.test(next.time) || next.time.endsWith("?")) {
      return false;
    }
    // One undated exam fewer leaves a gap of less than a day, which the server reads rightly or refuses. Two may not.
    const widensGap = this.#removed.some((earlier) => earlier.next === removed || earlier.next === next);
    return DATE.test(removed.time) || (widensGap && TIME_OF_DAY.test(next.time));
  }

  #drawUndoBar() {
    const { exam, undated } = this.#removed.at(-1) ?? {};
    const text = exam?.time ? `Removed the exam at ${exam.time}.` : "Removed an exam.";
    const advice = undated && " The next exam's day is now in doubt: type that exam's date, or take out its mark.";
    fill(this.#undoBar, exam && [text, advice, button("Undo", () => this.undo())]);
  }
}

/** The server gives no answer while a cell has this mark. */
function inDoubt(text) {
  return `${text} ?`;
}
