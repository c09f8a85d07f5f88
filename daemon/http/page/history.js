// Turns a model's history into the points of its curves. The daemon takes a sample only when rows
// have come, so each figure holds from one sample until the next.

const RATE_SECONDS = 30;
const GRACE_SECONDS = 3; // samples are a second or more apart, and their spacing varies
const LEAST_SPAN = 10;
const USUAL_SPAN = 300;
const LEAST_SAMPLES = 30; // a slow stream's curves go further back, to show this many

// The rate at a sample goes by the rows since an earlier one, so that it does not beat with the
// batches. It lasts until the silence is twice as long as any in that time. One long pause is no
// rhythm, so it counts only if the pause before it was about as long.
function rateAt(samples, last) {
  if (last === 0) return {rate: null, lasts: RATE_SECONDS};
  const pauseBefore = (place) => place > 0 ? samples[place - 1].age - samples[place].age : 0;
  let first = last - 1;
  let longest = Math.min(pauseBefore(last), Math.max(2 * pauseBefore(first), RATE_SECONDS / 2));
  for (; first > 0 && samples[first - 1].age - samples[last].age <= RATE_SECONDS + 1; first--)
    longest = Math.max(longest, pauseBefore(first));
  const seconds = Math.max(samples[first].age - samples[last].age, 1);
  return {rate: (samples[last].step - samples[first].step) / seconds, lasts: 2 * longest + GRACE_SECONDS};
}

function samplesOf({history}) {
  return history.map(([age, step, loss, radius, support, baseline = null, constant = null, setbacks = 0]) =>
    ({age, step, loss, radius, support, baseline, constant, setbacks}));
}

// The samples with their rates, from the oldest. The last is the present.
export function pointsOf(model) {
  const samples = samplesOf(model);
  const present = {radius: model.radius, support: model.support};
  Object.assign(samples.at(-1) ?? {}, present); // a refit may have followed the last rows
  const points = samples.flatMap((sample, place) => {
    const {rate, lasts} = rateAt(samples, place);
    const lapses = sample.age - lasts > (samples[place + 1]?.age ?? 0);
    return [{...sample, rate}, ...lapses ? [{...sample, age: sample.age - lasts, rate: 0}] : []];
  });
  const unsampled = {loss: model.recentLoss, baseline: model.baselineLoss, constant: model.constantLoss, rate: 0};
  return [...points, {...points.at(-1) ?? unsampled, ...present, age: 0}];
}

// How many seconds ago each setback was seen.
export function setbacksOf(model) {
  return samplesOf(model).filter((sample, place, all) => sample.setbacks > all[place - 1]?.setbacks).map(({age}) => age);
}

// How many seconds the curves cover.
export function spanOf({history}) {
  const age = (place) => history.at(place)?.[0];
  const all = age(0) ?? 0;
  return Math.max(LEAST_SPAN, Math.min(all, Math.max(USUAL_SPAN, age(-LEAST_SAMPLES) ?? all)));
}
