// Asks the daemon every second for what the address names, and draws it: a page of the models or,
// with ?model=NAME, that model with a page of its weights.
import {drawCard, markStale, newCard} from "./card.js";
import {arrange, byId, setMessage, setText} from "./dom.js";
import {counted, duration, whole} from "./format.js";

const INTERVAL_MS = 1000;
const LATE_MS = 4000; // an answer that takes longer is still awaited, under the notice
const TIMEOUT_MS = 30000;

const address = new URLSearchParams(location.search);
const view = {
  model: address.get("model") ?? "",
  filter: (address.get("filter") ?? "").trim(),
  class: address.get("class") ?? "",
  skip: Math.max(0, parseInt(address.get("skip")) || 0),
};
const query = () => String(new URLSearchParams(Object.entries(view).flatMap(([key, value]) => value ? [[key, `${value}`]] : [])));

let shown = null; // the last answer
let shownAt = 0;
let request = null; // the AbortController of the latest
let timer = 0;

// The commands go into a shell, and the daemon may listen on every address of its machine.
function drawWelcome({listen, needsKey}) {
  const endpoint = (listen ?? "ENDPOINT").replace(/^tcp:\/\/(0\.0\.0\.0|\[::\]):/, `tcp://${location.hostname}:`);
  const quoted = /^[\w:/.-]+$/.test(endpoint) ? endpoint : `'${endpoint.replaceAll("'", "'\\''")}'`;
  const flags = `--daemon ${quoted}${needsKey ? " --key FILE --server-key FILE" : ""}`;
  setText(byId("feed"), `saew feed mymodel data.csv --target COLUMN ${flags}`);
  setText(byId("demo"), `saew demo --seconds 60 ${flags}`);
}

function drawDaemon(daemon) {
  setText(byId("daemon"), [
    daemon.release, daemon.kernel, `storage: ${daemon.storage}`, `up ${duration(daemon.uptime)}`,
    `${(daemon.memory / 2 ** 20).toFixed(1)} MiB in ${counted(daemon.models, "model")}`,
  ].join(" · "));
  byId("storage").hidden = !daemon.storageFailing;
  byId("tools").hidden = !view.model && !daemon.models;
  byId("welcome").hidden = Boolean(view.model) || daemon.models > 0;
  drawWelcome(daemon);
}

// A disabled button would drop out of the order of focus, so these are only marked as such.
function drawPager({matching, pageSize}) {
  byId("pages").hidden = matching <= pageSize;
  const last = Math.min(view.skip + pageSize, matching);
  setText(byId("range"), `${whole(view.skip + 1)} to ${whole(last)} of ${whole(matching)}`);
  byId("previous").setAttribute("aria-disabled", String(view.skip === 0));
  byId("next").setAttribute("aria-disabled", String(view.skip + pageSize >= matching));
}

function listenForSearch(input) {
  input.hidden = false;
  input.value = view.filter;
  input.addEventListener("input", () => show({filter: input.value.trim(), skip: 0}));
}

function newOwnCard(model) {
  const card = newCard(model);
  card.querySelector("h2").textContent = model.name;
  listenForSearch(card.querySelector("input"));
  const classes = card.querySelector("select");
  classes.addEventListener("change", () => show({class: classes.value, skip: 0}));
  return card;
}

function draw(answer) {
  const {daemon, models} = answer;
  drawDaemon(daemon);
  const cards = arrange(byId("models"), models, (model) => model.name, view.model ? newOwnCard : newCard);
  cards.forEach((card, place) => drawCard(card, models[place], view));
  const absent = view.model ? `There is no model “${view.model}”. It will appear here if it is created.`
    : daemon.models ? "No model has that in its name." : "";
  setMessage(byId("empty"), models.length ? "" : absent);
  drawPager(answer);
}

function drawAge() {
  byId("age").textContent = shown ? `These figures are ${duration((Date.now() - shownAt) / 1000)} old.` : "";
}

function drawState(live) {
  document.body.classList.toggle("live", live);
  setText(byId("state"), live ? "live" : "no answer");
  byId("stale").hidden = live;
  if (live) return;
  drawAge();
  for (const card of byId("models").children) markStale(card);
}

// Null if there is no answer.
async function ask(controller) {
  const late = setTimeout(() => drawState(false), LATE_MS);
  const timeout = setTimeout(() => controller.abort(), TIMEOUT_MS);
  try {
    return await (await fetch(`page.json?${query()}`, {signal: controller.signal})).json();
  } catch {
    return null;
  } finally {
    clearTimeout(late);
    clearTimeout(timeout);
  }
}

// A page that nobody can see asks nothing.
async function refresh() {
  clearTimeout(timer);
  request?.abort();
  const own = request = new AbortController();
  if (document.hidden && shown) return;
  const answer = await ask(own);
  if (own !== request) return;
  timer = setTimeout(refresh, INTERVAL_MS);
  drawState(answer !== null);
  if (!answer) return;
  if (view.skip > 0 && view.skip >= answer.matching) {
    await show({skip: Math.max(0, Math.ceil(answer.matching / answer.pageSize) - 1) * answer.pageSize});
    return;
  }
  if (!view.model && view.filter && !answer.daemon.models) { // the search box goes with the last model
    document.getElementsByTagName("input").namedItem("filter").value = "";
    await show({filter: ""});
    return;
  }
  const first = !shown;
  [shown, shownAt] = [answer, Date.now()];
  draw(answer);
  if (first) scrollTo(0, history.state?.top ?? 0);
}

// The browser would restore the place before there is anything to scroll through.
function keepPlace() {
  if (shown) history.replaceState({top: scrollY}, "");
}

// The address keeps the view, so that it can be reloaded and shared.
function show(change) {
  Object.assign(view, change);
  history.replaceState(history.state, "", query() ? `?${query()}` : location.pathname);
  return refresh();
}

async function turn(pages) {
  const skip = Math.max(0, view.skip + pages * shown.pageSize);
  if (skip === view.skip || skip >= shown.matching) return;
  await show({skip});
  const start = document.querySelector(view.model ? ".weights" : "#models");
  (view.model && start || document.body).scrollIntoView();
  if (start instanceof HTMLElement) start.focus({preventScroll: true}); // so that Tab goes on from the top
}

function toggleNotes() {
  byId("explain").setAttribute("aria-pressed", String(document.body.classList.toggle("explained")));
}

document.body.classList.add(view.model ? "one" : "many");
if (view.model) {
  document.title = `${view.model} · saewd`;
  byId("back").hidden = false;
  if (matchMedia("(min-width: 64rem)").matches) toggleNotes(); // where they push nothing out of view
} else {
  listenForSearch(byId("filter"));
}
byId("explain").addEventListener("click", toggleNotes);
byId("previous").addEventListener("click", () => turn(-1));
byId("next").addEventListener("click", () => turn(1));
history.scrollRestoration = "manual";
addEventListener("scrollend", keepPlace);
addEventListener("click", keepPlace);
addEventListener("beforeunload", keepPlace);
document.addEventListener("visibilitychange", refresh);
setInterval(() => byId("stale").hidden || drawAge(), INTERVAL_MS);
refresh();
