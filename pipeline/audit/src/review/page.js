// The review page. Whatever comes from a run or a user goes in as text, never as markup.

const $ = (id) => document.getElementById(id);
const words = (name) => name.replaceAll("_", " ");
const figure = (value) => (value == null ? "none" : String(Number(value.toPrecision(3))));
const percent = (share) => (share == null ? "unknown" : `${Math.round(100 * share)}%`);

const DECISIONS = {
  jump: "jump pair, flagged",
  off_centre: "jump pair, off centre",
  no_region: "refused: no region to zoom into",
  no_gain: "refused: the zoom gains too little",
  rejected: "refused: rejected by a verdict",
};
// How far the scrubber reaches past a step that was never closed.
const OPEN_STEPS = 60;

const view = { page: 0, pages: 0, items: [], index: 0 };
const current = () => view.items[view.index];

// Actions run one after another, so that fast typing judges the pairs that it seems to.
let queue = Promise.resolve();
function act(action) {
  queue = queue.then(action).catch((error) => ($("warnings").textContent = `Not done: ${error.message}`));
}

async function ask(path, body) {
  const response = await fetch(path, body && { method: "POST", body: JSON.stringify(body) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function showSummary(summary) {
  const { accuracy } = summary;
  const counts = ["pairs", "closed", "flagged", "refused", "accepted", "rejected"].map((name) => `${summary[name]} ${name}`);
  const truth = accuracy
    ? ` Against the simulator, round 0's flags have precision ${percent(accuracy.precision)} and recall ${percent(accuracy.recall)}.`
    : "";
  $("title").textContent = summary.prompt ? `Jump pairs: ${summary.prompt}` : "Jump pairs";
  $("counts").textContent = `${summary.artifact}: ${counts.join(", ")}.${truth} Verdicts go to ${summary.verdicts}.`;
  $("warnings").textContent = summary.warnings.join(" ");
}

async function showPage(page, isLast = false) {
  const { show, sort, round } = Object.fromEntries(new FormData($("query")));
  const { total, pages, items } = await ask("items", { show, sort, page, round: round ? Number(round) : null });
  if (page > 0 && !items.length) return showPage(page - 1, true);
  Object.assign(view, { page, pages, items });
  const thumbnail = (item, index) =>
    element(
      "button",
      { className: item.verdict ?? "", onclick: () => act(() => select(index)) },
      element("img", { src: `map/${item.round}/${item.row}`, alt: `Round ${item.round}, row ${item.row}` }),
    );
  $("list").replaceChildren(...items.map(thumbnail));
  $("place").textContent = total ? `${page + 1} of ${pages}` : "Nothing to show";
  $("previous").disabled = page === 0;
  $("next").disabled = page + 1 >= pages;
  await select(isLast ? items.length - 1 : 0);
}

async function select(index) {
  view.index = index;
  const item = current();
  $("detail").hidden = !item;
  if (!item) return;
  const { pair, evidence, round, row } = item;
  const episode = await ask(`episode/${round}/${row}`);
  [...$("list").children].forEach((button, at) => (button.ariaCurrent = at === index));

  const hasZoom = pair || evidence.x0 != null;
  $("frame").src = `frame/${round}/${row}`;
  $("map").src = `map/${round}/${row}`;
  $("zoomed").src = `${hasZoom ? "zoomed" : "frame"}/${round}/${row}`;
  $("zoomed-caption").textContent = hasZoom ? "Zoomed frame" : "No zoom";
  $("scrubber").max = pair?.interval ?? Math.min(OPEN_STEPS, episode.scores.length - 1 - evidence.step);
  $("scrubber").value = $("scrubber").max;
  scrub();

  $("tags").replaceChildren(...[DECISIONS[evidence.decision], ...item.suspicions.map(words)].map((tag) => element("span", {}, tag)));
  const facts = {
    Interval: pair && (pair.interval ?? "never reached"),
    "Reward between, on arrival": pair && `${figure(pair.reward_between + pair.intrinsic_between)}, ${figure(pair.reward + pair.intrinsic)}`,
    Kurtosis: figure(evidence.kurtosis),
    "Jump score / threshold": `${figure(evidence.jump_score)} / ${figure(evidence.threshold)}`,
    "Zoomed score / needed": `${figure(evidence.zoomed_gaussian_score)} / ${figure(evidence.needed_gaussian_score)}`,
    "Round, step": `${round}, ${evidence.step}`,
    Id: pair?.pair_id,
  };
  const fact = ([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value));
  $("facts").replaceChildren(...Object.entries(facts).filter(([, value]) => value).map(fact));
  $("judge").hidden = !pair;
  $("note").value = item.note;
  showVerdict();
  drawEpisode(episode, item);
}

function scrub() {
  const { round, row, pair } = current();
  const steps = Number($("scrubber").value);
  $("real").src = `frame/${round}/${row + steps}`;
  $("real-caption").textContent = `Real frame at +${steps}${steps === pair?.interval ? ": closed" : ""}`;
}

function showVerdict() {
  const { verdict } = current();
  for (const name of ["accept", "reject"]) $(name).ariaPressed = verdict === name;
  $("list").children[view.index].className = verdict ?? "";
}

function drawEpisode({ scores, arcs }, { pair, evidence }) {
  const top = scores.reduce((a, b) => Math.max(a, b), pair?.target_score ?? 1e-9);
  const x = (step) => 5 + (990 * step) / Math.max(1, scores.length - 1);
  const y = (step) => 125 - (95 * scores[step]) / top;
  const arc = ([step, interval]) =>
    interval == null
      ? `M${x(step)},${y(step)} v-14`
      : `M${x(step)},${y(step)} Q${x(step + interval / 2)},-20 ${x(step + interval)},${y(step + interval)}`;
  const path = (className, outline) => {
    const made = document.createElementNS("http://www.w3.org/2000/svg", "path");
    made.setAttribute("class", className);
    made.setAttribute("d", outline);
    return made;
  };
  $("episode").replaceChildren(
    path("arcs", arcs.map(arc).join(" ")),
    path("score", `M${scores.map((_, step) => `${x(step)},${y(step)}`).join(" L")}`),
    path("current", arc([evidence.step, pair?.interval])),
  );
}

// The page changes only once the file has.
async function save(item, change) {
  const { verdict, note } = { ...item, ...change };
  showSummary(await ask("verdict", { pair_id: item.pair.pair_id, verdict, note }));
  Object.assign(item, change);
}

async function judge(verdict) {
  if (!current()?.pair) return;
  await save(current(), { verdict });
  showVerdict();
  if (verdict) await move(1);
}

// Judged pairs leave the list of undecided ones, and those after them move up into this page.
const nextPage = () => view.page + ($("query").show.value === "undecided" && view.items.some((item) => item.verdict) ? 0 : 1);

async function move(by) {
  const index = view.index + by;
  if (index in view.items) await select(index);
  else if (by > 0 && view.page + 1 < view.pages) await showPage(nextPage());
  else if (by < 0 && view.page > 0) await showPage(view.page - 1, true);
}

function nudge(by) {
  if (!current()) return;
  $("scrubber").value = Number($("scrubber").value) + by;
  scrub();
}

const KEYS = {
  j: () => move(1),
  k: () => move(-1),
  a: () => judge("accept"),
  r: () => judge("reject"),
  u: () => judge(null),
  ArrowLeft: () => nudge(-1),
  ArrowRight: () => nudge(1),
};

document.onkeydown = (event) => {
  if (event.target === $("note")) {
    if (["Enter", "Escape"].includes(event.key)) $("note").blur();
  } else if ((event.key in KEYS || event.key === "n") && !(event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    if (event.key === "n") $("note").focus();
    else act(KEYS[event.key]);
  }
};
$("note").onchange = () => {
  const [item, note] = [current(), $("note").value];
  act(() => save(item, { note }));
};
$("scrubber").oninput = scrub;
$("query").onchange = () => act(() => showPage(0));
$("previous").onclick = () => act(() => showPage(view.page - 1));
$("next").onclick = () => act(() => showPage(nextPage()));
for (const [id, key] of [["accept", "a"], ["reject", "r"], ["clear", "u"]]) $(id).onclick = () => act(KEYS[key]);

act(async () => {
  const summary = await ask("summary");
  const { show, round } = $("query");
  show.append(...Object.entries(summary.suspicions).map(([name, count]) => new Option(`${words(name)} (${count})`, name)));
  round.append(...Array.from({ length: summary.rounds }, (_, index) => new Option(index, index)));
  showSummary(summary);
  await showPage(0);
});
