// The panel beside an ultrasound image: its measures, what to know about them, and the reviewer's buttons.
import { badge, button, fill, h, note } from "./dom.js";
import { fixed, UNKNOWN } from "./numbers.js";

// By the stem of their columns, which end in _mm and _px.
const DISTANCES = {
  length: "Traced",
  straight: "Straight",
  funnel_length: "Funnel length",
  anterior_thickness: "Anterior lip",
  posterior_thickness: "Posterior lip",
  uncertainty: "Uncertainty, ±",
};

export class ResultPanel {
  #actions;
  element = h("aside.panel");

  /** `actions` are the buttons': accept, reject, rejectFrame, useMasksTrace, backToAutomatic, downloadFiles. */
  constructor(actions) {
    this.#actions = actions;
  }

  /** `problems` are sentences about the last save. */
  show(image, problems) {
    const { automatic, finding } = image;
    fill(
      this.element,
      h("h2", {}, automatic.file),
      headline(finding),
      problems.map((text) => h("p.note.alert", { role: "alert" }, text)),
      notesOn(image).map(note),
      finding && [measureTable(image), this.#buttons(image)],
      h("p.soft.keys", {}, "Each change is saved at once. ↑ ↓ image, ← → frame, O overlay, + − zoom."),
    );
  }

  #buttons({ automatic, finding, frames }) {
    const actions = this.#actions;
    const isCine = frames.length > 1;
    const accept = h("button.main", { onclick: actions.accept }, "Accept", h("kbd", {}, "A"));
    const reject = h("button", { onclick: actions.reject }, isCine ? "Reject cine" : "Reject", h("kbd", {}, "R"));
    return [
      h("div.row", {}, accept, reject),
      isCine && button("Leave out this frame", actions.rejectFrame),
      finding.by_hand && button("Use the mask's trace", actions.useMasksTrace),
      finding.own_review && button("Back to automatic", actions.backToAutomatic),
      finding.trace && button("DICOM, FHIR and Slicer files", actions.downloadFiles),
      automatic.study_key && h("p.soft", {}, "The DICOM files carry the patient's identity."),
    ];
  }
}

/** The length in large type, with its badges and how it was taken. */
function headline(finding) {
  const values = finding?.values ?? {};
  const length = h("b", { id: "length" }, finding?.length_text ?? UNKNOWN);
  const calipers = values.caliper_mm === values.straight_mm ? "straight" : "in two segments";
  return [
    h("div.row", {}, length, values.short && badge("short"), badge(finding?.review)),
    values.caliper_mm > 0 && h("p.soft", {}, `By calipers, ${calipers}`),
  ];
}

function notesOn({ automatic, finding }) {
  const notes = [];
  if (finding?.by_hand && !finding.mask_fits) {
    notes.push("The mask does not fit your trace, so only the lengths are given. Paint it to fit.");
  }
  if (finding?.values.open_canal) {
    notes.push("The canal is open throughout.");
  }
  if (!finding?.trace) {
    notes.push(whyNoLength(automatic, finding));
  } else if (!finding.scale_source) {
    notes.push("There is no scale, so lengths are in pixels. Set one with Scale.");
  }
  return notes;
}

function whyNoLength(automatic, finding) {
  if (finding?.corrected) {
    return `This mask can't be measured: ${finding.reason}.`;
  }
  const outcome = automatic.status === "failed" ? "Failed" : "Refused";
  return `${outcome}: ${automatic.reason}.`;
}

function measureTable({ automatic, finding }) {
  const distances = Object.entries(DISTANCES).map(([name, label]) => {
    const text = distanceText(finding.values, name);
    return text && tableRow(label, text);
  });
  return h(
    "table",
    {},
    distances,
    finding.scale_source && tableRow("Scale from", finding.scale_source),
    finding.corrected && tableRow("Automatic length", automatic.length_text),
  );
}

function tableRow(label, text) {
  return h("tr", {}, h("th", {}, label), h("td", {}, text));
}

/** In millimetres, or else in pixels. Null if the distance is unknown. */
function distanceText(values, name) {
  const millimetres = values[`${name}_mm`];
  if (millimetres != null) {
    return `${fixed(millimetres)} mm`;
  }
  const pixels = values[`${name}_px`];
  return pixels == null ? null : `${fixed(pixels, 0)} px`;
}
