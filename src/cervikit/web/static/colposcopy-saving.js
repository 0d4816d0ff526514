// An open sequence and the reader's changes to it. They are saved one after another, and each can be undone.
import { api } from "./api.js";
import { History } from "./history.js";

const CONFLICT = 409;
const AUTOMATIC = { cervix: null, lesions: null, os: null, os_is_hidden: false };
const CONFIRM_REPLACING =
  "Another reader's review is newer than yours. Your change starts from the result that is shown, " +
  "and replaces your own earlier review. Go on?";
const CONFIRM_ADOPTING = "A copy of this review replaces your own, and becomes the final one. Go on?";

export class OpenSequence {
  #onChange;
  #history = new History();
  #queue = Promise.resolve();
  #waiting = 0;

  /** `sequence` is as the server describes it at `path`. `onChange` is called whenever there is more to show. */
  constructor(path, sequence, onChange) {
    this.path = path;
    this.sequence = sequence;
    this.#onChange = onChange;
  }

  get isSaving() {
    return this.#waiting > 0;
  }

  get canUndo() {
    return this.#history.canUndo;
  }

  get canRedo() {
    return this.#history.canRedo;
  }

  /** `frame` is the one that it was drawn on, or null for a map. */
  addRegion(points, frame) {
    return this.#edit(() => this.#send("POST", "regions", { points, frame, version: this.sequence.drawn_version }));
  }

  renameRegion(region, name) {
    return this.#editRegion(region, (regions, index) => regions.with(index, { ...region, name }));
  }

  removeRegion(region) {
    return this.#editRegion(region, (regions, index) => regions.toSpliced(index, 1));
  }

  addStroke(tool, points) {
    return this.#correct(() => this.#send("POST", "review/strokes", { tool, points, version: this.sequence.version }));
  }

  /** Null says that it is hidden. */
  setOs(point) {
    return this.#correct(() => this.#saveParts({ ...this.#state().parts, os: point, os_is_hidden: !point }));
  }

  /** Make a review's corrections the reader's own, and so the final ones. */
  adopt(review) {
    return this.#edit(() => {
      const replacesOwn = !review.is_own && hasOwnCorrections(this.sequence.reviews);
      return (!replacesOwn || confirm(CONFIRM_ADOPTING)) && this.#saveParts(review.parts);
    });
  }

  backToAutomatic() {
    return this.#correct(() => this.#saveParts(AUTOMATIC));
  }

  undo() {
    return this.#inTurn(async () => {
      const current = this.#state();
      await this.#restore(this.#history.previous ?? current);
      this.#history.undo(current);
    });
  }

  redo() {
    return this.#inTurn(async () => {
      const current = this.#state();
      await this.#restore(this.#history.next ?? current);
      this.#history.redo(current);
    });
  }

  #state() {
    const [final] = this.sequence.reviews;
    return { parts: final?.parts ?? AUTOMATIC, regions: this.sequence.drawn };
  }

  async #restore({ parts, regions }) {
    const current = this.#state();
    if (!isSame(parts, current.parts)) {
      await this.#saveParts(parts);
    }
    if (!isSame(regions, current.regions)) {
      await this.#saveRegions(regions);
    }
  }

  #editRegion(region, change) {
    return this.#edit(() => {
      // A change that was still being saved may have renamed the region, or removed it.
      const { drawn } = this.sequence;
      const named = drawn.findIndex((other) => isSame(other, region));
      const index = named >= 0 ? named : drawn.findIndex((other) => isSame(other.points, region.points));
      return index >= 0 && this.#saveRegions(change(drawn, index));
    });
  }

  #correct(save) {
    return this.#edit(() => {
      const [, ...older] = this.sequence.reviews;
      return (!hasOwnCorrections(older) || confirm(CONFIRM_REPLACING)) && save();
    });
  }

  #edit(save) {
    return this.#inTurn(async () => {
      const before = this.#state();
      const history = this.#history;
      await save();
      if (!isSame(before, this.#state())) {
        history.record(before);
      }
    });
  }

  async #inTurn(step) {
    // A conflict starts a new history. What was waiting behind it was meant for a result that is gone.
    const history = this.#history;
    const done = this.#queue.then(() => history === this.#history && step());
    this.#queue = done.catch(() => null);
    this.#waiting += 1;
    this.#onChange();
    try {
      await done;
    } finally {
      this.#waiting -= 1;
      this.#onChange();
    }
  }

  #saveParts(parts) {
    return this.#send("PUT", "review", { parts, version: this.sequence.version });
  }

  #saveRegions(regions) {
    return this.#send("PUT", "regions", { regions, version: this.sequence.drawn_version });
  }

  async #send(method, route, json) {
    let reply;
    try {
      reply = await api(`${this.path}/${route}`, { method, json });
    } catch (error) {
      if (error.status !== CONFLICT) {
        throw error;
      }
      this.#history = new History();
      this.sequence = await api(this.path);
      throw new Error(`${error.message}. It is now shown as it is stored.`);
    }
    // The reply also brings the part that was not sent. If another tab changed that, undoing would overwrite it.
    const otherVersion = route === "regions" ? "version" : "drawn_version";
    if (reply[otherVersion] !== this.sequence[otherVersion]) {
      this.#history = new History();
    }
    this.sequence = reply;
  }
}

function hasOwnCorrections(reviews) {
  return reviews.some((review) => review.is_own && review.corrected.length > 0);
}

function isSame(one, other) {
  return JSON.stringify(one) === JSON.stringify(other);
}
