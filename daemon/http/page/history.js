// Turns a model's history into the points of its curves. The daemon takes a sample only when rows
// have come, so each figure holds from one sample until the next.

const RATE_SECONDS = 30;
const GRACE_SECONDS = 3; // samples are a second or more apart, and their spacing varies
const LEAST_SPAN = 10;
const USUAL_SPAN = 300;
const LEAST_SAMPLES = 30; // a slow stream's curves go further back, to show this many

// The rate at a sample goes by the rows since an earlier one, so that it does not beat with the
// batches. It lasts until the silence is twice as long as any in that time.
function rateAt(samples, last) {
  if (last === 0) return {rate: null, lasts: RATE_SECONDS};
  let first = last - 1;
  let longest = samples[first].age - samples[last].age;
  for (; first > 0 && samples[first - 1].age - samples[last].age <= RATE_SECONDS + 1; first--)
    longest = Math.max(longest, samples[first - 1].age - samples[first].age);
  const seconds = Math.max(samples[first].age - samples[last].age, 1);
  return {rate: (samples[last].step - samples[first].step) / seconds, lasts: 2 * longest + GRACE_SECONDS};
}

// Points of {age, recentLoss, radius, support, rate}, from the oldest. The last is the present.
export function pointsOf(model) {
  const samples = model.history
    .map(([age, step, recentLoss, radius, support]) => ({age, step, recentLoss, radius, support}));
  const present = {recentLoss: model.recentLoss, radius: model.radius, support: model.support};
  Object.assign(samples.at(-1) ?? {}, present); // a refit may have followed the last rows
  const points = samples.flatMap((sample, place) => {
    const {rate, lasts} = rateAt(samples, place);
    const lapses = sample.age - lasts > (samples[place + 1]?.age ?? 0);
    return [{...sample, rate}, ...lapses ? [{...sample, age: sample.age - lasts, rate: 0}] : []];
  });
  return [...points, {...present, age: 0, rate: points.length ? points.at(-1).rate : 0}];
}

// How many seconds the curves cover.
export function spanOf({history}) {
  const age = (place) => history.at(place)?.[0];
  const all = age(0) ?? 0;
  return Math.max(LEAST_SPAN, Math.min(all, Math.max(USUAL_SPAN, age(-LEAST_SAMPLES) ?? all)));
}
