// What belongs to a run as a whole, for the side bar of its view: its files, its settings, its report and its tables.
import { api, resultAddress } from "./api.js";
import { button, fill, h, labelled } from "./dom.js";
import { OptionsForm } from "./job-options.js";
import { followChange, startJob, verbOf } from "./jobs.js";
import { openDialog, reload } from "./page.js";
import { fileNotices, filesButton, nameInput, uploadedAt } from "./run-files.js";

const NOT_FOUND = 404;
const OWN_FOLDER =
  "These results were made outside this page, so their files and settings can't be changed here. " +
  "Make them again as before with other settings, or upload the files on this page.";

export function runMenu(run) {
  const settings = button("Settings", () => (run.uploaded ? showSettings(run) : explainOwnFolder()));
  const buttons = h("div.row", {}, run.uploaded && filesButton(run, followChange), settings);
  const menu = h("div.run-menu", {}, fileNotices(run), buttons);
  addLinks(run, buttons, menu);
  return menu;
}

/** A server that serves no reports has no links to them. */
async function addLinks(run, buttons, menu) {
  const results = await api(`runs/${run.id}/results`).catch((error) => {
    if (error.status !== NOT_FOUND) {
      throw error;
    }
  });
  if (results?.report) {
    buttons.append(h("a", { href: resultAddress(run, results.report), target: "_blank" }, "Report"));
  }
  if (results?.tables.length > 0) {
    menu.append(tableList(run, results.tables));
  }
}

function tableList(run, tables) {
  const item = (path) => h("li", {}, h("a", { href: resultAddress(run, path), download: true }, path));
  const list = h("ul", {}, tables.map(item));
  // A review may have added a table since the view was opened.
  async function ontoggle() {
    const { tables: now } = await api(`runs/${run.id}/results`);
    if (now.length !== list.children.length) {
      fill(list, now.map(item));
    }
  }
  return h("details.names.tables", { ontoggle }, h("summary", {}, "Tables"), list);
}

function showSettings(run) {
  const form = new OptionsForm(run.instrument, run.options);
  const name = nameInput(run.name);

  async function rename() {
    await api(`runs/${run.id}`, { method: "PATCH", json: { name: name.value } });
    dialog.close();
    reload();
  }

  async function workAgain() {
    const options = form.read();
    await api(`runs/${run.id}`, { method: "PATCH", json: { name: name.value } });
    await startJob(run, options);
    dialog.close();
  }

  const dialog = openDialog(
    "Settings",
    h("p.soft", {}, `${run.title}. ${uploadedAt(run)}.`),
    h("div.fields", {}, labelled("Name", name), button("Rename", rename)),
    form.element,
    h(
      "div.row",
      {},
      h("button.main", { onclick: workAgain }, `${verbOf(run)} again`),
      button("Close", () => dialog.close()),
      h("span.soft", {}, "Reviews are kept."),
    ),
  );
}

function explainOwnFolder() {
  const close = button("Close", () => dialog.close());
  const dialog = openDialog("Settings", h("p", {}, OWN_FOLDER), h("div.row", {}, close));
}
