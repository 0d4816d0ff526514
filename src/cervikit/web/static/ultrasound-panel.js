// The panel beside an ultrasound image: its measures, what to know about them, and the reader's buttons.
import { badge, button, fill, h, note } from "./dom.js";
import { fixed, UNKNOWN } from "./numbers.js";
import { factTable } from "./ultrasound-facts.js";
import { isShownAnyway, readersSection } from "./ultrasound-readers.js";
import { visitSection } from "./ultrasound-visit.js";

const SHORT_MM = 25;
const SCALE_DIGITS = 4;
const KEYS = "Each change is saved at once. Ctrl+Z undo, Ctrl+Y redo, ↑ ↓ image, ← → frame, O overlay, + − zoom.";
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
  #isBlind;
  element = h("aside.panel", { "aria-label": "Result", tabindex: 0 });

  /** `actions` are the buttons', by the names that are used below and in ultrasound-readers.js. */
  constructor(isBlind, actions) {
    this.#isBlind = isBlind;
    this.#actions = actions;
  }

  /** `problems` are sentences about the last save. */
  show(image, problems) {
    const { automatic, finding } = image;
    const focused = this.#buttonWithFocus();
    fill(
      this.element,
      h("h2", {}, automatic.file),
      headline(finding),
      image.final && otherFinalNote(image),
      problems.map((text) => h("p.note.alert", { role: "alert" }, text)),
      this.#notesOn(image).map(note),
      finding && [measureTable(image), this.#verdictButtons(image)],
      image.readings && readersSection(image, this.#actions),
      image.visit && visitSection(image.visit),
      finding && this.#otherButtons(image),
      h("p.soft.keys", {}, KEYS),
    );
    if (focused) {
      const buttons = [...this.element.querySelectorAll("button")];
      (buttons.find((each) => each.textContent === focused) ?? this.element).focus();
    }
  }

  /** Its text, if the keyboard put the focus there. */
  #buttonWithFocus() {
    return this.element.querySelector("button:focus-visible")?.textContent;
  }

  #verdictButtons({ frames }) {
    const actions = this.#actions;
    const isCine = frames.length > 1;
    const accept = h("button.main", { onclick: actions.accept }, "Accept", h("kbd", {}, "A"));
    const reject = h("button", { onclick: actions.reject }, isCine ? "Reject cine" : "Reject", h("kbd", {}, "R"));
    return [h("div.row", {}, accept, reject), isCine && button("Leave out this frame", actions.rejectFrame)];
  }

  #otherButtons({ automatic, finding, final }) {
    const actions = this.#actions;
    const canHandOn = final?.status === "measured" && finding.trace;
    return [
      finding.by_hand && finding.has_mask && button("Use the mask's trace", actions.useMasksTrace),
      finding.own_review && button(this.#isBlind ? "Start this image again" : "Back to automatic", actions.startAgain),
      finding.scale_source?.endsWith("for the cine") && button("Remove the cine's scale", actions.removeCineScale),
      canHandOn && button("DICOM, FHIR and Slicer files", actions.downloadFiles),
      canHandOn && automatic.study_key && h("p.soft", {}, "The DICOM files carry the patient's identity."),
    ];
  }

  #notesOn({ automatic, finding, sonographer }) {
    const hasLength = finding?.values.length_px != null;
    const notes = [
      finding?.by_hand &&
        finding.has_mask &&
        !finding.mask_fits &&
        "The mask does not fit your trace, so only the lengths are given. Paint it to fit.",
      finding?.values.open_canal && "The canal is open throughout.",
      !hasLength && (this.#isBlind ? whatToDoBlind(finding) : whyNoLength(automatic, finding)),
      hasLength && !finding.scale_source && "There is no scale, so lengths are in pixels. Set one with Scale.",
      automatic.scale_note && `The file's scale was not used: ${automatic.scale_note}.`,
      sonographer?.mm <= SHORT_MM &&
        sonographer.mm != null &&
        !finding?.values.short &&
        `The sonographer's calipers give a short cervix: ${fixed(sonographer.mm)} mm.`,
      sonographer?.note && `Calipers: ${sonographer.note}.`,
    ];
    return notes.filter(Boolean);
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

/** The large length is the reader's own, or the model's. She must not take it for the one in the tables. */
function otherFinalNote({ final, readings }) {
  const deciding = readings.find((reading) => reading.is_final);
  if (final.status === "disputed") {
    return note("This is not the final length: the readers disagree.");
  }
  if (!deciding || isShownAnyway(deciding)) {
    return null;
  }
  return note(
    `The final result is ${deciding.reader}'s: ${final.status === "measured" ? final.length_text : "no length"}.`,
  );
}

function whatToDoBlind(finding) {
  if (!finding) {
    return "This frame has no picture. Choose another.";
  }
  return finding.reason ? `No length: ${finding.reason}.` : "Click along the canal, or reject the image.";
}

function whyNoLength(automatic, finding) {
  if (finding?.corrected && finding.reason !== automatic.reason) {
    return `This can't be measured: ${finding.reason}.`;
  }
  const outcome = automatic.status === "failed" ? "Failed" : "Refused";
  return `${outcome}: ${finding?.reason || automatic.reason}.`;
}

function measureTable({ automatic, finding, sonographer }) {
  const distances = Object.entries(DISTANCES).map(([name, label]) => [
    label,
    distanceText(finding.values[`${name}_mm`], finding.values[`${name}_px`]),
  ]);
  const calipers = sonographer?.confirmed === false ? "Sonographer, unconfirmed" : "Sonographer";
  return factTable([
    ...distances,
    [calipers, sonographer && distanceText(sonographer.mm, sonographer.px)],
    ["Automatic length", finding.corrected && automatic.length_text],
    ["Scale", finding.mm_per_pixel && scaleText(finding.mm_per_pixel)],
    ["Scale from", finding.scale_source === "option" ? "the settings" : finding.scale_source],
  ]);
}

function scaleText(sides) {
  const distinct = new Set(sides.map((side) => Number(side.toPrecision(SCALE_DIGITS))));
  return `${[...distinct].join(" × ")} mm/pixel`;
}

/** In millimetres, or else in pixels. Null if the distance is unknown. */
function distanceText(millimetres, pixels) {
  if (millimetres != null) {
    return `${fixed(millimetres)} mm`;
  }
  return pixels == null ? null : `${fixed(pixels, 0)} px`;
}
