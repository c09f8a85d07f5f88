// Numbers and times as text.

export const UNKNOWN = "–";
export const whole = new Intl.NumberFormat("en").format;
export const compact = new Intl.NumberFormat("en", {notation: "compact", maximumSignificantDigits: 3}).format;
export const counted = (count, one, many = `${one}s`) => `${whole(count)} ${count === 1 ? one : many}`;

export function real(value, digits = 4) {
  if (value === null) return UNKNOWN;
  const size = Math.abs(value);
  const extreme = size !== 0 && (size < 1e-4 || size >= 1e6);
  const rounded = Number(value.toPrecision(digits));
  return extreme ? rounded.toExponential() : String(rounded);
}

export function percent(share) {
  if (share === null) return UNKNOWN;
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

// A weight and its interval, to two digits of the distance between the interval's ends.
export function weightAndInterval({value, low, high}) {
  if (low === null || high === null) return [real(value), "unknown"];
  const needed = Math.floor(Math.log10(Math.max(-low, high))) - Math.floor(Math.log10(high - low)) + 2;
  const digits = Math.min(Math.max(needed || 0, 3), 7);
  return [real(value, digits), `${real(low, digits)} to ${real(high, digits)}`];
}

export function duration(seconds) {
  const units = Object.entries({d: 86400, h: 3600, min: 60});
  const [unit, size] = units.find(([, least]) => seconds >= 2 * least) ?? ["s", 1];
  return `${Math.floor(seconds / size)} ${unit}`;
}
