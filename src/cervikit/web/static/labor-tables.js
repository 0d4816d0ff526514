// Loading an exams table, with any births table and mapping, and saying what became of each of its births.
import { api } from "./api.js";
import { button, fileButton, fill, h, note } from "./dom.js";
import { chosenModel, store } from "./labor-store.js";

const KINDS = [
  { kind: "exams", id: "table", label: "Load a table" },
  { kind: "births", id: "births-table", label: "Add a births table" },
  { kind: "mapping", id: "mapping", label: "Add a mapping" },
];
const MAPPING_ADVICE =
  "If its headings or words are your hospital's own, add a mapping, or choose a model that keeps one.";

// These outlive the view, like the labors. The files are read again whenever a setting changes.
const files = { exams: null, births: null, mapping: null };
let outcome = {}; // the server's reply, or its `refusal`

export function examsFileName() {
  return files.exams?.name;
}

export function forgetTables() {
  Object.assign(files, { exams: null, births: null, mapping: null });
  outcome = {};
}

/** Buttons that choose the files. `onChange` gets the kind of file. */
export function tableButtons(onChange) {
  return KINDS.map(({ kind, id, label }) => {
    async function onchange({ target }) {
      const [file] = target.files;
      if (file) {
        // A copy, since the browser can't read a file again once it has changed on the disk.
        files[kind] = new File([await file.arrayBuffer()], file.name);
        target.value = ""; // so that the same file can be chosen again
        onChange(kind);
      }
    }
    return fileButton(label, { id, onchange });
  });
}

/** The reply of labor/table, or its `refusal`. It is empty without an exams table. */
export async function readTables() {
  const { exams, births, mapping } = files;
  if (!exams) {
    return {};
  }
  const empty = Object.values(files).find((file) => file?.size === 0);
  if (empty) {
    return { refusal: `${empty.name} is empty.` };
  }
  const { station, date_order, timezone } = store.settings;
  const query = {
    ...{ name: exams.name, model: chosenModel(), station, date_order, timezone: timezone.trim() },
    ...{ births_name: births?.name, births_bytes: births?.size },
    ...{ mapping_name: mapping?.name, mapping_bytes: mapping?.size },
  };
  const file = new Blob([exams, births, mapping].filter(Boolean));
  return api("labor/table", { file, query }).catch((error) => ({ refusal: error.message }));
}

export class TableReport {
  element = h("div.table-report");
  #onOpen;
  #onChange;

  /** `onOpen` gets a birth's entry to show, and `onChange` the kind of file that was taken away. */
  constructor(onOpen, onChange) {
    this.#onOpen = onOpen;
    this.#onChange = onChange;
    this.show(outcome);
  }

  /** `read` is from `readTables`. */
  show(read) {
    outcome = read;
    const { refusal, counts, notes = [] } = read;
    const chosen = KINDS.filter(({ kind }) => files[kind]).map(({ kind }) => this.#fileTag(kind));
    const mayNeedMapping = /not read|no header row|no measure/.test(refusal) && !files.mapping;
    fill(
      this.element,
      chosen.length > 0 && h("div.row.files", {}, chosen, counts && h("b", { id: "counts" }, countsText(counts))),
      chosen.length > 0 && !files.exams && note("Now load the exams table that this belongs to."),
      refusal &&
        h("p.note.alert", { role: "alert" }, `Not loaded. ${refusal}`, mayNeedMapping && `\n${MAPPING_ADVICE}`),
      counts?.left_out > 0 && this.#leftOut(),
      notes.length > 0 && note(notes.join("\n")),
    );
  }

  #fileTag(kind) {
    const onclick = () => {
      files[kind] = null;
      this.#onChange(kind);
    };
    const { name } = files[kind];
    return h("span.file", {}, name, h("button", { onclick, "aria-label": `Put ${name} away`, title: "Put away" }, "×"));
  }

  #leftOut() {
    const items = store.entries
      .filter((entry) => outcome.left_out.includes(entry))
      .map((entry) =>
        h(
          "li",
          {},
          button(`Open ${entry.labor.birth}`, () => this.#onOpen(entry)),
          h("span", {}, entry.problems.join("\n")),
        ),
      );
    return h("ul.note.left-out", { id: "left-out", "aria-label": "Births with a problem" }, items);
  }
}

function countsText({ births, left_out: leftOut }) {
  const all = births === 1 ? "1 birth" : `${births} births`;
  if (leftOut === 0) {
    return all;
  }
  return `${all}, of which ${leftOut} ${leftOut === 1 ? "has a problem" : "have problems"} to mend`;
}
