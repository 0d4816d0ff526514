// The labor view: one labor's exams, typed or loaded, above what the time rules and a model make of them.
import { api } from "./api.js";
import { button, fill, h, labelled, note, select } from "./dom.js";
import { laborAnswer } from "./labor-answer.js";
import { BirthDetails } from "./labor-details.js";
import { ExamGrid } from "./labor-exams.js";
import { saveLabor } from "./labor-saving.js";
import { settingBoxes, showSettings } from "./labor-settings.js";
import {
  adoptShownSettings,
  forgetLabors,
  keep,
  markEdited,
  readingOf,
  replaceTable,
  requestFor,
  startLabor,
  store,
} from "./labor-store.js";
import { examsFileName, forgetTables, readTables, TableReport, tableButtons } from "./labor-tables.js";

const TYPING_PAUSE_MS = 300;
const CHOOSE_A_MODEL =
  "Choose a model for expected findings and a forecast. There is no default: a model holds only for births like its own cohort.";
const HOW_TO_TYPE =
  "Type the first exam. Its time is a date and time, a time of day, or hours since the start. " +
  "Below a date, 22:30 is enough.";
const WHAT_IS_KEPT =
  "cervikit stores none of this. This browser tab keeps the labors that you typed or changed, so that a reload loses " +
  "nothing. A browser that reopens closed tabs can bring them back, so clear them before you leave a shared computer.";
const NOT_KEPT = "This browser refuses to keep your labors, so a reload would lose them. Save them first.";
const CONFIRM_CLEAR = "Clear every labor and table from this tab? What you have not saved will be lost.";

// This outlives the view, so that one which was left in mid-request changes nothing, and the next takes its work over.
const work = {
  updates: 0, // counted, so that an answer which comes after a later change is dropped
  timer: null,
  tablesAreStale: false,
  isNewTable: false,
  lastLoadedBirth: null, // the id to go back to, once the tables have been read again
};

export async function laborView() {
  return new LaborView(await api("labor/models")).element;
}

