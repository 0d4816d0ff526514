// The labors at hand and the settings. They outlive the view, so that nothing is lost by a look at another instrument.
//
// Those that were typed or changed here are also kept in sessionStorage, so that they outlive a reload but not the tab.

const STORAGE_KEY = "cervikit.labors";
const UNNAMED = "This labor";
export const RULES_ONLY = "rules";
const READING_SETTINGS = ["station", "date_order", "timezone"];

/**
 * An entry has a `labor` as the server takes it, and `isEdited`. One from a table also has that `table`'s name, and
 * the `problems` that were found in its rows. One that is edited has `reading`: the settings that it was typed under.
 */
export const store = {
  settings: { model: "", station: "", date_order: "", timezone: "" },
  entries: [],
  shown: null,
  isKept: true, // false once the browser has refused to keep them
};

export function isFilled(cells) {
  return Object.values(cells).some((text) => text.trim() !== "");
}

/** The name of the chosen model, or null for the time rules alone. */
export function chosenModel() {
  const { model } = store.settings;
  return model && model !== RULES_ONLY ? model : null;
}

/** How the entry's stations and times are written. */
export function readingOf(entry) {
  return entry.reading ?? Object.fromEntries(READING_SETTINGS.map((name) => [name, store.settings[name]]));
}

/** From now on it is kept, and a setting that is made for another labor does not change how it is read. */
export function markEdited(entry) {
  entry.isEdited = true;
  entry.reading = readingOf(entry);
}

export function changeSetting(name, value) {
  store.settings[name] = value;
  if (store.shown.reading && READING_SETTINGS.includes(name)) {
    store.shown.reading[name] = value;
  }
}

/** A table is read as the boxes say when it is chosen. */
export function adoptShownSettings() {
  Object.assign(store.settings, readingOf(store.shown));
}

/** What the server is sent. A box that is left empty yields to what the labor's table said. */
export function requestFor(entry) {
  const { labor } = entry;
  const settings = Object.entries(readingOf(entry)).map(([name, value]) => [name, value.trim() || labor[name] || null]);
  return {
    birth: labor.birth.trim() || UNNAMED,
    parity: labor.parity,
    exams: labor.exams.filter(isFilled),
    details: labor.details,
    model: chosenModel(),
    ...Object.fromEntries(settings),
  };
}

/** Show an empty labor. */
export function startLabor() {
  const names = new Set(store.entries.filter((entry) => entry.isEdited).map((entry) => entry.labor.birth));
  let birth = UNNAMED;
  for (let number = 2; names.has(birth); number++) {
    birth = `Labor ${number}`;
  }
  store.shown = { labor: { birth, parity: null, exams: [], details: {} }, isEdited: false };
  store.entries = [...store.entries.filter((entry) => entry.table || entry.isEdited), store.shown];
}

/** Put a table's births, as labor/table gives them, in place of the last one's. What was edited stays. */
export function replaceTable(name, { births = [], left_out: leftOut = [] }) {
  const loaded = [...births.map((labor) => ({ labor, problems: [] })), ...leftOut];
  for (const entry of loaded) {
    Object.assign(entry, { table: name, isEdited: false });
    for (const setting of READING_SETTINGS.filter((setting) => store.settings[setting])) {
      entry.labor[setting] = null; // it came from a box, and goes when that is emptied
    }
  }
  store.entries = [...loaded, ...store.entries.filter((entry) => entry.isEdited)];
  return loaded;
}

export function keep() {
  const entries = store.entries.filter((entry) => entry.isEdited);
  const kept = { settings: store.settings, entries, shown: entries.indexOf(store.shown) };
  try {
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify(kept));
    store.isKept = true;
  } catch {
    store.isKept = false;
  }
}

export function forgetLabors() {
  store.entries = [];
  startLabor();
  try {
    sessionStorage.removeItem(STORAGE_KEY);
  } catch {
    store.isKept = false;
  }
}

function recover() {
  try {
    const kept = JSON.parse(sessionStorage.getItem(STORAGE_KEY));
    if (kept) {
      Object.assign(store, kept, { shown: kept.entries.at(kept.shown) });
    }
  } catch {
    store.isKept = false;
  }
  if (!store.shown) {
    startLabor();
  }
}

recover();
