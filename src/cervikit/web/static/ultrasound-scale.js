// The Scale tool's controls: the known distance, and what the scale is for.
import { fill, h } from "./dom.js";
import { decimalInput, numberIn } from "./numbers.js";

const SCOPES = {
  cine: "for the whole cine",
  image: "for this image",
  unscaled: "for every file without a scale",
  upload: "for every file of this upload",
};

export class ScaleForm {
  #millimetres = decimalInput({ placeholder: "mm", "aria-label": "Distance in mm" });
  #scope = h("select", { "aria-label": "The scale is" });
  #isUpload;
  elements = [this.#millimetres, this.#scope];

  /** `onEnter` is called for the Enter key in the box. */
  constructor(isUpload, onEnter) {
    this.#isUpload = isUpload;
    this.#millimetres.addEventListener("keydown", (event) => event.key === "Enter" && onEnter());
  }

  /** One of SCOPES. */
  get scope() {
    return this.#scope.value;
  }

  get millimetres() {
    const distance = numberIn(this.#millimetres);
    if (distance === null) {
      throw new Error("Give the distance between your two marks, in millimetres.");
    }
    return distance;
  }

  /** Nothing is kept from the last use, so that no digit of it ends up in the next distance. */
  reset(isCine) {
    this.#millimetres.value = "";
    const scopes = [isCine && "cine", "image", ...(this.#isUpload ? ["unscaled", "upload"] : [])].filter(Boolean);
    fill(
      this.#scope,
      scopes.map((value) => h("option", { value }, SCOPES[value])),
    );
    this.#scope.hidden = scopes.length === 1;
  }

  /** What is typed next replaces what is in the box. */
  focus() {
    this.#millimetres.focus();
    this.#millimetres.select();
  }
}
