// Asks the daemon for its models every second, and draws them. Users' text only ever goes into
// textContent and title. The curves are kept here, so they start when the page is opened.
"use strict";

const INTERVAL_MS = 1000;
const TIMEOUT_MS = 10000;
const KEPT_SAMPLES = 300;
const RATE_SAMPLES = 3; // the rate is taken over this many intervals, since rows come in batches

const cards = new Map(); // by model name: {element, samples}
let skip = 0;
let pageSize = 0;
let timer = 0;
let lastRequest = 0;

const byId = (id) => document.getElementById(id);
const copyOf = (id) => byId(id).content.cloneNode(true);
const whole = new Intl.NumberFormat("en").format;
const compact = new Intl.NumberFormat("en", {notation: "compact", maximumSignificantDigits: 3}).format;

function real(value) {
  if (value === null) return "–";
  const size = Math.abs(value);
  const extreme = size !== 0 && (size < 1e-3 || size >= 1e6);
  return extreme ? value.toExponential(2) : String(Number(value.toPrecision(4)));
}

function duration(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([least]) => seconds >= 2 * least) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

// The curve fills the height from its least value, or from `floor` if that is lower.
function drawCurve(svg, values, floor) {
  const known = values.filter(Number.isFinite);
  const low = Math.min(floor, ...known);
  const span = Math.max(...known) - low;
  const height = (value) => span ? (value - low) / span : Number(floor !== 0) / 2;
  const points = known.length < 2 ? "" : known.map((value, place) =>
    `${100 * place / (known.length - 1)},${29 - 27 * height(value)}`).join(" ");
  svg.querySelector("polyline").setAttribute("points", points);
  svg.querySelector("polygon").setAttribute("points", points && `0,30 ${points} 100,30`);
}

function drawFigure(card, name, value, remark, curve, floor = Infinity) {
  const figure = card.element.querySelector(`.${name} dd`);
  figure.querySelector("strong").textContent = value;
  figure.querySelector("small").textContent = remark;
  drawCurve(figure.querySelector("svg"), card.samples.map(curve), floor);
}

// A bar grows as the square root of its weight, so that one large weight does not hide the rest.
function weightRow([name, weight], largest) {
  const row = copyOf("weight").querySelector("tr");
  row.classList.toggle("negative", weight < 0);
  row.cells[0].textContent = row.cells[0].title = name;
  row.querySelector("div").style.width = `max(1px, ${48 * Math.sqrt(Math.abs(weight / largest))}%)`;
  row.querySelector(".value").textContent = real(weight);
  return row;
}

// A step or a clock that went back means another model under the same name, or another daemon.
function record(card, model) {
  const last = card.samples.at(-1);
  if (last && (model.step < last.step || model.seconds <= last.seconds)) card.samples = [];
  const earlier = card.samples.at(-RATE_SAMPLES) ?? card.samples[0];
  const rate = earlier ? (model.step - earlier.step) / (model.seconds - earlier.seconds) : null;
  const {step, seconds, recentLoss, radius, support} = model;
  card.samples = [...card.samples.slice(1 - KEPT_SAMPLES), {step, seconds, recentLoss, radius, support, rate}];
  return rate;
}

function drawCard(card, model) {
  const rate = record(card, model);
  const find = (selector) => card.element.querySelector(selector);
  const source = {none: "nothing learned yet", examples: `${model.loss} loss`, gradients: "from gradients"};
  find(".about").textContent = `${source[model.input]} · ${model.schedule} schedule · ${whole(model.step)} examples`;
  find(".warning").textContent = model.warnings.join("\n");
  find(".warning").hidden = !model.warnings.length;
  find("tbody").replaceChildren(...model.largest.map((pair) => weightRow(pair, model.largest[0][1])));
  find(".intercept").textContent = real(model.intercept);
  drawFigure(card, "loss", real(model.recentLoss), "", (sample) => sample.recentLoss);
  drawFigure(card, "radius", real(model.radius), `session ${model.session}`, (sample) => Math.log(sample.radius));
  drawFigure(card, "support", whole(model.support), `of ${whole(model.features)}`, (sample) => sample.support, 0);
  drawFigure(card, "rate", rate === null ? "–" : compact(rate), "a second", (sample) => sample.rate, 0);
}

function newCard(name) {
  const element = copyOf("card").querySelector("article");
  element.querySelector("h2").textContent = name;
  for (const figure of element.querySelectorAll("dd")) figure.append(copyOf("figure"));
  return {element, samples: []};
}

function drawModels(models) {
  const shown = models.map((model) => [model.name, cards.get(model.name) ?? newCard(model.name)]);
  cards.clear();
  for (const [name, card] of shown) cards.set(name, card);
  for (const model of models) drawCard(cards.get(model.name), model);
  byId("models").replaceChildren(...shown.map(([, card]) => card.element));
}

function draw({daemon, models, matching}) {
  byId("daemon").textContent = [
    daemon.release, daemon.kernel, `storage: ${daemon.storage}`, `up ${duration(daemon.uptime)}`,
    `${(daemon.memory / 2 ** 20).toFixed(1)} MiB in ${whole(daemon.models)} model${daemon.models === 1 ? "" : "s"}`,
  ].join(" · ");
  byId("storage").hidden = !daemon.storageFailing;
  drawModels(models);
  byId("empty").hidden = matching > 0;
  byId("empty").textContent = daemon.models ? "No model has that in its name." : "No models yet. Try: saew demo";
  byId("pages").hidden = matching <= pageSize;
  byId("range").textContent = `${skip + 1} to ${skip + models.length} of ${whole(matching)}`;
  byId("previous").disabled = skip === 0;
  byId("next").disabled = skip + pageSize >= matching;
}

async function fetchModels() {
  const query = new URLSearchParams({filter: byId("filter").value, skip});
  try {
    const response = await fetch(`page.json?${query}`, {signal: AbortSignal.timeout(TIMEOUT_MS)});
    return await response.json();
  } catch {
    return null;
  }
}

async function refresh() {
  clearTimeout(timer);
  const request = ++lastRequest;
  const answer = await fetchModels();
  if (request !== lastRequest) return;
  timer = setTimeout(refresh, INTERVAL_MS);
  document.body.classList.toggle("live", answer !== null);
  byId("state").textContent = answer ? "live" : "no answer; trying again";
  if (!answer) return;
  pageSize = answer.pageSize;
  if (skip > 0 && skip >= answer.matching) turnTo(0);
  else draw(answer);
}

function turnTo(first) {
  skip = Math.max(0, first);
  refresh();
}

byId("filter").addEventListener("input", () => turnTo(0));
byId("previous").addEventListener("click", () => turnTo(skip - pageSize));
byId("next").addEventListener("click", () => turnTo(skip + pageSize));
refresh();
