// Draws one model: its figures, their curves, and its weights.
import {counting, drawChart, linear, logarithmic, within} from "./chart.js";
import {arrange, copyOf, setMessage, setText} from "./dom.js";
import {UNKNOWN, compact, counted, duration, percent, real, weightAndInterval, whole} from "./format.js";
import {pointsOf, setbacksOf, spanOf} from "./history.js";

const LONGEST_BAR = 80; // percent of its cell, which leaves room for its interval
const NEAR_CONSTANT = 4; // times the loss; a constant that is further off would flatten the curve
const NO_GAIN = 0.01; // of the constant's loss

export function newCard({name}) {
  const card = copyOf("card").firstElementChild;
  card.querySelector("h2 a").textContent = name;
  for (const link of card.querySelectorAll("a")) link.href = `?${new URLSearchParams({model: name})}`;
  for (const heading of card.querySelectorAll("figure h3")) heading.after(copyOf("figure"));
  return card;
}

function predicts({target: {column, positive, negative}, twoClasses}) {
  const chosen = positive === undefined ? "1" : `“${positive}”`;
  const other = negative === undefined ? "" : ` rather than “${negative}”`;
  if (twoClasses) return `predicts whether ${column === undefined ? "the label" : `“${column}”`} is ${chosen}${other}`;
  return column !== undefined && `predicts “${column}”`;
}

// Producers of gradients may have any loss, and their model then keeps the default's name.
function about(model) {
  const {input, loss, tau, link, classCount, schedule, step} = model;
  return [
    predicts(model),
    (input !== "gradients" || loss !== "squared") && `${loss} loss${tau === null ? "" : `, level ${tau}`}`,
    classCount && counted(classCount, "class", "classes"),
    link && `${link} link`,
    input === "gradients" && "from gradients",
    `${schedule} schedule`,
    step ? counted(step, "example") : "nothing learned yet",
  ].filter(Boolean).join(" · ");
}

function lossRemark({recentLoss, baselineLoss, input}) {
  if (baselineLoss !== null) return `baseline ${real(baselineLoss)}`;
  return recentLoss === null && input === "gradients" ? "no loss_sum was sent" : "no baseline yet";
}

function verdict({recentLoss, constantLoss}) {
  if (recentLoss === null || !(constantLoss > 0)) return "";
  const gain = 1 - recentLoss / constantLoss;
  const share = gain > 0.999 ? "Over 99.9%" : percent(gain);
  return `${gain < NO_GAIN ? "No better than" : `${share} below`} a constant’s ${real(constantLoss)}`;
}

// A model's first errors dwarf all that follow, so they set the scale only while they are alone.
function lossChart(points, model) {
  const known = points.filter(({loss}) => loss !== null);
  const settled = known.filter(({baseline}) => baseline !== null);
  const later = known.filter(({step}) => step !== known[0].step);
  const shown = [settled, later, known].find((some) => some.length) ?? [];
  const values = [...shown.map(({loss}) => loss), model.baselineLoss ?? 0];
  const near = model.constantLoss !== null && model.constantLoss <= NEAR_CONSTANT * Math.max(...values);
  return {
    scale: linear([...values, ...near ? shown.map(({constant}) => constant ?? 0) : []]),
    guides: near ? ["baseline", "constant"] : ["baseline"],
    marks: setbacksOf(model),
  };
}

function lastRow({history, step}) {
  if (!history.length) return step ? "no rows since it was loaded" : "no rows yet";
  const [age] = history.at(-1);
  return age < 2 ? "last row just now" : `last row ${duration(age)} ago`;
}

function drawFigures(card, model) {
  const span = spanOf(model);
  const points = within(pointsOf(model), span);
  const scaled = (field, scaleOf) => ({scale: scaleOf(points.map((point) => point[field]).filter((value) => value !== null))});
  const draw = (field, reading, remark, chart) => {
    const figure = card.querySelector(`figure.${field}`);
    setText(figure.querySelector("strong"), reading);
    setText(figure.querySelector("small"), remark);
    drawChart(figure.querySelector(".chart"), {points, field, span, ...chart});
  };
  const {rate} = points.at(-1);
  const possible = model.features * (model.classCount || 1);
  draw("loss", real(model.recentLoss), lossRemark(model), lossChart(points, model));
  draw("rate", rate === null ? UNKNOWN : `${compact(rate)}/s`, lastRow(model), scaled("rate", linear));
  draw("support", whole(model.support), `of ${whole(possible)}`, scaled("support", counting));
  draw("radius", real(model.radius), `session ${whole(model.session)}`, scaled("radius", logarithmic));
  setMessage(card.querySelector(".verdict"), verdict(model));
  setMessage(card.querySelector(".setbacks"), model.setbacks ? `${counted(model.setbacks, "setback")} so far` : "");
}

