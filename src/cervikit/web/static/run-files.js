// An upload's files: what the user must know of them, and the dialog in which they are added and removed.
import { api } from "./api.js";
import { addFiles } from "./copying.js";
import { button, fill, h, labelled } from "./dom.js";
import { dropZone } from "./drop-zone.js";
import { openDialog } from "./page.js";

const MAX_LISTED = 200; // in the dialog at once; its search finds the others
const MAX_NAME_LENGTH = 100;
const ORDER_OF_NAMESAKES =
  "Unless the photos have times of their own, each is taken to come straight after its namesake. " +
  "If it does not, or is of another exam, remove it under Files.";
const REMOVAL_MOVES_TIMES =
  "Photos with no times of their own are timed by their place in the sequence, so every photo after a removed one " +
  "will count as one interval earlier. Remove only what was never part of the sequence: a spoilt photo can stay. Go on?";

/** When an upload was made, in the user's own form and time zone. */
export function uploadedAt(run) {
  const time = new Date(run.created).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
  return `Uploaded ${time}`;
}

/** The box for the user's own name for an upload. */
export function nameInput(value = "") {
  return h("input", { name: "name", value, size: 34, maxlength: MAX_NAME_LENGTH, autocomplete: "off" });
}

/** Every file that was chosen and is not in the results under its own name, in lists that fold away. */
export function fileNotices(run) {
  if (!run.uploaded) {
    return null;
  }
  const renamed = run.renamed.map((file) => `another ${file.chosen_as} is kept as ${file.name}`);
  const order = run.instrument === "colposcopy" && ORDER_OF_NAMESAKES;
  return [
    missingFiles(run),
    nameList("note.renamed", `Kept under a new name, since another file had theirs: ${renamed.length}`, renamed, order),
    nameList(
      "soft.repeated",
      `Chosen twice with the same content, and kept once: ${run.repeated.length}`,
      run.repeated,
    ),
    nameList("soft.passed-over", `Passed over, as no image or video: ${run.passed_over.length}`, run.passed_over),
  ];
}

export function missingFiles({ missing, goes_without_missing: isPart }) {
  if (!isPart) {
    return nameList("missing", `Missing files: ${missing.length}`, missing);
  }
  const summary = `Only a part of the upload is here. Files that never arrived: ${missing.length}`;
  return nameList("note.missing", summary, missing, "Add them under Files.");
}

function nameList(classes, summary, names, advice) {
  if (names.length === 0) {
    return null;
  }
  const items = names.map((name) => h("li", {}, name));
  const list = h("ul", { tabindex: 0, "aria-label": summary }, items);
  return h(`details.names.${classes}`, {}, h("summary", {}, summary), list, advice && h("p", {}, advice));
}

/** The button that opens the dialog. `onChange` gets the run as it was before its files changed. */
export function filesButton(run, onChange) {
  return button("Files", () => showFiles(run, onChange));
}

async function showFiles(run, onChange) {
  const { kept, missing } = await api(`runs/${run.id}/files`);
  const picker = new FilePicker([
    ...missing.map(({ name }) => ({ name, remark: "never arrived", isMissing: true })),
    ...kept.map(({ name }) => ({ name })),
    ...run.passed_over.map((name) => ({ name, remark: "passed over" })),
  ]);

  async function add(files) {
    dialog.close();
    await addFiles(run, files).finally(() => onChange(run));
  }

  async function remove() {
    const { ticked } = picker;
    if (ticked.length === 0) {
      throw new Error("Tick the files to remove.");
    }
    const files = ticked.filter((file) => !file.isMissing).map((file) => file.name);
    if (files.length > 0 && run.options?.interval && !confirm(REMOVAL_MOVES_TIMES)) {
      return;
    }
    const givenUp = ticked.filter((file) => file.isMissing).map((file) => file.name);
    await api(`runs/${run.id}/remove`, { json: { files, missing: givenUp } });
    dialog.close();
    await onChange(run);
  }

  const dialog = openDialog(
    "Files",
    h(
      "p.soft",
      {},
      "After a change, the results are made again. Reviews are kept, and your own files are not touched.",
    ),
    dropZone("They are added to this upload", add, "more-files"),
    picker.elements,
    h(
      "div.row",
      {},
      button("Remove the ticked files", remove),
      button("Close", () => dialog.close()),
      picker.count,
    ),
  );
}

/** A list of files to tick, with a search. A file is its `name`, and any `remark`. */
class FilePicker {
  #files;
  #ticked = new Set();
  #list = h("ul.picker");
  #more = h("p.soft");
  count = h("span.soft", { role: "status" });

  constructor(files) {
    this.#files = files;
    const search = h("input", { type: "search", oninput: () => this.#show(search.value) });
    this.elements = [labelled(`Find among ${files.length}`, search), this.#list, this.#more];
    this.#show("");
  }

  get ticked() {
    return [...this.#ticked];
  }

  #show(searched) {
    const found = this.#files.filter(({ name }) => name.toLowerCase().includes(searched.trim().toLowerCase()));
    const items = found.slice(0, MAX_LISTED).map((file) => this.#item(file));
    fill(this.#list, items);
    fill(this.#more, found.length > MAX_LISTED && `The first ${MAX_LISTED} of ${found.length} are shown.`);
  }

  #item(file) {
    const box = h("input", { type: "checkbox", checked: this.#ticked.has(file), onchange: () => this.#toggle(file) });
    return h("li", {}, h("label.tick", {}, box, file.name, file.remark && h("i.soft", {}, file.remark)));
  }

  #toggle(file) {
    if (!this.#ticked.delete(file)) {
      this.#ticked.add(file);
    }
    fill(this.count, `${this.#ticked.size} ticked`);
  }
}
