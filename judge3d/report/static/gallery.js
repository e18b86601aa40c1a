// This script draws the gallery, which has a row for each prompt and a column for each method.

const scroller = document.getElementById("scroller");
const grid = document.getElementById("grid");
// Where the prompts are pictures, those have a column of their own, before the methods.
const hasInputs = data.prompts.some((prompt) => prompt.input);
const LONG_GALLERY = 30; // With more rows than this, only those in view are laid out.
let shownRows = [];

/** Return the words for whatever is wrong with a sample, or with its picture. */
function warningsOf(sample) {
  const warnings = sample.flags.map(flagName);
  if (sample.status !== "ok") warnings.unshift(sample.status);
  if (sample.pictures?.note) warnings.push("drawn unlit");
  return warnings;
}

/** Return a new card for a sample. The sample keeps its `card` and `scoreLabel`, so that they can be updated. */
function buildCard(sample) {
  const warnings = warningsOf(sample);
  let picture;
  // Beside an input picture, an asset is best shown in the view that is most like it.
  const thumbnail = sample.likeness?.[0].src ?? sample.pictures?.thumbnail;
  if (thumbnail) {
    picture = html("img", { loading: "lazy", src: thumbnail, alt: "" });
  } else {
    picture = html("span", { class: "empty note" }, sample.status === "ok" ? "no picture" : warnings.shift());
  }
  sample.scoreLabel = html("b");
  sample.card = html("a", { class: "card", href: linkTo(sample) }, picture, sample.scoreLabel);
  if (sample.name) sample.card.append(html("small", {}, sample.name));
  if (warnings.length > 0) sample.card.append(html("small", { class: "fault" }, warnings.join(", ")));
  return sample.card;
}

/** Show the chosen score on a sample's card, and dim the card if the status filter is against it. */
function updateCard(sample, { score, method, status }) {
  const metric = metricIndex(score);
  const text = sample.texts[metric] ?? "";
  const whyNoScore = sample.inapplicable[metric] ?? "";
  sample.scoreLabel.textContent = text;
  sample.card.title = whyNoScore;
  const facts = [text && `${score} ${whyNoScore ? "does not apply" : text}`, ...warningsOf(sample)];
  sample.card.setAttribute("aria-label", [sampleName(sample), ...facts].filter(Boolean).join(", "));
  const isFiltered = method === "" || method === data.methods[sample.column].name;
  sample.card.classList.toggle("dim", isFiltered && !matchesStatus(sample, status));
}

/** Give a row its `element`, and the elements that change with the selection. */
function buildRow(row) {
  const heading = html("div", { class: "prompt" }, html("span", { class: "clamped", title: row.text }, row.text));
  if (row.input?.text) heading.append(html("q", { class: "clamped", title: row.input.text }, row.input.text));
  if (groups.length > 1) heading.append(html("small", { class: "clamped" }, row.group));
  row.gapLabel = html("small");
  heading.append(row.gapLabel);
  const cells = data.paired ? row.cells : [row.cells.flat()];
  row.cellElements = cells.map((samples) => html("div", { class: "cell" }, samples.map(buildCard)));
  const input = hasInputs && html("div", { class: "input" }, row.input && wholePicture(row.input.src, `Input: ${row.text}`));
  row.element = html("div", { class: "row" }, heading, input);
}

/** Return a lead in words, such as "behind by 1.25", or no text if the lead is unknown. */
function gapText({ delivered, mean }) {
  if (delivered < 0) return "behind, with a missing or invalid asset";
  if (delivered > 0) return "ahead of a missing or invalid asset";
  if (isNaN(mean)) return "";
  if (mean === 0) return "level";
  const size = Number(Math.abs(mean).toPrecision(3)); // The conversion drops trailing zeros.
  return mean > 0 ? `ahead by ${size}` : `behind by ${size}`;
}

/** Return the columns' indices. The chosen methods come first, so that a narrow screen shows them. */
function columnOrder({ method, other }) {
  if (!data.paired) return [0];
  const chosen = [method, other].filter(Boolean).map(methodIndex);
  return [...new Set([...chosen, ...data.methods.keys()])];
}

function namesRow(order) {
  const methods = data.paired ? order.map((column) => data.methods[column]) : [];
  const names = methods.map((method) => html("div", { class: "clamped", title: method.name }, methodName(method)));
  const inputTitle = hasInputs && html("div", { class: "input" }, "Input");
  return html("div", { class: "row names" }, html("div", { class: "prompt" }), inputTitle, names);
}

/** Say how many rows are shown, and what the number on each card is. */
function updateCaption({ score }) {
  inputs.shown.value = `${shownRows.length} of ${galleryRows.length} ${data.unit}${galleryRows.length === 1 ? "" : "s"}`;
  const metric = data.metrics[metricIndex(score)];
  inputs.scale.value = metric ? `Each card shows ${score} (${metric.scale}).` : "";
}

/** Fill the gallery with the rows that the controls select, in their order. */
function refreshGallery() {
  updateMethodMenus();
  const selection = readSelection();
  updateStatusCounts(selection);
  shownRows = sortRows(filterRows(selection), selection);
  const order = columnOrder(selection);
  const fragment = document.createDocumentFragment();
  for (const row of shownRows) {
    if (!row.element) buildRow(row);
    row.element.append(...order.map((column) => row.cellElements[column]));
    row.gapLabel.textContent = selection.sort === "gap" ? gapText(row.standing) : "";
    for (const sample of row.cells.flat()) updateCard(sample, selection);
    fragment.append(row.element);
  }
  grid.replaceChildren(namesRow(order), fragment);
  scroller.scrollTo(0, 0);
  updateCaption(selection);
}

/** Return the index of the shown row that is at the top of the gallery, below the methods' names. */
function topRow() {
  const top = scroller.scrollTop + grid.firstChild.offsetHeight;
  return shownRows.findIndex(({ element }) => element.offsetTop + element.offsetHeight / 2 > top);
}

function scrollToRow(index) {
  if (!shownRows[index]) return;
  // In a long gallery, a row has only an estimated height until it is first seen, and would then shift its neighbours.
  const neighbours = shownRows.slice(Math.max(index - LONG_GALLERY, 0), index + LONG_GALLERY);
  for (const row of neighbours) row.element.style.contentVisibility = "visible";
  scroller.scrollTop = shownRows[index].element.offsetTop - grid.firstChild.offsetHeight;
}

function setUpGrid() {
  grid.style.setProperty("--columns", (data.paired ? data.methods.length : 1) + (hasInputs ? 1 : 0));
  grid.classList.toggle("with-inputs", hasInputs);
  grid.classList.toggle("long", galleryRows.length > LONG_GALLERY);
  grid.classList.toggle("plain", !data.samples.some((sample) => sample.pictures));
  // A picture's error does not bubble, so it is caught on its way down.
  grid.addEventListener("error", () => (document.getElementById("pictures-not-found").hidden = false), true);
}
