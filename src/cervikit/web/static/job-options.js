// The options of the job that measures or aligns an upload. The server's messages call them by these labels.
import { h, labelled, select } from "./dom.js";
import { decimalInput, numberIn } from "./numbers.js";

const SWAB = "swab";
const UTERUS_SIDES = [
  ["", "Find it in each image"],
  ["left", "Left of the image"],
  ["right", "Right of the image"],
];

/** The fields for an instrument's options, filled in with `values`, which are by their names in the API. */
export class OptionsForm {
  #fields;

  constructor(instrument, values = {}) {
    this.#fields = instrument === "ultrasound" ? ultrasoundFields(values) : colposcopyFields(values);
    const elements = Object.values(this.#fields).map((field) => field.element);
    this.element = h("div.options", {}, elements);
  }

  /** The options as they now stand, for `startJob`. Throws if one can't be read. */
  read() {
    return Object.fromEntries(Object.entries(this.#fields).map(([name, field]) => [name, field.read()]));
  }
}

// A field is its `element`, and a function to `read` its value.

function ultrasoundFields(values) {
  return {
    mm_per_pixel: numberField(
      "mm_per_pixel",
      values,
      "Millimetres per pixel",
      "For images without a scale of their own",
    ),
    override_scale: tickField("override_scale", values.override_scale, "Use it for images with a scale too"),
    uterus: choiceField("uterus", values, "Side of the uterus", UTERUS_SIDES),
  };
}

function colposcopyFields(values) {
  return {
    baseline: countField("baseline", values, "Frames before the acid", "Counted from the start"),
    acid_time: acidTimeField(values),
    interval: numberField("interval", values, "Seconds between photos", "If they have no times of their own"),
    every: numberField("every", values, "Seconds per frame of a video", "The best frame in each; default 1, 0 for all"),
    reference: countField("reference", values, "Reference frame", "Its number, from 0; default: the first good one"),
    fixed_light: tickField("fixed_light", values.fixed_light, "The camera's white balance is locked"),
  };
}

function numberField(name, values, label, hint) {
  const input = decimalInput({ name, value: values[name], "aria-label": label, "aria-description": hint });
  const element = h("div", {}, labelled(label, input), h("p.soft", {}, hint));
  return { element, input, read: () => numberIn(input) };
}

function countField(name, values, label, hint) {
  const field = numberField(name, values, label, hint);
  function read() {
    const count = field.read();
    if (count !== null && !(Number.isInteger(count) && count >= 0)) {
      throw new Error(`“${label}” needs a whole number, not “${field.input.value}”.`);
    }
    return count;
  }
  return { ...field, read };
}

function choiceField(name, values, label, choices) {
  const list = select(choices, { name }, values[name]);
  return { element: labelled(label, list), read: () => list.value || null };
}

function tickField(name, checked, label) {
  const input = h("input", { name, type: "checkbox", checked: Boolean(checked) });
  return { element: h("label.tick", {}, input, label), input, read: () => input.checked };
}

/** The acid's time is a number of seconds, or the moment at which a swab is seen. */
function acidTimeField({ acid_time: time }) {
  const bySwab = time === SWAB;
  const hint = "In seconds after the first frame";
  const seconds = numberField("acid_time", { acid_time: bySwab ? null : time }, "Time of the acid", hint);
  const swab = tickField(SWAB, bySwab, "The swab brings the acid");
  seconds.input.disabled = bySwab;
  swab.input.addEventListener("change", () => {
    seconds.input.disabled = swab.read();
  });
  return { element: h("div", {}, seconds.element, swab.element), read: () => (swab.read() ? SWAB : seconds.read()) };
}
