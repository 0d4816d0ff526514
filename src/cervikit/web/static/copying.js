// Copying chosen files to an upload. The server is told of them all first, so that it knows what an interruption lost.
//
// A chosen file is `{ name, file }`, as the drop zone gives it.
import { api } from "./api.js";
import { button, fill, h } from "./dom.js";
import { openDialog } from "./page.js";

const BYTES_PER_MB = 1e6;
const BY_NAME = new Intl.Collator("en", { numeric: true });

/** In the order of their names, so that an interruption loses the end of a sequence and leaves no gap in it. */
export function checkedAndSorted(files, maxBytes) {
  if (files.length === 0) {
    throw new Error("There is no file in what was chosen.");
  }
  const tooLarge = files.find(({ file }) => file.size > maxBytes);
  if (tooLarge) {
    throw new Error(
      `${tooLarge.name} is over ${maxBytes / BYTES_PER_MB} MB, which is the most that the page takes. ` +
        "Leave it out, or cut it into shorter clips.",
    );
  }
  return files.toSorted((first, second) => BY_NAME.compare(first.name, second.name));
}

/** What the server is told of a file before it is sent. */
export function announced({ name, file }) {
  return { name, size: file.size, modified: file.lastModified };
}

/** Copy more files to an upload. They may be those of an interrupted choice. Resolves as `copyFiles` does. */
export async function addFiles(run, chosen) {
  const listing = await api(`runs/${run.id}/files`);
  const { awaited, others } = sortOut(checkedAndSorted(chosen, listing.most_upload_bytes), listing);
  if (others.length > 0) {
    await api(`runs/${run.id}/expect`, { json: { expected: others.map(announced) } });
  }
  return copyFiles(run, [...awaited, ...others]);
}

/** Divide chosen files into those that are missing and others. Those of the same choice that arrived are in neither. */
function sortOut(files, { kept, missing }) {
  const arrived = kept.map((file) => file.chosen);
  const find = finderAmong([...missing, ...arrived]);
  const missingEntries = new Set(missing);
  if (!files.some((chosen) => missingEntries.has(find(chosen)))) {
    // Another file may have the name, size and date of one that is there. The server compares their content.
    return { awaited: [], others: files };
  }
  const awaited = [];
  const others = [];
  for (const chosen of files) {
    const entry = find(chosen);
    if (missingEntries.has(entry)) {
      awaited.push({ name: entry.name, file: chosen.file });
    } else if (!entry) {
      others.push(chosen);
    }
  }
  return { awaited, others };
}

/** A function that finds a chosen file among `known` ones. It may be chosen with its folder one time, and alone the next. */
function finderAmong(known) {
  const keyOf = ({ name, size, modified }) => `${size} ${modified} ${name.split("/").at(-1)}`;
  const byKey = Map.groupBy(known, keyOf);
  return (chosen) => {
    const alike = byKey.get(keyOf(announced(chosen))) ?? [];
    const byEnding = alike.filter(({ name }) => name.endsWith(`/${chosen.name}`) || chosen.name.endsWith(`/${name}`));
    return alike.find(({ name }) => name === chosen.name) ?? (byEnding.length === 1 ? byEnding[0] : undefined);
  };
}

/** Send files that the server expects, behind a progress bar. Resolves to false if the user cancels. */
export async function copyFiles(run, files) {
  const copying = new AbortController();
  const { signal } = copying;
  const bar = h("progress", { max: files.length, value: 0, "aria-label": "Files copied" });
  const caption = h("span.soft");
  const cancel = button("Cancel", () => copying.abort());
  const dialog = openDialog("Copying", h("div.status", {}, bar, caption, cancel));
  dialog.addEventListener("close", () => copying.abort());
  addEventListener("beforeunload", (event) => event.preventDefault(), { signal });
  try {
    for (const [done, chosen] of files.entries()) {
      bar.value = done;
      fill(caption, `${done} of ${files.length}`);
      await send(run, chosen, signal);
    }
    return true;
  } catch (error) {
    if (signal.aborted) {
      return false;
    }
    throw error;
  } finally {
    copying.abort();
    dialog.close();
  }
}

async function send(run, { name, file }, signal) {
  try {
    await api(`runs/${run.id}/files`, { method: "PUT", file, query: { name, modified: file.lastModified }, signal });
  } catch (error) {
    // To `fetch`, a file that was moved or changed since it was chosen is the same as a server that is gone.
    const isReadable = await file
      .slice(0, 1)
      .arrayBuffer()
      .catch(() => false);
    throw isReadable ? error : new Error(`${name} could not be read. It may have changed since it was chosen.`);
  }
}
