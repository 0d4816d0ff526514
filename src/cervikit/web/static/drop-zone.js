// A place to drop or choose files and folders.
import { fileButton, h } from "./dom.js";

/**
 * `description` says what to drop, and `id` is that of the input that chooses files.
 *
 * `onFiles` gets a list of `{ name, file }`, where the name includes the folders that were given.
 */
export function dropZone(description, onFiles, id = "files") {
  const onchange = (event) => onFiles(chosenFiles(event.target));
  const zone = h(
    "div.drop",
    {},
    h("b", {}, "Drop files here"),
    h("p.soft", {}, description),
    h(
      "div.row",
      {},
      fileButton("Choose files", { onchange, multiple: true, id }),
      fileButton("Choose a folder", { onchange, webkitdirectory: true }),
    ),
  );
  zone.addEventListener("dragover", () => zone.classList.add("on"));
  zone.addEventListener("dragleave", () => zone.classList.remove("on"));
  zone.addEventListener("drop", async (event) => {
    zone.classList.remove("on");
    await onFiles(await droppedFiles(event.dataTransfer));
  });
  return zone;
}

function chosenFiles(input) {
  const files = [...input.files].map((file) => ({ name: file.webkitRelativePath || file.name, file }));
  input.value = ""; // or choosing the same files again would be no change
  return files;
}

async function droppedFiles(dataTransfer) {
  // The browser empties the list when the event is over, so every item is taken before anything is awaited.
  const items = [...dataTransfer.items].filter((item) => item.kind === "file");
  const filesByItem = await Promise.all(items.map(filesOfItem));
  return filesByItem.flat();
}

function filesOfItem(item) {
  const entry = item.webkitGetAsEntry();
  if (entry) {
    return filesOfEntry(entry);
  }
  const file = item.getAsFile();
  return [{ name: file.name, file }];
}

/** A dropped file, or every file below a dropped folder. */
async function filesOfEntry(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [{ name: entry.fullPath.slice("/".length), file }];
  }
  const files = [];
  for (const child of await childrenOf(entry)) {
    files.push(...(await filesOfEntry(child)));
  }
  return files;
}

/** The browser lists a folder in batches, and ends with an empty one. */
async function childrenOf(folder) {
  const reader = folder.createReader();
  const children = [];
  let batch;
  do {
    batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    children.push(...batch);
  } while (batch.length > 0);
  return children;
}
