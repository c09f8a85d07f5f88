// A small chart of one figure over time. Its scale includes 0, or spans a power of ten at least, so
// that a small change looks small.
import {setText} from "./dom.js";
import {compact, duration, real} from "./format.js";

// The least round number that is `size` or more.
function roundUp(size) {
  const unit = 10 ** Math.floor(Math.log10(size));
  return size && unit * [1, 1.5, 2, 3, 4, 5, 6, 8, 10, 15].find((digits) => digits * unit >= size);
}

// A scale has its ends, and gives a value's height from 0 to 1.
export function linear(values) {
  const bottom = -roundUp(-Math.min(0, ...values));
  const top = roundUp(Math.max(0, ...values)) || Number(!bottom);
  return {bottom, top, height: (value) => (value - bottom) / (top - bottom)};
}

export function counting(values) {
  return linear([Math.max(2, ...values)]);
}

export function logarithmic(values) {
  const powers = values.filter((value) => value > 0).map(Math.log10);
  const low = powers.length ? Math.floor(Math.min(...powers)) : 0;
  const high = Math.max(low + 1, Math.ceil(Math.max(...powers)));
  return {bottom: 10 ** low, top: 10 ** high, height: (value) => Math.max(0, (Math.log10(value) - low) / (high - low))};
}

const tick = (value) => Math.abs(value) >= 1e3 && Math.abs(value) < 1e15 ? compact(value) : real(value, 2);

// `points` are [seconds ago, value or null], from the oldest. A value holds until the next.
export function drawChart(chart, {points, span, scaleOf, baseline = null}) {
  const first = Math.max(0, points.findLastIndex(([age]) => age >= span));
  const known = points.slice(first).filter(([, value]) => value !== null);
  const scale = scaleOf([...known.map(([, value]) => value), ...baseline === null ? [] : [baseline]]);
  const x = (age) => (100 * Math.max(0, 1 - age / span)).toFixed(2);
  const y = (value) => (100 * (1 - scale.height(value))).toFixed(2);
  const curve = known.map(([age, value], place) => place ? `H${x(age)}V${y(value)}` : `M${x(age)} ${y(value)}`).join("");
  const part = (name) => chart.querySelector(`.${name}`);
  part("curve").setAttribute("d", curve);
  part("area").setAttribute("d", curve && `${curve}V${y(Math.max(0, scale.bottom))}H${x(known[0][0])}Z`);
  part("baseline").setAttribute("d", baseline === null ? "" : `M0 ${y(baseline)}H100`);
  setText(part("top"), known.length ? tick(scale.top) : "");
  setText(part("bottom"), known.length ? tick(scale.bottom || 0) : "");
  setText(part("start"), `${duration(span)} ago`);
  const story = known.length ? `From ${real(known[0][1])} to ${real(known.at(-1)[1])} in ${duration(span)}` : "No curve";
  chart.setAttribute("aria-label", story);
}
