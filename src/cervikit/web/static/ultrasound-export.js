// Exporting a training set, after saying what it will hold.
import { api, download } from "./api.js";
import { button, h } from "./dom.js";

export async function offerTrainingSet(runPath) {
  const contents = await api(`${runPath}/dataset`);
  const save = async () => {
    dialog.close();
    await download(`${runPath}/dataset.zip`);
  };
  const dialog = h(
    "dialog.training-set",
    { "aria-label": "Training set", onclose: () => dialog.remove() },
    h("h2", {}, "Training set"),
    description(contents),
    h(
      "div.row",
      {},
      contents.images > 0 && h("button.main", { onclick: save }, "Download"),
      button("Close", () => dialog.close()),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}

function description({ images, corrected, patients, without_patient: unknown, left_out: leftOut }) {
  const reasons = Object.entries(leftOut).map(([reason, count]) => h("li", {}, `${count}: ${reason}`));
  const holds = `It will hold ${counted(images, "accepted image")}, with masks and without names; ${corrected} corrected.`;
  return [
    h("p", {}, images > 0 ? holds : "No image with a mask has been accepted yet, so there is nothing to export."),
    patients > 0 && h("p", {}, `The files name ${counted(patients, "patient")}.`),
    unknown > 0 && h("p", {}, `With no known patient: ${unknown}. Each counts as one, until you correct patients.csv.`),
    reasons.length > 0 && [h("p", {}, "Reviewed, but left out:"), h("ul", {}, reasons)],
  ];
}

function counted(number, noun) {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}