class LaborView {
  #grid = new ExamGrid(() => this.#onEdit());
  #details = new BirthDetails(() => this.#onEdit());
  #report = new TableReport(
    (entry) => this.#open(entry),
    (kind) => this.#onFile(kind),
  );
  #birthPicker = h("span");
  #origin = h("div.origin");
  #saved = h("span.soft", { role: "status", id: "saved" });
  #answer = h("div.answer");
  #gist = h("p.hidden.screen-only", { role: "status", id: "gist" });
  #keptNote = h("p.soft.screen-only");

  constructor(models) {
    this.element = h(
      "section.page.wide.labor",
      { onkeydown: (event) => this.#onKey(event) },
      h("h1.hidden", {}, "Labor"),
      h(
        "div.fields.screen-only",
        {},
        settingBoxes(models, (change) => this.#onSetting(change)),
        tableButtons((kind) => this.#onFile(kind)),
      ),
      this.#report.element,
      h("div.fields.screen-only", {}, this.#birthPicker, this.#actions(), this.#saved),
      this.#keptNote,
      this.#origin,
      this.#details.element,
      this.#grid.element,
      this.#answer,
      this.#gist,
    );
    this.#open(store.shown);
  }

  #onSetting({ isBeingTyped }) {
    work.tablesAreStale ||= Boolean(examsFileName());
    this.#refresh(isBeingTyped ? TYPING_PAUSE_MS : 0);
  }

  #actions() {
    const startAnother = () => {
      startLabor();
      markEdited(store.shown); // so that it stays when the tables are read again
      this.#open(store.shown);
    };
    return [
      button("New labor", startAnother),
      button("Save as CSV", () => this.#save()),
      button("Print", () => this.#print()),
      button("Clear all", () => this.#clear()),
    ];
  }

  #onKey(event) {
    const isUndo = (event.ctrlKey || event.metaKey) && !event.shiftKey && event.key === "z";
    // A text box has an undo of its own.
    if (isUndo && !event.target.matches("input")) {
      event.preventDefault();
      this.#grid.undo();
    }
  }

  #open(entry) {
    this.#show(entry);
    this.#refresh(0);
  }

  #show(entry) {
    store.shown = entry;
    if (entry.table) {
      work.lastLoadedBirth = entry.labor.birth;
    }
    showSettings(this.element, entry);
    this.#details.show(entry.labor);
    this.#grid.show(entry.labor.exams);
    this.#drawBirthPicker();
  }

  #drawBirthPicker() {
    const { entries, shown } = store;
    const hadFocus = this.#birthPicker.contains(document.activeElement);
    const choices = entries.map((entry, index) => [index, nameOf(entry)]);
    const onchange = (event) => this.#open(entries[event.target.value]);
    const picker = select(choices, { id: "birth", onchange }, entries.indexOf(shown));
    fill(this.#birthPicker, labelled("Birth", picker));
    if (hadFocus) {
      picker.focus();
    }
  }

  #onEdit() {
    markEdited(store.shown);
    this.#birthPicker.querySelector("option:checked").text = nameOf(store.shown);
    this.#refresh(TYPING_PAUSE_MS);
  }

  #onFile(kind) {
    if (kind === "exams") {
      work.isNewTable = true;
      adoptShownSettings();
    }
    work.tablesAreStale = true;
    this.#refresh(0);
  }

  /** The answer goes at once, since it no longer fits what is beside it. The next is asked for after `delayMs`. */
  #refresh(delayMs) {
    keep();
    this.#keptNote.textContent = store.isKept ? WHAT_IS_KEPT : NOT_KEPT;
    this.#saved.textContent = "";
    this.#answer.style.minHeight = `${this.#answer.offsetHeight}px`; // so that the page does not jump meanwhile
    fill(this.#answer, h("p.soft", {}, "Working…"));
    this.#tellGist();
    work.updates += 1;
    clearTimeout(work.timer);
    work.timer = setTimeout(() => this.#update(), delayMs);
  }

  async #update() {
    clearTimeout(work.timer);
    const update = work.updates;
    const isLatest = () => update === work.updates;
    if (work.tablesAreStale) {
      const read = await readTables();
      if (!isLatest()) {
        return;
      }
      this.#showTables(read);
    }
    fill(this.#origin, originNotes(store.shown));
    const { content, refusal } = await answerFor(store.shown);
    if (isLatest()) {
      this.#answer.style.minHeight = "";
      fill(this.#answer, refusal ? h("p.note.alert", {}, refusal) : content);
      this.#markCell(refusal ?? "");
      this.#tellGist(refusal);
    }
  }

  /** A screen reader is told each answer's gist. An alert's is also kept in sight, however many exams are above it. */
  #tellGist(refusal) {
    const limits = this.#answer.querySelector("#limits");
    const lines = [...(limits?.querySelectorAll("h2, .met") ?? [])].map((line) => line.textContent);
    const isAlert = Boolean(limits?.matches(".alarm"));
    this.#gist.textContent = refusal ?? lines.join(". ");
    this.#gist.classList.toggle("hidden", !isAlert);
  }

  #showTables(read) {
    const loaded = replaceTable(examsFileName(), read);
    const { shown } = store;
    const again = work.isNewTable ? null : loaded.find((entry) => entry.labor.birth === work.lastLoadedBirth);
    const staysShown = shown.isEdited && !(work.isNewTable && loaded.length > 0);
    const next = staysShown ? shown : (again ?? loaded[0] ?? store.entries.at(-1));
    work.tablesAreStale = false;
    work.isNewTable &&= loaded.length === 0 && Boolean(read.refusal); // a table that is yet to be read stays new
    this.#report.show(read);
    if (next === shown) {
      this.#drawBirthPicker(); // the grid is left alone, as it may have the keyboard's focus
    } else {
      if (!next) {
        startLabor();
      }
      this.#show(next ?? store.shown);
    }
    keep();
  }

  /** Point out the box that a refusal is about. */
  #markCell(refusal) {
    for (const marked of this.element.querySelectorAll("[aria-invalid]")) {
      marked.removeAttribute("aria-invalid");
    }
    const [, number, column] = refusal.match(/^exam (\d+): (\w+)/) ?? [];
    const control = number
      ? (this.#grid.cell(number, column) ?? this.#grid.cell(number, "time"))
      : this.#details.namedIn(refusal);
    control?.setAttribute("aria-invalid", "true");
  }

  async #save() {
    this.#saved.textContent = await saveLabor(store.shown);
  }

  /** With the answer to what was typed last, and with its charts drawn. */
  async #print() {
    await this.#update();
    await Promise.allSettled([...this.#answer.querySelectorAll("img")].map((image) => image.decode()));
    print();
  }

  #clear() {
    if (confirm(CONFIRM_CLEAR)) {
      forgetLabors();
      forgetTables();
      this.#report.show({});
      this.#open(store.shown);
    }
  }
}

/** The `content` to show for the labor, or the server's `refusal`. */
async function answerFor(entry) {
  const json = requestFor(entry);
  if (json.exams.length === 0) {
    return { content: h("p.soft", {}, HOW_TO_TYPE) };
  }
  try {
    const answer = laborAnswer(await api("labor/follow", { json }), Boolean(json.model));
    return { content: [!store.settings.model && h("p.note.screen-only", {}, CHOOSE_A_MODEL), answer] };
  } catch (error) {
    return { refusal: error.message };
  }
}

/** What a loaded labor owes to its table, which its boxes do not show. */
function originNotes(entry) {
  const { labor, table, problems, isEdited } = entry;
  const { station, timezone } = readingOf(entry);
  return [
    problems?.length > 0 && note(["As it was loaded, this birth had a problem.", ...problems].join("\n")),
    !timezone && labor.timezone && note(`Its times are in ${labor.timezone}, as the mapping says.`),
    !station && labor.station === "thirds" && note("A station without /3 or /5 is in thirds, as in its table."),
    table && isEdited && h("p.soft", {}, `Changed here since it was read from ${table}, which is not changed.`),
  ];
}

function nameOf({ labor, table, problems, isEdited }) {
  if (isEdited) {
    return `${labor.birth} (${table ? "changed" : "typed"} here)`;
  }
  return problems?.length > 0 ? `${labor.birth} (has a problem)` : labor.birth;
}
