// A small table of named values, for the panel.
import { h } from "./dom.js";

/** `facts` are pairs of a label and a text. One without a text is left out. */
export function factTable(facts) {
  const known = facts.filter(([, text]) => text);
  const rows = known.map(([label, text]) => h("tr", {}, h("th", { scope: "row" }, label), h("td", {}, text)));
  return rows.length > 0 && h("table", {}, rows);
}
