// The visit that an ultrasound image belongs to.
import { h, note } from "./dom.js";
import { fixed, UNKNOWN } from "./numbers.js";
import { factTable } from "./ultrasound-facts.js";

const DAYS_IN_A_WEEK = 7;

/** By the numbers of studies.csv, such as "Patient 3, visit 2, 22+4 weeks". */
export function visitName({ study, patient, number, gestational_age_days: days }) {
  const place = patient && number ? `Patient ${patient}, visit ${number}` : `Study ${study}`;
  return days ? `${place}, ${Math.floor(days / DAYS_IN_A_WEEK)}+${days % DAYS_IN_A_WEEK} weeks` : place;
}

export function visitSection(visit) {
  const { change_mm: change, sonographer_mm: theirs } = visit;
  const source = visit.sonographer_source === "sr" ? "report" : visit.sonographer_source;
  const facts = factTable([
    ["Visit's length", `${visit.length_text ?? UNKNOWN}${visit.short ? ", short" : ""}`],
    ["Since her last", change != null && `${change > 0 ? "+" : ""}${fixed(change)} mm`],
    [`Sonographer (${source})`, theirs != null && `${fixed(theirs)} mm`],
  ]);
  const notes = visit.notes.length > 0 && note(`This visit: ${visit.notes.join("; ")}.`);
  return h("section.visit", {}, h("h3", {}, visitName(visit)), facts, notes);
}
