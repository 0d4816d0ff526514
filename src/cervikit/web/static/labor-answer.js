// What the server made of a labor: the limits that it met, its forecast, its charts, and a table of its exams.
import { chart, h, note } from "./dom.js";
import { fixed, UNKNOWN } from "./numbers.js";

const NO_BREAK_SPACE = "\u00a0";
const WARNING_SIGN = "⚠\ufe0e";
const MET = new Set(["alert", "arrest"]);
const MISSING = "missing: ";
const INPUT_NAMES = {
  pushing_time: "the start of pushing",
  delivery_time: "the time of birth",
  ruptured: "rupture",
  adequate: "adequacy",
};

// `cell` takes an exam, which has its `rules` from guidelines.csv, its row of predictions.csv, and `slow` in words.
const RULE_COLUMNS = [
  { heading: "Time", cell: ({ row }) => row.time },
  { heading: "Dilation", cell: ({ row }) => row.dilation ?? UNKNOWN },
  { heading: "WHO", cell: ({ rules }) => whoCell(rules) },
  { heading: "ACOG", cell: ({ rules }) => verdictCell(rules.acog) },
  { heading: "Zhang", cell: ({ rules }) => verdictText(rules.zhang) },
];
const MODEL_COLUMNS = [
  {
    heading: "Expected dilation (90%)",
    cell: ({ row }) => expectedText(row.dilation_mean, row.dilation_low, row.dilation_high),
  },
  { heading: "Own percentile", cell: ({ row }) => fixed(row.dilation_percentile, 0) },
  {
    heading: "Population percentile",
    cell: ({ row, slow }) => [fixed(row.dilation_population_percentile, 0), slow && h("div.slow", {}, `◉ ${slow}`)],
  },
  {
    heading: "Expected station (90%)",
    cell: ({ row }) => expectedText(row.station_mean, row.station_low, row.station_high),
  },
];

/** `followed` is the answer of labor/follow. */
export function laborAnswer(followed, hasModel) {
  const { rows, guidelines, slow, captions } = followed;
  const exams = rows.map((row, index) => ({ row, rules: guidelines[index], slow: slow[index] }));
  const notes = [...followed.notes, ...cohortNotes([...rows, ...followed.forecasts])];
  return [
    h("div.findings", {}, limitsBox(followed), hasModel && forecastBox(followed)),
    notes.length > 0 && note(notes.join("\n")),
    h(
      "div.charts",
      {},
      chart(followed.partogram, "Partogram. The table below has its findings and verdicts."),
      hasModel && chart(followed.chart, "The findings against what the model expected, as in the table below."),
    ),
    verdictTable(exams, hasModel ? [...RULE_COLUMNS, ...MODEL_COLUMNS] : RULE_COLUMNS),
    hasModel && h("p.soft", {}, `What is expected assumes that an exam took place at that time. ${captions.slow}`),
  ];
}

/** A limit that was met is told by a sign, a heading and a heavy frame, as well as by colour. */
function limitsBox({ alerts, guidelines, second_stage: secondStage, over_zhang: overZhang, slow }) {
  const last = guidelines.findLast((rules) => rules.dilation != null) ?? guidelines.at(-1);
  const verdicts = {
    "WHO's rule": last.who,
    "ACOG's rule": last.acog,
    "The second stage": secondStage.who_second_stage,
  };
  const open = Object.entries(verdicts).filter(([, verdict]) => verdict.startsWith(MISSING));
  const latest = guidelines.at(-1);
  if (latest !== last && latest.who.startsWith(MISSING)) {
    open.push(["At the last exam, WHO's rule", latest.who]);
  }
  const others = [
    !alerts.includes(secondStage.second_stage) && secondStage.second_stage,
    ...open.map(([rule, verdict]) => `${rule} ${verdictText(verdict)}`),
    ...overZhang,
    slow.at(-1),
  ].filter(Boolean);
  const lines = [...alerts.map((text) => h("li.met", {}, text)), ...others.map((text) => h("li", {}, text))];
  const list = lines.length > 0 && h("ul", {}, lines);
  if (alerts.length === 0) {
    const heading = open.length > 0 ? "No time limit is known to be met" : "No time limit is met";
    return h("section.box", { id: "limits" }, h("h2", {}, `${heading}, as far as this labor is charted`), list);
  }
  const isCurrent = Object.values(verdicts).some((verdict) => MET.has(verdict));
  const heading = isCurrent ? "ALERT: a time limit is met" : "ALERT: a time limit was met earlier in this labor";
  return h("section.box.alarm", { id: "limits" }, h("h2", {}, `${WARNING_SIGN} ${heading}`), list);
}

function forecastBox({ latest_forecast: ahead, captions, simulated }) {
  if (!ahead) {
    return null;
  }
  const toBirth =
    ahead.to_birth_median_h != null &&
    `The birth came after a median ${fixed(ahead.to_birth_median_h)} h ` +
      `(9 in 10 took ${fixed(ahead.to_birth_low_h)} to ${fixed(ahead.to_birth_high_h)} h).`;
  return h(
    "section.box",
    { id: "forecast" },
    h("h2", {}, `${simulated ? "SIMULATED forecast" : "Forecast"} from the exam at ${ahead.time}`),
    h("p", {}, ahead.text, " ", toBirth),
    h("p.soft", {}, captions.forecast),
  );
}

function cohortNotes(rows) {
  const reasons = new Set(rows.flatMap((row) => row.outside_cohort?.split("; ") ?? []));
  return reasons.size > 0 ? [`Outside the model's cohort: ${[...reasons].join("; ")}.`] : [];
}

function verdictTable(exams, columns) {
  const headings = columns.map((column) => h("th", { scope: "col" }, column.heading));
  const rows = exams.map((exam) => {
    const cells = columns.map((column) => h("td", {}, column.cell(exam)));
    return h("tr", {}, cells);
  });
  const attributes = { id: "verdicts", "aria-label": "Each exam's verdicts" };
  return h("table.lined", attributes, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, rows));
}

function expectedText(mean, low, high) {
  if (mean == null) {
    return UNKNOWN;
  }
  return `${fixed(mean)} (${low}${NO_BREAK_SPACE}to${NO_BREAK_SPACE}${high})`;
}

/** WHO has one rule for the first stage and another for the second. */
function whoCell(rules) {
  const isSecondStage = rules.who === "not applicable" || (rules.who_second_stage === "alert" && rules.who !== "alert");
  return isSecondStage ? verdictCell(rules.who_second_stage, rules.second_stage) : verdictCell(rules.who, rules.stall);
}

function verdictCell(verdict, words) {
  if (!MET.has(verdict)) {
    return verdictText(verdict);
  }
  return [h("b.flag", {}, `${WARNING_SIGN}${NO_BREAK_SPACE}${verdict.toUpperCase()}`), words && h("div", {}, words)];
}

function verdictText(verdict) {
  if (!verdict.startsWith(MISSING)) {
    return verdict.replace("not applicable", UNKNOWN);
  }
  const inputs = verdict.slice(MISSING.length).split(", ");
  return `needs ${inputs.map((name) => INPUT_NAMES[name] ?? name).join(", ")}`;
}
