// Draws one model: its figures, their curves, and its weights.
import {counting, drawChart, linear, logarithmic} from "./chart.js";
import {arrange, copyOf, setMessage, setText} from "./dom.js";
import {UNKNOWN, compact, counted, duration, percent, real, weightAndInterval, whole} from "./format.js";
import {pointsOf, spanOf} from "./history.js";

const LONGEST_BAR = 80; // percent of its cell, which leaves room for its interval

export function newCard({name}) {
  const card = copyOf("card").firstElementChild;
  card.querySelector("h2 a").textContent = name;
  for (const link of card.querySelectorAll("a")) link.href = `?${new URLSearchParams({model: name})}`;
  for (const heading of card.querySelectorAll("figure h3")) heading.after(copyOf("figure"));
  return card;
}

// Producers of gradients may have any loss, and their model then keeps the default's name.
function about({input, loss, tau, link, classCount, schedule, step}) {
  return [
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

function lastRow({history, step}) {
  if (!history.length) return step ? "no rows since it was loaded" : "no rows yet";
  const [age] = history.at(-1);
  return age < 2 ? "last row just now" : `last row ${duration(age)} ago`;
}

function drawFigures(card, model) {
  const points = pointsOf(model);
  const span = spanOf(model);
  const draw = (name, field, reading, remark, scaleOf, baseline) => {
    const figure = card.querySelector(`figure.${name}`);
    setText(figure.querySelector("strong"), reading);
    setText(figure.querySelector("small"), remark);
    const curve = points.map((point) => [point.age, point[field]]);
    drawChart(figure.querySelector(".chart"), {points: curve, span, scaleOf, baseline});
  };
  const {rate} = points.at(-1);
  const possible = model.features * (model.classCount || 1);
  draw("loss", "recentLoss", real(model.recentLoss), lossRemark(model), linear, model.baselineLoss);
  draw("rate", "rate", rate === null ? UNKNOWN : `${compact(rate)}/s`, lastRow(model), linear);
  draw("support", "support", whole(model.support), `of ${whole(possible)}`, counting);
  draw("radius", "radius", real(model.radius), `session ${whole(model.session)}`, logarithmic);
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

function drawClasses(select, classes, chosen) {
  const choices = [["", "All classes"], ...classes.map(({name}, place) => [String(place), name])
    .sort(([, a], [, b]) => a.localeCompare(b, "en", {numeric: true}))];
  arrange(select, choices, JSON.stringify, ([value, name]) => new Option(name, value));
  const value = classes[chosen] ? chosen : "";
  if (select.value !== value) select.value = value;
  select.hidden = !classes.length;
}

function interceptOf(model, view) {
  if (!model.classCount) return `Intercept ${real(model.intercept)}`;
  if (!model.classes) return "";
  const chosen = model.classes[view.class];
  return chosen ? `Intercept ${real(chosen.intercept)}` : "Choose a class to see its intercept.";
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
