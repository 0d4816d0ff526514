// The work list: one entry for each ultrasound file, visit by visit, with a filter and a search.
import { api } from "./api.js";
import { badge, button, fill, h, select } from "./dom.js";
import { visitName } from "./ultrasound-visit.js";

const ENTRIES_PER_REQUEST = 1000;
const ENTRIES_ON_SCREEN = 100;
const SHORT_CONCERNS = ["may be open", "short", "may be short"];
const FILTERS = {
  all: { label: "All files", keeps: () => true, blind: true },
  open: { label: "Not reviewed yet", keeps: isOpen, blind: true },
  done: { label: "Reviewed", keeps: (entry) => entry.done, blind: true },
  corrected: { label: "Corrected, not accepted", keeps: (entry) => entry.review === "corrected", blind: true },
  short: { label: "Short, or may be", keeps: (entry) => entry.short || SHORT_CONCERNS.includes(entry.concern) },
  refused: { label: "No length", keeps: (entry) => entry.to_review && entry.length_px == null },
  disputed: { label: "Readers disagree", keeps: (entry) => entry.disputed },
  other: { label: "No cervix, or failed", keeps: (entry) => !entry.to_review },
};

export class WorkList {
  #entries = new Map(); // by file, in the server's order
  #listed = []; // the files that passed the filter when it was last set, so that none vanishes under the reader's hand
  #current = null; // the file on the screen
  #start = 0; // of the listed files that are drawn
  #onChoose;
  #progress = h("p.soft", { id: "progress", role: "status" });
  #search = h("input", { type: "search", placeholder: "Search", "aria-label": "Search files and visits" });
  #filter;
  #list = h("ol.work.by-visit", { "aria-label": "Files" });

  /** `onChoose(entry)` is called when the reader picks one. */
  constructor(isBlind, onChoose) {
    this.#onChoose = onChoose;
    const offered = Object.entries(FILTERS).filter(([, filter]) => filter.blind || !isBlind);
    this.#filter = select(
      offered.map(([name, { label }]) => [name, label]),
      { "aria-label": "Show" },
    );
    this.#filter.addEventListener("change", () => this.#narrow());
    this.#search.addEventListener("input", () => this.#narrow());
    this.#search.addEventListener("keydown", (event) => event.key === "Enter" && this.#openFirstMatch());
    this.elements = [this.#progress, this.#filter, this.#search, this.#list];
  }

  /** The first entry that waits for a verdict, or else the first of all. Undefined if there is none. */
  get firstUnreviewed() {
    const entries = [...this.#entries.values()];
    return entries.find(isOpen) ?? entries[0];
  }

  get current() {
    return this.#entries.get(this.#current);
  }

  async load(runPath) {
    const fetchFrom = (offset) => api(`${runPath}/images`, { query: { offset, limit: ENTRIES_PER_REQUEST } });
    const requests = [await fetchFrom(0)];
    for (let offset = ENTRIES_PER_REQUEST; offset < requests[0].total; offset += ENTRIES_PER_REQUEST) {
      requests.push(fetchFrom(offset));
    }
    const entries = (await Promise.all(requests)).flatMap((page) => page.images);
    this.#entries = new Map(entries.map((entry) => [entry.file, entry]));
    this.#listed = [...this.#entries.keys()];
  }

  /** The listed entry so many places on, or undefined. From a file that is not listed, the next is the first. */
  neighbour(places) {
    return this.#entries.get(this.#listed[this.#listed.indexOf(this.#current) + places]);
  }

  /** Take in the entries that come with an image. The order stays as it was. */
  update(image) {
    for (const entry of [image.entry, ...image.copies]) {
      this.#entries.set(entry.file, entry);
    }
  }

  /** Mark the file that is on the screen, and bring it into view. */
  show(file) {
    const hasMoved = file !== this.#current;
    this.#current = file;
    if (hasMoved) {
      this.#turnToCurrent();
    }
    this.#draw();
    if (hasMoved) {
      this.#scrollToCurrent();
    }
  }

  #narrow() {
    const words = this.#search.value.toLowerCase().split(/\s+/);
    const { keeps } = FILTERS[this.#filter.value];
    const matches = (entry) => {
      const text = `${entry.file} ${headingOf(entry)}`.toLowerCase();
      return words.every((word) => text.includes(word));
    };
    const entries = [...this.#entries.values()].filter((entry) => keeps(entry) && matches(entry));
    this.#listed = entries.map((entry) => entry.file);
    this.#turnToCurrent();
    this.#draw();
    this.#scrollToCurrent();
  }

  #scrollToCurrent() {
    this.#list.querySelector(".on")?.scrollIntoView({ block: "nearest" });
  }

  #openFirstMatch() {
    if (this.#listed.length > 0) {
      this.#search.blur();
      this.#onChoose(this.#entries.get(this.#listed[0]));
    }
  }

