// Limiting numbers, reading them and writing them.

/** What stands in for an unknown value. */
export const UNKNOWN = "–";

export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

/** A number as text, with so many decimals. */
export function fixed(value, decimals = 1) {
  return value == null ? UNKNOWN : value.toFixed(decimals);
}

/** The number in an input, or null if it is empty. */
export function numberIn(input) {
  return input.value === "" ? null : Number(input.value);
}
