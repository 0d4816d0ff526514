// The panel beside the picture: what to know about the sequence, and then its regions or its lesions.
import { lesionsSection, resultLine } from "./colposcopy-lesions.js";
import { whiteningSection } from "./colposcopy-whitening.js";
import { choiceButtons, fill, h, note } from "./dom.js";

const SECTIONS = { regions: "Regions", lesions: "Lesions" };
const NOT_ALIGNED = "This frame is not aligned, so it is in no curve. Choose an aligned frame to see the results.";

export class ResultsPanel {
  #run;
  #open = null;
  #shownSequence = null;
  #section = "regions";
  #tabs = h("div.group", { role: "group", "aria-label": "Results" });
  #about = h("div.curves");
  #results = h("div.curves", { id: "results", tabindex: -1 });
  #notAligned = h("p.note", { id: "no-curves" }, NOT_ALIGNED);

  constructor(run) {
    this.#run = run;
    this.element = h(
      "aside.panel",
      { "aria-label": "Results" },
      this.#tabs,
      this.#about,
      this.#notAligned,
      this.#results,
    );
    this.#drawTabs();
  }

  /** `open` is an OpenSequence. */
  show(open) {
    this.#open = open;
    if (open.sequence !== this.#shownSequence) {
      this.#draw();
    }
  }

  /** "regions" or "lesions". */
  choose(section) {
    this.#section = section;
    this.#drawTabs();
    this.#draw();
  }

  /** Hide the results while a frame is shown that has no part in them. */
  setFrameIsApart(isApart) {
    this.#results.hidden = isApart;
    this.#notAligned.hidden = !isApart;
  }

  #drawTabs() {
    const buttons = choiceButtons(Object.entries(SECTIONS), this.#section, (section) => this.choose(section));
    fill(this.#tabs, buttons);
  }

  #draw() {
    const { sequence } = this.#open;
    this.#shownSequence = sequence;
    fill(
      this.#about,
      sequence.outlines && h("p", { id: "whose" }, resultLine(sequence)),
      sequence.idle_work.map((text) => note(`${text}.`)),
      sequence.notes?.map((text) => note(`Note: ${text}.`)),
    );
    const section = this.#section === "regions" ? whiteningSection(this.#open) : lesionsSection(this.#open, this.#run);
    refill(this.#results, section);
  }
}

/** Like `fill`, but the focus goes to the control with the same `data-focus`, or else stays in the element. */
function refill(element, content) {
  const hadFocus = element.contains(document.activeElement);
  const key = document.activeElement.dataset.focus;
  fill(element, content);
  if (hadFocus) {
    const controls = [...element.querySelectorAll("[data-focus]")];
    const successor = controls.find((control) => control.dataset.focus === key) ?? element;
    successor.focus({ preventScroll: true });
  }
}