  #turnToCurrent() {
    const position = Math.max(this.#listed.indexOf(this.#current), 0);
    this.#start = position - (position % ENTRIES_ON_SCREEN);
  }

  #draw() {
    const hadFocus = this.#list.contains(document.activeElement);
    const end = this.#start + ENTRIES_ON_SCREEN;
    const entries = this.#listed.slice(this.#start, end).map((file) => this.#entries.get(file));
    // One entry takes the Tab key, and the arrows lead to the others.
    const tabbable = entries.find((entry) => entry.file === this.#current) ?? entries[0];
    fill(
      this.#list,
      this.#start > 0 && this.#turner("Show earlier", this.#start - ENTRIES_ON_SCREEN),
      entries.map((entry, index) => [heading(entry, entries[index - 1]), this.#item(entry, entry === tabbable)]),
      end < this.#listed.length && this.#turner("Show more", end),
      entries.length === 0 && h("li.heading", {}, "No file matches."),
    );
    if (hadFocus) {
      this.#list.querySelector(".entry[tabindex='0']")?.focus({ preventScroll: true });
    }
    fill(this.#progress, progressText([...this.#entries.values()]));
  }

  #turner(text, start) {
    const turn = () => {
      this.#start = start;
      this.#draw();
      this.#list.scrollTop = 0;
    };
    return h("li", {}, button(text, turn));
  }

  #item(entry, isTabbable) {
    const isCurrent = entry.file === this.#current;
    const attributes = { onclick: () => this.#onChoose(entry), tabindex: isTabbable ? 0 : -1 };
    const content = h(
      "button.entry",
      { ...attributes, "aria-current": isCurrent && "true" },
      h("span.file", {}, entry.visit || !entry.to_review ? entry.file : entry.file.split("/").at(-1)),
      h("span.soft", {}, entry.length_text, entry.frames > 1 && `, ${entry.frames} frames`),
      badgesOf(entry).map(badge),
    );
    return h(isCurrent ? "li.on" : "li", {}, content);
  }
}

function isOpen(entry) {
  return entry.to_review && !entry.done;
}

/** "Short" goes by the final length, so it stays after a review. The model's other concerns end with one. */
function badgesOf({ short, concern, review, disputed }) {
  const standingConcern = !review && !disputed && concern !== "short" && concern;
  return [short && "short", standingConcern, review, disputed && "disputed"];
}

function headingOf(entry) {
  if (!entry.to_review) {
    return "No review needed";
  }
  return entry.visit ? visitName(entry.visit) : entry.file.split("/").slice(0, -1).join("/");
}

function heading(entry, previous) {
  const text = headingOf(entry);
  const isNew = previous ? text !== headingOf(previous) : text !== "";
  return isNew && h("li.heading", {}, text || "Other files");
}

function progressText(entries) {
  const toReview = entries.filter((entry) => entry.to_review);
  const done = toReview.filter((entry) => entry.done).length;
  const failed = entries.filter((entry) => entry.concern === "failed").length;
  const withoutCervix = entries.length - toReview.length - failed;
  const disputed = entries.filter((entry) => entry.disputed).length;
  const parts = [
    `${done} of ${toReview.length} reviewed`,
    disputed > 0 && `${disputed} disputed`,
    withoutCervix > 0 && `${withoutCervix} with no cervix`,
    failed > 0 && `${failed} failed`,
  ];
  return parts.filter(Boolean).join("; ");
}
