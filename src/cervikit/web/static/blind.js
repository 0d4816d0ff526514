// The first view of a blind reader, where there are several sets of results to read.
import { api } from "./api.js";
import { h } from "./dom.js";
import { fragmentOf } from "./page.js";

export async function blindView() {
  const { runs } = await api("runs");
  const items = runs.map((run) => h("li", {}, h("a", { href: fragmentOf(run) }, run.title)));
  return h("section.page", {}, h("h1", {}, "Choose what to read"), h("ul.runs", {}, items));
}