// The other figures were true when they came, but a rate claims that rows are coming now.
export function markStale(card) {
  card.querySelector(".rate strong").textContent = UNKNOWN;
  card.querySelector(".rate small").textContent = "no answer";
}

// A long name wraps between its words if it can.
function newRow(weight) {
  const row = copyOf("weight").firstElementChild;
  setMessage(row.querySelector(".class"), weight.class ?? "");
  const words = weight.feature.split(/(?<=[_=*^:/])/);
  row.querySelector(".feature").append(...words.flatMap((word) => [document.createElement("wbr"), word]).slice(1));
  return row;
}

// Importance is in proportion to the weight, so the interval can be drawn on its bar. An end that
// falls outside the cell gets no cap.
function drawBar(bar, {value, low, high, importance}, greatestImportance) {
  const length = LONGEST_BAR * importance / greatestImportance || 0;
  const known = low !== null && high !== null;
  const [near, far] = [low, high].map((end) => Math.min(Math.max(length * end / value, 0), 100)).sort((a, b) => a - b);
  bar.classList.toggle("negative", value < 0);
  bar.classList.toggle("unsure", !known || (low <= 0 && high >= 0));
  bar.querySelector(".length").style.width = `${length}%`;
  const whisker = bar.querySelector(".whisker");
  whisker.hidden = !known;
  whisker.style.left = `${near}%`;
  whisker.style.width = `${far - near}%`;
  whisker.style.borderWidth = `0 ${Number(far < 100)}px 0 ${Number(near > 0)}px`;
}

function drawRow(row, weight, greatestImportance) {
  const [value, interval] = weightAndInterval(weight);
  drawBar(row.querySelector(".bar"), weight, greatestImportance);
  setText(row.querySelector(".share"), percent(weight.importance));
  setText(row.querySelector(".value"), value);
  setText(row.querySelector(".interval"), interval);
}

// An option's value is its class's name. Only the first option has none.
function drawClasses(select, classes, chosen) {
  const names = classes.map(({name}) => name).sort((a, b) => a.localeCompare(b, "en", {numeric: true}));
  arrange(select, ["", ...names], (name) => name, (name) => new Option(name || "All classes", name));
  const value = names.includes(chosen) ? chosen : "";
  if (select.value !== value) select.value = value;
  select.hidden = !classes.length;
}

function interceptOf(model, view) {
  if (!model.classCount) return `Intercept ${real(model.intercept)}`;
  if (!model.classes) return "";
  const chosen = model.classes.find(({name}) => name === view.class);
  if (chosen) return `Intercept ${real(chosen.intercept)}`;
  return view.class ? `There is no class “${view.class}”, so all are shown.` : "Choose a class to see its intercept.";
}

function drawWeights(card, model, view) {
  const {weights, support} = model;
  const keyOf = (weight) => JSON.stringify([weight.class, weight.feature]);
  const rows = arrange(card.querySelector("tbody"), weights, keyOf, newRow);
  rows.forEach((row, place) => drawRow(row, weights[place], model.greatestImportance));
  card.querySelector("table").hidden = !weights.length;
  const searching = view.model && view.filter;
  const none = searching ? "No feature with a non-zero weight has that in its name." : "Every weight is 0 so far.";
  setMessage(card.querySelector(".none"), weights.length ? "" : none);
  setText(card.querySelector(".intercept"), interceptOf(model, view));
  const more = support > weights.length ? `All ${whole(support)} weights` : "Details";
  setMessage(card.querySelector(".all"), view.model ? "" : more);
  if (view.model) drawClasses(card.querySelector("select"), model.classes, view.class);
}

// `view` is what the page's address asks for.
export function drawCard(card, model, view) {
  setText(card.querySelector(".about"), about(model));
  setMessage(card.querySelector(".warning"), model.warnings.join("\n"));
  drawFigures(card, model);
  drawWeights(card, model, view);
}
