// The work list: one entry for each ultrasound file, doubtful ones first, fetched a page at a time.
import { api } from "./api.js";
import { badge, fill, h } from "./dom.js";
import { clamp } from "./numbers.js";

const ENTRIES_PER_PAGE = 200;

export class WorkList {
  /** Of the entry that is on the screen. */
  position = 0;

  #runPath;
  #onChoose;
  #onMore;
  #entries = [];
  #total = 0;
  #unreviewed = 0;
  #progress = h("p.soft");
  #list = h("ol.work");
  elements = [this.#progress, this.#list];

  /** `onChoose(position)` is called for a click on an entry, and `onMore()` for one on "Show more". */
  constructor(runPath, { onChoose, onMore }) {
    this.#runPath = runPath;
    this.#onChoose = onChoose;
    this.#onMore = onMore;
  }

  get isEmpty() {
    return this.#total === 0;
  }

  /** The position of the first fetched entry without a review, or else 0. */
  get firstUnreviewed() {
    const position = this.#entries.findIndex((entry) => !entry.review);
    return Math.max(position, 0);
  }

  get #hasMore() {
    return this.#entries.length < this.#total;
  }

  /** The key of an entry's image: for a cine, that of its chosen frame. */
  keyAt(position) {
    return this.#entries[position].key;
  }

  async loadMore() {
    const query = { offset: this.#entries.length, limit: ENTRIES_PER_PAGE };
    const page = await api(`${this.#runPath}/images`, { query });
    this.#entries.push(...page.images);
    this.#total = page.total;
  }

  /** Fetch the next page if `position` lies beyond this one. Resolves to the nearest position that has an entry. */
  async loadUpTo(position) {
    if (position >= this.#entries.length && this.#hasMore) {
      await this.loadMore();
    }
    return clamp(position, 0, this.#entries.length - 1);
  }

  /** Take in the entry and the counts that come with an image. The order stays as it was. */
  update(image) {
    this.#unreviewed = image.reviews.open ?? 0;
    this.#entries = this.#entries.map((entry) => (entry.file === image.entry.file ? image.entry : entry));
  }

  draw() {
    const items = this.#entries.map((entry, position) => this.#item(entry, position));
    fill(this.#list, items, this.#hasMore && h("li", { onclick: this.#onMore }, "Show more"));
    items[this.position].scrollIntoView({ block: "nearest" });
    fill(this.#progress, `${this.#total - this.#unreviewed} of ${this.#total} reviewed; doubtful first`);
  }

  #item(entry, position) {
    return h(
      position === this.position ? "li.on" : "li",
      { onclick: () => this.#onChoose(position) },
      h("span.name", {}, entry.file),
      h("span.soft", {}, entry.length_text, entry.frames > 1 && `, ${entry.frames} frames`),
      badge(entry.review ?? entry.concern),
    );
  }
}
