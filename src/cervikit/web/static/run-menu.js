// What belongs to a run as a whole, for the side bar of its view.
import { h } from "./dom.js";
import { passedOver } from "./uploads.js";

export function runMenu(run) {
  return h("div.run-menu", {}, passedOver(run));
}
