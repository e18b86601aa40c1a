const controls = document.getElementById("controls");
const grid = document.getElementById("grid");
const choices = controls.elements;
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const statusesOf = (sample) => [
  sample.status,
  ...(sample.flags.length ? ["flagged", ...sample.flags] : []),
];

const rows = data.prompts.map((prompt) => ({ ...prompt, cells: data.methods.map(() => []), words: [prompt.text] }));
data.samples.forEach((sample, number) => {
  rows[sample.row].cells[sample.column].push({ ...sample, number, statuses: statusesOf(sample) });
  rows[sample.row].words.push(sample.alignment?.fused ?? "");
});
for (const row of rows) row.words = folded(row.words.join(" "));

function offer(select, options) {
  select.replaceChildren(...options.map(([value, text]) => html("option", { value }, text)));
}

function card(sample) {
  const status = sample.status === "ok" ? null : sample.status;
  const picture = sample.pictures
    ? html("img", { loading: "lazy", src: sample.pictures.thumbnail, alt: "" })
    : html("span", { class: "empty note" }, status ?? "no picture");
  const warnings = [...(sample.pictures && status ? [status] : []), ...sample.flags.map(flagName)].join(", ");
  sample.score = html("b");
  sample.card = html(
    "a",
    { class: "card", href: `#asset-${sample.number}` },
    picture,
    sample.score,
    sample.name && html("small", {}, sample.name),
    warnings && html("small", { class: "fault" }, warnings),
  );
  return sample.card;
}

const groups = [...new Set(rows.map((row) => row.group))];

function nodeOf(row) {
  row.gap ??= html("small");
  return (row.node ??= html(
    "div",
    { class: "row" },
    html("div", { class: "prompt" }, html("span", {}, row.text), groups.length > 1 && html("small", {}, row.group), row.gap),
    row.cells.map((samples) => html("div", { class: "cell" }, samples.map(card))),
  ));
}

/** The mean of the samples' scores, signed so that more is better; NaN where there is none. */
function merit(samples, metric) {
  const scores = samples.map((sample) => sample.scores[metric]).filter((score) => score !== null);
  return ((data.metrics[metric].higher ? 1 : -1) * scores.reduce((sum, score) => sum + score, 0)) / scores.length;
}

function sorted(shown, { sort, metric, method, other }) {
  const own = (row) => merit(method === "" ? row.cells.flat() : row.cells[method], metric);
  const keys = {
    suite: () => 0,
    worst: own,
    best: (row) => -own(row),
    gap: (row) => own(row) - merit(row.cells[other], metric),
  };
  for (const row of shown) row.key = keys[sort](row);
  return [...shown.filter((row) => !isNaN(row.key)).sort((a, b) => a.key - b.key), ...shown.filter((row) => isNaN(row.key))];
}

function refresh() {
  const gap = choices.sort.value === "gap";
  choices.method.options[0].disabled = gap;
  if (gap && choices.method.value === "") choices.method.value = data.methods.length - 1;
  if (gap && choices.method.value === choices.other.value) choices.other.value = +(choices.method.value === "0");
  choices.method.parentElement.hidden = choices.sort.value === "suite" || data.methods.length < 2;
  choices.other.parentElement.hidden = !gap;
  document.getElementById("whose").textContent = gap ? "Where" : "For";

  const chosen = Object.fromEntries(["search", "group", "status", "metric", "sort", "method", "other"].map((name) => [name, choices[name].value]));
  const words = folded(chosen.search).split(/\s+/);
  const fits = (sample) => !chosen.status || sample.statuses.includes(chosen.status);
  const wanted = (row) =>
    (chosen.group === "" || row.group === groups[chosen.group]) &&
    words.every((word) => row.words.includes(word)) &&
    row.cells.flat().some(fits);
  const shown = sorted(rows.filter(wanted), chosen);
  const nodes = document.createDocumentFragment();
  for (const row of shown) {
    nodes.append(nodeOf(row));
    row.gap.textContent = gap && !isNaN(row.key) ? `${row.key > 0 ? "ahead" : "behind"} by ${+Math.abs(row.key).toPrecision(3)}` : "";
    for (const sample of row.cells.flat()) {
      sample.score.textContent = sample.spelled[chosen.metric];
      sample.card.classList.toggle("dim", !fits(sample));
    }
  }
  grid.replaceChildren(grid.firstChild, nodes);
  grid.parentElement.scrollTop = 0;
  choices.shown.value = `${shown.length} of ${rows.length} prompts`;
}

const tally = new Map(["ok", "missing", "invalid", "unscored", "flagged"].map((status) => [status, 0]));
for (const sample of data.samples) for (const status of new Set(statusesOf(sample))) tally.set(status, (tally.get(status) ?? 0) + 1);
const methods = data.methods.map((method, place) => [place, method.name]);
offer(choices.group, [["", "any"], ...groups.map((group, place) => [place, group])]);
offer(choices.status, [["", "any"], ...[...tally].filter(([, count]) => count).map(([status, count]) => [status, `${flagName(status)} (${count})`])]);
offer(choices.metric, data.metrics.map((metric, place) => [place, metric.name]));
offer(choices.method, [["", "all methods"], ...methods]);
offer(choices.other, methods);
choices.metric.value = data.deciding;
choices.group.parentElement.hidden = groups.length < 2;
if (methods.length < 2) choices.sort.querySelector("[value=gap]").remove();
grid.style.setProperty("--methods", methods.length);
grid.classList.toggle("long", rows.length > 30);
grid.classList.toggle("plain", !data.samples.some((sample) => sample.pictures));
grid.append(html("div", { class: "row names" }, html("div", { class: "prompt" }), data.methods.map((method) => html("div", {}, methodName(method)))));
controls.oninput = refresh;
controls.onsubmit = (event) => event.preventDefault();
refresh();
