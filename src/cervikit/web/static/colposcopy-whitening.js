// The whitening curves of a sequence and of the reader's regions, or the reason why there are none.
import { download } from "./api.js";
import { button, chart, h, note } from "./dom.js";
import { fixed } from "./numbers.js";

const NO_DIAGNOSIS = "Whitening is a change of colour, and no diagnosis.";
const NO_BASELINE = "No baseline was given, so this is relative to the first frame.";
const LIGHT_UNKNOWN =
  "An earlier release made these curves without knowing the light's colour, " +
  "so they may show a change in white balance. Align the sequence again.";
const MAX_NAME_LENGTH = 40;

/** `open` is an OpenSequence. */
export function whiteningSection(open) {
  const { sequence } = open;
  if (!sequence.chart) {
    return note(
      sequence.reason ? `Nothing was aligned: ${sequence.reason}.` : `There are no curves: ${sequence.no_whitening}.`,
    );
  }
  const rows = sequence.measures.map((measures) => {
    const region = sequence.drawn.find(({ name }) => name === measures.region);
    return { ...measures, heading: region && regionControls(open, region) };
  });
  const exporting = button("Export the regions", () => download(`${open.path}/regions.csv`));
  exporting.dataset.focus = "export";
  return [
    chart(sequence.chart, "Whitening curves of the regions in the table below"),
    measuresTable("regions", rows, sequence.time_unit),
    h("div.row", {}, exporting),
    sequence.relative_to !== "baseline" && note(NO_BASELINE),
    !sequence.light_colour_from && note(LIGHT_UNKNOWN),
    h("p.soft", {}, NO_DIAGNOSIS),
  ];
}

/** Each row has a `region`'s name or a `heading` in its place, and its measures or the `reason` for none. */
export function measuresTable(id, rows, timeUnit) {
  const unit = timeUnit === "seconds" ? "s" : "frame";
  const headings = ["Region", "Peak, %", `Time to peak, ${unit}`, `Area, %\u00a0×\u00a0${unit}`, `Decay, %/${unit}`];
  const cells = rows.map((row) => [
    row.heading ?? row.region,
    fixed(row.peak),
    fixed(row.time_to_peak),
    fixed(row.area, 0),
    fixed(row.decay, 2),
  ]);
  const reasons = rows.filter((row) => row.reason).map((row) => note(`No measures for ${row.region}: ${row.reason}.`));
  return [table(id, headings, cells), reasons];
}

/** The first cell of each row heads it. */
export function table(id, headings, rows) {
  const head = headings.map((heading) => h("th", { scope: "col" }, heading));
  const body = rows.map(([first, ...others]) => {
    const cells = others.map((cell) => h("td", {}, cell));
    return h("tr", {}, h("th", { scope: "row" }, first), cells);
  });
  return h("table.measures", { id }, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body));
}

function regionControls(open, region) {
  const place = open.sequence.drawn.indexOf(region);
  async function rename({ target }) {
    try {
      await open.renameRegion(region, target.value);
    } finally {
      target.value = region.name; // if it was saved, this box has been replaced
    }
  }
  // A double click would go on to the next region's button, which takes this one's place.
  const remove = (event) => event.detail < 2 && open.removeRegion(region);
  return h(
    "span.row",
    {},
    h("input", {
      value: region.name,
      maxlength: MAX_NAME_LENGTH,
      "aria-label": `Name of ${region.name}`,
      "data-focus": `name ${place}`,
      onchange: rename,
    }),
    h("button", { "aria-label": `Remove ${region.name}`, "data-focus": `remove ${place}`, onclick: remove }, "×"),
  );
}
