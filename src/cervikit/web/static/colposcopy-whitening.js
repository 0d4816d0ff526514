// The whitening curves of a sequence, with that of the user's own region, or the reason why there are none.
import { saveFile } from "./api.js";
import { button, chart, fill, h, note } from "./dom.js";
import { fixed } from "./numbers.js";

const HOW_TO = "Click or draw on the cervix for that place's curve. Whitening is a change of colour, and no diagnosis.";
const NO_BASELINE = "No baseline was given, so this is relative to the first frame.";
const NOT_ALIGNED = "This frame is not aligned, so it is in no curve. Choose an aligned frame to see the whitening.";
const LIGHT_UNKNOWN =
  "An earlier release made these curves without knowing the light's colour, " +
  "so they may show a change in white balance. Align the sequence again.";

export class WhiteningPanel {
  #curves = h("div.curves");
  #notAligned = h("p.note", { id: "no-curves" }, NOT_ALIGNED);
  elements = [this.#notAligned, this.#curves];

  /** `regionCurve` is the server's answer for a region that the user drew. */
  show(sequence, regionCurve = null) {
    if (!sequence.chart) {
      fill(this.#curves, note(whyNoCurves(sequence)));
      return;
    }
    fill(
      this.#curves,
      chart(regionCurve?.chart ?? sequence.chart, "Whitening curves"),
      regionCurve && regionSummary(regionCurve),
      h("p.soft", {}, HOW_TO),
      sequence.relative_to !== "baseline" && note(NO_BASELINE),
      !sequence.light_colour_from && note(LIGHT_UNKNOWN),
    );
  }

  /** Hide the curves while a frame is shown that has no part in them. */
  setFrameIsApart(isApart) {
    this.#curves.hidden = isApart;
    this.#notAligned.hidden = !isApart;
  }
}

function whyNoCurves(sequence) {
  if (sequence.reason) {
    return `Nothing was aligned: ${sequence.reason}.`;
  }
  return `There are no curves: ${sequence.no_whitening}.`;
}

function regionSummary({ curve, csv }) {
  const known = curve.map((row) => row.whitening).filter((whitening) => whitening != null);
  const peak = Math.max(...known);
  return h(
    "div.row",
    {},
    h("b", { id: "peak" }, `Your region peaks at ${fixed(peak)}%`),
    button("Export", () => saveFile(new Blob([csv]), "curve.csv")),
  );
}
