// A sequence's lesions and os, whose review they follow, and the ways back to another result.
import { download } from "./api.js";
import { measuresTable, table } from "./colposcopy-whitening.js";
import { chart, h, note } from "./dom.js";
import { fixed, UNKNOWN } from "./numbers.js";

const NO_DIAGNOSIS = "A lesion here is an area that whitens more than the rest. It is not graded, and is no diagnosis.";
const CONFIRM_AUTOMATIC =
  "Go back to the automatic cervix, os and lesions? Your own corrections go, and other readers' reviews are kept.";

/** `open` is an OpenSequence of this `run`. */
export function lesionsSection(open, run) {
  const { sequence } = open;
  if (!sequence.outlines) {
    return note(`Nothing was aligned: ${sequence.reason}.`);
  }
  return [corrections(open, run), osRow(open), lesionResults(sequence), h("p.soft", {}, NO_DIAGNOSIS)];
}

/** Whose result is shown. */
export function resultLine({ signed, corrected }) {
  if (!signed) {
    return "The automatic result.";
  }
  const what = corrected.length > 0 ? `Corrected (${corrected.join(", ")})` : "The automatic result, as chosen";
  return `${what} by ${signedText(signed.reader, signed.reviewed_at)}.`;
}

function signedText(reader, time) {
  const name = reader === "unnamed" ? "an unnamed reader" : reader;
  return time ? `${name}, ${new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}` : name;
}

function lesionResults(sequence) {
  if (!sequence.lesions) {
    return note(`Lesions were not searched for: ${sequence.no_lesions ?? "an earlier release made these results"}.`);
  }
  const { found, background, seen_share: seenShare } = sequence.lesions;
  const searched = seenShare != null && ` ${fixed(100 * seenShare, 0)}% of the cervix could be searched.`;
  const count = h("p", { id: "lesion-count" }, h("b", {}, countText(found.length)), searched);
  if (found.length === 0) {
    return count;
  }
  const curves = found.map((lesion) => ({ ...lesion, region: `lesion ${lesion.lesion}` }));
  const headings = ["Lesion", "Of the cervix, %", "Quadrants", "O'clock", "From the os, px", "Margin"];
  return [
    count,
    table("lesions", headings, found.map(placeCells)),
    sequence.lesion_chart && [
      chart(sequence.lesion_chart, "Whitening curves of the lesions in the table below"),
      measuresTable("lesion-curves", [...curves, { ...background, region: "background" }], sequence.time_unit),
    ],
  ];
}

function countText(count) {
  return count === 1 ? "1 lesion." : `${count || "No"} lesions.`;
}

function placeCells(lesion) {
  return [
    lesion.lesion,
    fixed(lesion.share == null ? null : 100 * lesion.share),
    lesion.quadrants ?? UNKNOWN,
    clockText(lesion),
    fixed(lesion.os_distance_px, 0),
    fixed(lesion.margin_sharpness, 2),
  ];
}

function clockText({ clock_from: from, clock_to: to, clock_centre: centre }) {
  if (from == null) {
    return UNKNOWN;
  }
  return centre == null ? "all round" : `${fixed(from)}–${fixed(to)}`;
}

function osRow(open) {
  const { os, corrected = [], not_correctable: notCorrectable } = open.sequence;
  const isHidden = !os && corrected.includes("os");
  const noOs = isHidden ? "The os is marked as hidden." : "No os was found.";
  const text = os ? `The os is at ${fixed(os[0], 0)}, ${fixed(os[1], 0)}.` : noOs;
  const canHide = !notCorrectable && !isHidden;
  return h("div.row", {}, h("p", { id: "os" }, text), canHide && action("Mark the os hidden", () => open.setOs(null)));
}

function corrections(open, run) {
  const { reviews, corrected = [], not_correctable: notCorrectable } = open.sequence;
  const backToAutomatic = () => confirm(CONFIRM_AUTOMATIC) && open.backToAutomatic();
  const exportSet = () => download(`runs/${run.id}/outlines.zip`);
  const items = reviews.map((review, place) => reviewItem(open, review, place === 0));
  return [
    notCorrectable && note(`This sequence can't be corrected: ${notCorrectable}.`),
    reviews.length > 1 && h("ul.reviews", { "aria-label": "Reviews" }, items),
    h(
      "div.row",
      {},
      !notCorrectable && corrected.length > 0 && action("Back to automatic", backToAutomatic),
      corrected.includes("cervix") && action("Export a training set", exportSet),
    ),
  ];
}

function reviewItem(open, review, isFinal) {
  const text = `${signedText(review.reader, review.time)}: ${review.corrected.join(", ") || "no correction"}`;
  const adopt = action("Make this final", () => open.adopt(review));
  const canAdopt = !open.sequence.not_correctable;
  return h("li.row", {}, h("span", {}, text), isFinal ? h("b", {}, "final") : canAdopt && adopt);
}

function action(text, onclick) {
  return h("button", { onclick, "data-focus": text }, text);
}
