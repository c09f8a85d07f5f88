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

// The points from the last one that is off the chart's left edge.
export const within = (points, span) => points.slice(Math.max(0, points.findLastIndex(({age}) => age >= span)));

// `points` have an age in seconds, and values that hold until the next. `field` names the curve's,
// and `guides` those of lines beside it. `marks` are ages. What passes the scale stays at its edge.
export function drawChart(chart, {points, field, span, scale, guides = [], marks = []}) {
  const x = (age) => (100 * Math.max(0, 1 - age / span)).toFixed(2);
  const y = (value) => (100 * (1 - Math.min(Math.max(scale.height(value), 0), 1))).toFixed(2);
  const having = (name) => points.filter((point) => point[name] !== null);
  const path = (name) => having(name)
    .map((point, place) => place ? `H${x(point.age)}V${y(point[name])}` : `M${x(point.age)} ${y(point[name])}`).join("");
  const part = (name) => chart.querySelector(`.${name}`);
  const [known, curve] = [having(field), path(field)];
  part("curve").setAttribute("d", curve);
  part("area").setAttribute("d", curve && `${curve}V${y(Math.max(0, scale.bottom))}H${x(known[0].age)}Z`);
  for (const name of ["baseline", "constant"]) part(name).setAttribute("d", guides.includes(name) ? path(name) : "");
  part("marks").setAttribute("d", marks.filter((age) => age <= span).map((age) => `M${x(age)} 0V100`).join(""));
  setText(part("top"), known.length ? tick(scale.top) : "");
  setText(part("bottom"), known.length ? tick(scale.bottom || 0) : "");
  setText(part("start"), `${duration(span)} ago`);
  const story = known.length ? `From ${real(known[0][field])} to ${real(known.at(-1)[field])} in ${duration(span)}` : "No curve";
  chart.setAttribute("aria-label", story);
}
