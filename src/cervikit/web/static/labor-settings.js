// The boxes that choose the model, and that say how stations and times are written, be they typed or loaded.
import { h, labelled, select } from "./dom.js";
import { changeSetting, RULES_ONLY, readingOf, store } from "./labor-store.js";

const STATION_SCALES = [
  ["", "fifths, or as a table says"],
  ["fifths", "fifths, −5 to +5"],
  ["thirds", "thirds, −3 to +3"],
];
const DATE_ORDERS = [
  ["", "only if plain"],
  ["dmy", "day first"],
  ["mdy", "month first"],
];

/** They change the store's settings. `onChange` is told whether the setting `isBeingTyped`. */
export function settingBoxes(models, onChange) {
  const { settings } = store;
  const choices = modelChoices(models);
  if (!choices.some(([name]) => name === settings.model)) {
    settings.model = ""; // it was chosen before the server was started again
  }
  function boundTo(name) {
    const oninput = ({ target }) => {
      changeSetting(name, target.value);
      onChange({ isBeingTyped: target.matches("input") });
    };
    return { id: name, oninput };
  }
  const zones = Intl.supportedValuesOf("timeZone").map((value) => h("option", { value }));
  const zone = { ...boundTo("timezone"), list: "zones", placeholder: "none given" };
  return [
    labelled("Model", select(choices, boundTo("model"), settings.model)),
    labelled("Station in", select(STATION_SCALES, boundTo("station"))),
    labelled("Date order", select(DATE_ORDERS, boundTo("date_order"))),
    labelled("Time zone", h("input", zone)),
    h("datalist", { id: "zones" }, zones),
  ];
}

/** Make the boxes within `view` say how this entry is read. */
export function showSettings(view, entry) {
  for (const [name, value] of Object.entries(readingOf(entry))) {
    const box = view.querySelector(`#${name}`);
    if (box.value !== value) {
      box.value = value; // not otherwise, as it may have the keyboard's focus
    }
  }
}

function modelChoices(models) {
  const fitted = models.map(({ name, births, simulated }) => [
    name,
    `${name}: ${births} ${simulated ? "SIMULATED births" : "births"}`,
  ]);
  return [["", "Choose…"], ...fitted, [RULES_ONLY, "None: time rules only"]];
}
