// Saving a reader's changes without overwriting what another tab did, and undoing them.
import { api } from "./api.js";
import { History } from "./history.js";

const CHANGED_ELSEWHERE = 409;

// A change is `{ route, method, body }`, for a route below its image's. One of the settlement has its own `revision`.
export const changes = {
  edit: (body) => ({ route: "review", body }),
  backToAutomatic: () => ({ route: "review", method: "DELETE" }),
  cineScale: (ruler) => ({ route: "cine-scale", body: { ruler } }),
  settle: (body, revision) => ({ route: "settlement", body, revision }),
  withdrawSettlement: (revision) => ({ route: "settlement", method: "DELETE", revision }),
};

/**
 * Each method that saves resolves to `{ image, error }`: the image as the server now has it, if that is known, and the
 * error if the change was not saved. There are both where the image was changed elsewhere first.
 */
export class Reviews {
  /** What went wrong with the last save, as sentences. */
  problems = [];
  history = new History();

  #slides;
  #revisions = new Map(); // by an image's key: the revision that the reader last saw or made

  constructor(slides) {
    this.#slides = slides;
  }

  noteSeen(image) {
    this.#revisions.set(image.key, image.revision);
  }

  async save(key, change) {
    const outcome = await this.#send(key, { revision: this.#revisions.get(key), ...change });
    if (!outcome.error) {
      this.history.record(stepBack(outcome.image));
    }
    return outcome;
  }

  undo() {
    return this.#restore(this.history.previous, (step) => this.history.undo(step));
  }

  redo() {
    return this.#restore(this.history.next, (step) => this.history.redo(step));
  }

  async #restore({ key, state, revision }, moveInHistory) {
    const outcome = await this.#send(key, { route: "restore", body: { state }, revision });
    if (!outcome.error) {
      moveInHistory(stepBack(outcome.image));
    } else if (outcome.error.status === CHANGED_ELSEWHERE) {
      this.history = new History(); // this step can never be taken, and would bar all the others
    }
    return outcome;
  }

  async #send(key, { route, method, body, revision }) {
    const path = this.#slides.pathOf(key);
    const request = body ? { json: { ...body, revision } } : { method, query: { revision } };
    try {
      const image = await api(`${path}/${route}`, request);
      this.noteSeen(image);
      this.problems = image.problems.map((problem) => `The review is saved, but ${problem}.`);
      return { image, error: null };
    } catch (error) {
      this.problems = [`Not saved: ${error.message}`];
      // If this fails too, it is still the lost edit that the reader must hear of.
      const image = error.status === CHANGED_ELSEWHERE ? await api(path).catch(() => null) : null;
      return { image, error };
    }
  }
}

/** What takes back the change that this image was the answer to. */
function stepBack({ key, before, revision }) {
  return { key, state: before, revision };
}
