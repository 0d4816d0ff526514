// Saving a labor as tables that this page and the command line read back.
import { api, datedName, saveFile } from "./api.js";
import { requestFor } from "./labor-store.js";

/** Returns what to tell the user. */
export async function saveLabor(entry) {
  const json = requestFor(entry);
  if (json.exams.length === 0) {
    return "There is no exam to save yet.";
  }
  const { exams, births } = await api("labor/save", { json });
  const examsName = saveTable(exams, `${json.birth} exams`);
  if (!births) {
    return `Saved among your downloads as ${examsName}.`;
  }
  const birthsName = saveTable(births, `${json.birth} births table`);
  return `Saved as two files among your downloads: ${examsName} and ${birthsName}. To read it back, give both.`;
}

/** Returns the file's name. The byte order mark tells a spreadsheet that the text is UTF-8. */
function saveTable(csv, what) {
  const name = datedName(what, "csv");
  saveFile(new Blob(["\ufeff", csv], { type: "text/csv" }), name);
  return name;
}
