// Every reader's answer for an image, the final result that they lead to, and the settling of a disagreement.
import { badge, button, h } from "./dom.js";

const ROLES = { open: "", blind: ", blind", settling: ", settling" };

/** `actions` has settle(settlement) and withdrawSettlement(). There is no section while the reader is the only one. */
export function readersSection({ readings, final, finding }, actions) {
  if (readings.every(isShownAnyway)) {
    return null;
  }
  const isDisputed = final.status === "disputed";
  const hasSettled = readings.some((reading) => reading.is_own && reading.role === "settling");
  return h(
    "section.readers",
    {},
    h("h3", {}, "Readers"),
    finalResult(final),
    h(
      "ul",
      {},
      readings.map((reading) => readingItem(reading, isDisputed && actions.settle)),
    ),
    isDisputed && finding?.trace && button(`Settle at the ${finding.length_text} shown`, () => actions.settle({})),
    isDisputed && button("Settle as rejected", () => actions.settle({ verdict: "rejected" })),
    hasSettled && button("Withdraw my settlement", actions.withdrawSettlement),
  );
}

/** The reader's own finding, which the rest of the panel is about. */
export function isShownAnyway(reading) {
  return reading.is_own && reading.role === "open";
}

function finalResult({ status, reason, length_text: length, short }) {
  if (status === "measured") {
    return h("p", { id: "final" }, "Final length: ", h("b", {}, length), " ", short && badge("short"));
  }
  return h(status === "disputed" ? "p.note.alert" : "p", { id: "final" }, `No final length: ${reason}.`);
}

function readingItem(reading, settle) {
  const { reader, role, verdict, time } = reading;
  const answer = verdict === "rejected" ? "rejected" : reading.length_text;
  const details = [
    !verdict && "not accepted",
    reading.frame > 0 && `frame ${reading.frame}`,
    time && new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }),
  ];
  const useIt = { onclick: () => settle({ reader, role }), "aria-label": `Settle with this: ${answer}, by ${reader}` };
  return h(
    "li",
    {},
    h(
      "span",
      {},
      `${reader}${ROLES[role]}: `,
      h("b", {}, answer),
      h("div.soft", {}, details.filter(Boolean).join(", ")),
    ),
    settle && verdict === "accepted" && h("button", useIt, "Settle with this"),
  );
}
