// Undo and redo. A state is whatever its owner needs to put things back as they were.

export class History {
  #earlier = [];
  #later = [];

  get canUndo() {
    return this.#earlier.length > 0;
  }

  get canRedo() {
    return this.#later.length > 0;
  }

  /** The state that `undo` would give, for an owner that must reach it before it counts as undone. */
  get previous() {
    return this.#earlier.at(-1);
  }

  /** The state that `redo` would give. */
  get next() {
    return this.#later.at(-1);
  }

  /** Call this for each edit, with the state before it. What was undone can then no longer be redone. */
  record(before) {
    this.#earlier.push(before);
    this.#later = [];
  }

  /** The state to go back to, or undefined if there is none. */
  undo(current) {
    if (this.canUndo) {
      this.#later.push(current);
    }
    return this.#earlier.pop();
  }

  /** The state to go on to, or undefined if there is none. */
  redo(current) {
    if (this.canRedo) {
      this.#earlier.push(current);
    }
    return this.#later.pop();
  }
}
