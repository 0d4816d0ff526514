// Fetching ultrasound images with their pictures, and the next few ahead of time.
//
// An "image" is the server's description of one still or frame: its `key`, its `automatic` result, the reader's
// `finding` (null if there is no picture), its file's `entry` in the work list, a cine's `frames` and, unless the reader
// is blind, the other answers. A "slide" is `{ image, picture, mask }`, where the last two are loaded <img> elements.
import { address, api } from "./api.js";
import { h } from "./dom.js";

export class Slides {
  #runPath;
  #ahead = new Map(); // by an entry's file: the promise of its slide, or of null if that failed

  constructor(runPath) {
    this.#runPath = runPath;
  }

  pathOf(key) {
    return `${this.#runPath}/images/${key}`;
  }

  /** Start to load these entries of the work list, and forget any others. */
  loadAhead(entries) {
    const pairs = entries.map((entry) => [entry.file, this.#ahead.get(entry.file) ?? this.#quietly(entry)]);
    this.#ahead = new Map(pairs);
  }

  /** The promise of an entry's slide if it was loaded ahead, or else undefined. */
  ahead(entry) {
    return this.#ahead.get(entry.file);
  }

  /** What was loaded ahead must show what a save has changed: the image, its copies and its visit. */
  update(saved) {
    for (const { file } of [saved.entry, ...saved.copies]) {
      this.#ahead.delete(file);
    }
    for (const loading of this.#ahead.values()) {
      loading.then((slide) => slide && takeVisit(slide.image, saved));
    }
  }

  async ofEntry(entry) {
    const image = await api(this.pathOf(entry.key));
    // Another tab may have chosen another frame of this cine since the list was read.
    return image.entry.key === image.key ? this.of(image) : this.ofKey(image.entry.key);
  }

  async ofKey(key) {
    return this.of(await api(this.pathOf(key)));
  }

  /** An `earlier` slide of the same image gives its picture. */
  async of(image, earlier = null) {
    if (!image.finding) {
      return { image, picture: null, mask: null };
    }
    const path = this.pathOf(image.key);
    const kept = earlier?.image.key === image.key ? earlier.picture : null;
    // With the revision in its address, a changed mask is fetched again.
    const maskAddress = address(`${path}/mask.png`, { revision: image.revision });
    const [picture, mask] = await Promise.all([
      kept ?? loadPicture(address(`${path}/picture.png`), "Scan"),
      image.finding.has_mask ? loadPicture(maskAddress, "") : null,
    ]);
    return { image, picture, mask };
  }

  /** A failure is met again, and reported, when the reader gets there. */
  #quietly(entry) {
    return this.ofEntry(entry).catch(() => null);
  }
}

/** Give an image the newer account of its visit that came with another image of it. */
export function takeVisit(image, newer) {
  if (image.visit && image.visit.study === newer.visit?.study) {
    image.visit = newer.visit;
  }
}

/** Resolves to an <img> that is ready to be shown, or to null if there is no such picture. */
export function loadPicture(src, alt) {
  const picture = h("img", { src, alt, draggable: "false" });
  return new Promise((resolve) => {
    picture.addEventListener("load", () => resolve(picture));
    picture.addEventListener("error", () => resolve(null));
  });
}
