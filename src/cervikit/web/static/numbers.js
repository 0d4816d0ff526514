// Limiting numbers, reading them and writing them.
import { h } from "./dom.js";

const DECIMAL = /^[+-]?(\d+[.,]?\d*|[.,]\d+)$/;
// To some readers 1,234 is a little over one, and to others over a thousand.
const THOUSANDS_OR_DECIMALS = /^[+-]?[1-9]\d{0,2},\d{3}$/;

/** What stands in for an unknown value. */
export const UNKNOWN = "–";

export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

/** A number as text, with so many decimals. It is rounded as the server rounds, so that the two never differ. */
export function fixed(value, decimals = 1) {
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return value?.toLocaleString("en", { ...digits, roundingMode: "halfEven", useGrouping: false }) ?? UNKNOWN;
}

/** A box for a number, to be read by `numberIn`. The browser's own kind drops a comma, so that 0,17 becomes 17. */
export function decimalInput(attributes = {}) {
  return h("input.decimal", { type: "text", inputmode: "decimal", autocomplete: "off", ...attributes });
}

/** The number in a box, with a point or a comma, or null if it is empty. Throws a message that names the box. */
export function numberIn(input) {
  const text = input.value.trim();
  if (text === "") {
    return null;
  }
  const withPoint = text.replace(",", ".");
  if (THOUSANDS_OR_DECIMALS.test(text)) {
    throw new Error(
      `“${labelOf(input)}”: ${text} can be read in two ways. Write ${withPoint} or ${text.replace(",", "")}.`,
    );
  }
  if (!DECIMAL.test(text) || !Number.isFinite(Number(withPoint))) {
    throw new Error(`“${labelOf(input)}” needs a number such as 12 or 0.17, not “${text}”.`);
  }
  return Number(withPoint);
}

function labelOf(input) {
  return input.ariaLabel ?? input.labels?.[0]?.textContent.trim() ?? (input.placeholder || input.name);
}
