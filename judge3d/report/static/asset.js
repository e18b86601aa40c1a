// This script builds an asset's page, in a dialog over the gallery.

const dialog = document.getElementById("asset");
const TURN_MS = 4000;
const TURN_PIXELS = 256;

function tile(pictures, index, label) {
  const node = html("div", { class: "tile", role: "img", "aria-label": label });
  const rows = Math.ceil((Math.max(...Object.values(pictures.tiles).flat()) + 1) / pictures.columns);
  node.style.backgroundImage = "var(--sheet)";
  node.style.backgroundSize = `${100 * pictures.columns}% ${100 * rows}%`;
  node.show = (place) => {
    const [across, down] = [place % pictures.columns, Math.floor(place / pictures.columns)];
    node.style.backgroundPosition = `${(100 * across) / (pictures.columns - 1)}% ${(100 * down) / Math.max(rows - 1, 1)}%`;
  };
  node.show(index);
  return node;
}

// The reader's choices on the turntable carry over from one asset's page to the next, which helps to compare methods.
const turntableChoices = { clay: false, below: false };

function turntable(pictures) {
  const { tiles } = pictures;
  const count = tiles.turntable.length;
  const view = tile(pictures, tiles.turntable[0], "turntable");
  const slider = html("input", { type: "range", min: 0, max: count - 1, value: 0, "aria-label": "Turn the asset" });
  const title = html("h3");
  // Pre-rendered views have only the turntable, and so have the pictures in older run folders.
  const hasChoices = Boolean(tiles.clay_turntable);
  const redraw = () => {
    const prefix = hasChoices && turntableChoices.clay ? "clay_" : "";
    slider.disabled = hasChoices && turntableChoices.below;
    view.show(slider.disabled ? tiles[`${prefix}below`][0] : tiles[`${prefix}turntable`][slider.value]);
    title.textContent = `${slider.disabled ? "From below" : "Turntable"}, ${prefix ? "clay" : (pictures.look ?? "unlit")}`;
  };
  const turn = (place) => {
    slider.value = (place + 100 * count) % count;
    redraw();
  };
  const choice = (name, label) => {
    const box = html("input", { type: "checkbox", name, checked: turntableChoices[name] ? "" : null });
    box.onchange = () => {
      turntableChoices[name] = box.checked;
      redraw();
    };
    return html("label", {}, box, label);
  };
  let spinning = !matchMedia("(prefers-reduced-motion)").matches;
  let grip = null;
  const timer = setInterval(() => {
    if (!view.isConnected) clearInterval(timer);
    else if (spinning && !slider.disabled) turn(+slider.value + 1);
  }, TURN_MS / Math.max(count, 8));
  slider.oninput = () => {
    spinning = false;
    redraw();
  };
  view.onpointerdown = (event) => {
    if (slider.disabled) return;
    spinning = false;
    grip = { x: event.clientX, place: +slider.value };
    view.setPointerCapture(event.pointerId);
  };
  view.onpointermove = (event) => {
    if (grip) turn(grip.place - Math.round((count * (event.clientX - grip.x)) / TURN_PIXELS));
  };
  view.onlostpointercapture = () => (grip = null);
  redraw();
  const choices = hasChoices && html("div", { class: "choices" }, choice("clay", "Clay"), choice("below", "From below"));
  const note = pictures.note && html("p", { class: "note" }, pictures.note);
  return html("div", { class: "turntable" }, title, view, slider, choices, note);
}

function extremes({ pictures, sphere }) {
  if (!sphere || !pictures?.extremes.length) return null;
  const figures = pictures.extremes.map(({ view, fov }, place) => {
    const title = place ? "Worst" : "Best";
    const scores = `raw ${sphere.raw[view].toFixed(1)}, smoothed ${sphere.smoothed[view].toFixed(1)}`;
    const where = html("div", { class: "note" }, `${direction(view)}, ${fov}° wide`);
    const caption = html("figcaption", {}, html("b", {}, title), `: ${scores}`, where);
    return html("figure", {}, tile(pictures, pictures.tiles.extremes[place], `${title} view`), caption);
  });
  const title = sphere.frames < sphere.of ? "Quality: best and worst of the scored views" : "Quality: best and worst views";
  return html("div", {}, html("h3", {}, title), html("div", { class: "tiles pair" }, figures));
}

// Returns the worst and the best view of each metric that gives points to every view.
function scoredViewsSection(sample) {
  const { pictures } = sample;
  const pairs = Object.entries(pictures?.scored_views ?? {}).map(([metric, views]) => {
    const points = sample[`${metric}_by_view`];
    const tiles = pictures.tiles[`${metric}_views`];
    if (!points || !tiles) return null;
    const titles = points.length > 1 ? ["Worst", "Best"] : ["Only view"];
    const figures = titles.map((title, place) => {
      const caption = html("figcaption", {}, html("b", {}, title), `: ${points[views[place]].toFixed(1)} points`);
      return html("figure", {}, tile(pictures, tiles[place], `${metric}: ${title}`), caption);
    });
    const heading = `${metric[0].toUpperCase()}${metric.slice(1)}, view by view`;
    return html("div", {}, html("h3", {}, heading), html("div", { class: "tiles pair" }, figures));
  });
  return pairs.some(Boolean) && html("div", { class: "columns by-view" }, pairs);
}

// Returns a titled row of pictures, of which each is given as `{title, src, note}`.
function pictureRow(name, heading, pictures) {
  if (!pictures?.length) return null;
  const figures = pictures.map(({ title, src, note }) => {
    const caption = html("figcaption", {}, html("b", {}, title), note && html("div", { class: "note" }, note));
    return html("figure", {}, wholePicture(src, title), caption);
  });
  return [html("h3", {}, heading), html("div", { class: `tiles picture-row ${name}` }, figures)];
}

function likenessSection({ likeness }, input) {
  if (!likeness?.length) return null;
  const inputPictures = input ? [{ title: "Input", src: input.src }] : [];
  return pictureRow("likeness", "Likeness to the input", [...inputPictures, ...likeness]);
}

// Returns the input, the turntable and quality's views, side by side. A missing asset still has its input.
function overviewSection(sample, input) {
  const panels = [
    input && html("div", { class: "input" }, html("h3", {}, "Input"), wholePicture(input.src, "The input picture")),
    sample.pictures && turntable(sample.pictures),
    extremes(sample),
  ];
  return panels.some(Boolean) && html("div", { class: input ? "columns with-input" : "columns" }, panels);
}

// Returns the sample's scores in the columns of one section. Most metrics name no section, and come under "Scores".
function scoresSection(sample, section) {
  const entries = [];
  data.metrics.forEach((metric, index) => {
    if (metric.section !== section) return;
    const name = html("dt", {}, metric.name);
    const value = html("dd", {}, html("b", {}, sample.texts[index]), html("small", {}, sample.inapplicable[index] ?? metric.scale));
    entries.push(html("div", { title: metric.meaning || metric.title }, name, value));
  });
  if (!entries.length) return null;
  return [html("h3", {}, section || "Scores"), html("dl", { class: "facts" }, entries)];
}

// A rubric may have any scale. Older run folders do not record it, so there the grade is given with its points.
function gradeText({ alignment, texts }) {
  const grade = Number(alignment.grade.toFixed(2));
  if (alignment.scale) return `${grade} on a scale from ${alignment.scale.join(" to ")}`;
  return `${grade}, which is ${texts[metricIndex("alignment")]} of 100 points`;
}

function alignmentSection(sample) {
  const { alignment, pictures } = sample;
  if (!alignment) return null;
  const views = alignment.captions.map((caption, place) => {
    const index = pictures?.tiles.captioned[place];
    return html("figure", {}, index !== undefined && tile(pictures, index, caption), html("figcaption", {}, caption));
  });
  const words = alignment.words.map(([word, grade]) => `${word} ${grade.toFixed(1)}`).join(", ");
  return [
    html("h3", {}, "What the captioner saw"),
    html("div", { class: "tiles captions" }, views),
    alignment.fused && [html("h3", {}, "Fused caption"), html("blockquote", {}, alignment.fused)],
    alignment.grade != null && [
      html("h3", {}, `The judge's grade: ${gradeText(sample)}`),
      html("blockquote", { class: "reply" }, alignment.reply),
      words && html("p", { class: "note" }, `Its grade for each word of the prompt: ${words}`),
    ],
  ];
}

function questionsSection({ questions, reasons }) {
  const asked = [...(questions ?? [])].sort((one, other) => one[1] - other[1]);
  const line = ([text, chance]) =>
    html("li", { class: chance < 0.5 ? "fault" : null }, `${chance < 0.5 ? "Not seen" : "Seen"}: ${text} (${Math.round(100 * chance)}%)`);
  return [
    questions && [html("h3", {}, "Questions"), html("ul", { class: "questions" }, asked.map(line))],
    reasons && [html("h3", {}, "The judge's reasons"), reasons.map(([name, text]) => html("p", {}, html("b", {}, name), `: ${text}`))],
  ];
}

function errorsSection({ errors, pictures }) {
  // A joined report may have neither, since it keeps the pictures of only one of its runs.
  const hasPicturesOrFiles = errors && (pictures?.tiles.accuracy || errors.accuracy);
  if (!hasPicturesOrFiles) return null;
  const sides = { accuracy: "Asset to reference: red is extra surface", completeness: "Reference to asset: red is missing" };
  const side = ([name, title]) =>
    html(
      "div",
      { class: `errors ${name}` },
      html("p", {}, title, " ", errors[name] && html("a", { href: errors[name], download: `${name}.ply` }, "PLY")),
      html("div", { class: "tiles four" }, pictures?.tiles[name]?.map((index) => tile(pictures, index, title))),
    );
  return [
    html("h3", {}, "Where the asset and its reference differ"),
    html("div", { class: "columns" }, Object.entries(sides).map(side)),
    html("p", { class: "note" }, `Blue is no error, and red ${errors.red} or more.`),
  ];
}

/** Show a page in the dialog, under a title that stays in view. */
function showPage(title, ...sections) {
  const heading = html("h2", { id: "asset-title", class: "clamped" }, title);
  const close = html("button", { type: "button" }, "Close");
  close.onclick = () => dialog.close();
  const header = html("header", {}, heading, close);
  dialog.replaceChildren();
  filled(dialog, {}, [header, sections]);
  if (!dialog.open) dialog.showModal();
  const isCut = heading.scrollHeight > 1.2 * heading.clientHeight;
  if (isCut) header.after(html("details", {}, html("summary", {}, "The whole prompt"), html("p", {}, title)));
}

function showMessage(title, ...content) {
  dialog.classList.add("message");
  showPage(title, html("p", { role: "alert" }, content));
}

/** Return links to all the assets of a sample's prompt, among which the sample's own is marked. */
function rivalsOf(sample) {
  const links = galleryRows[sample.row].cells.flat().map((rival) => {
    const attributes = { href: linkTo(rival), "aria-current": rival === sample ? "true" : null };
    return html("a", attributes, methodName(data.methods[rival.column]), rival.name && ` ${rival.name}`);
  });
  return html("nav", { "aria-label": `Assets for this ${data.unit}` }, links);
}

function showAsset(sample) {
  const prompt = data.prompts[sample.row];
  const namedSections = [...new Set(data.metrics.map((metric) => metric.section))].filter(Boolean);
  dialog.classList.remove("message");
  dialog.style.setProperty("--sheet", sample.pictures ? `url("${sample.pictures.sheet}")` : "none");
  showPage(
    prompt.text,
    prompt.input?.text && html("p", { class: "input-text" }, html("q", {}, prompt.input.text)),
    rivalsOf(sample),
    sample.faults.map(({ status, reason }) => html("p", { class: "fault" }, html("b", {}, status), `: ${reason}`)),
    sample.flags.map((flag) => html("p", { class: "fault" }, html("b", {}, flagName(flag)), `: ${data.flags[flag]}`)),
    scoresSection(sample, ""),
    overviewSection(sample, prompt.input),
    likenessSection(sample, prompt.input),
    pictureRow("comparison", "The source and the result", sample.comparison),
    pictureRow("physics", "In the simulator", sample.physics),
    pictureRow("maps", "Paths", sample.navigation),
    scoredViewsSection(sample),
    sample.sphere && sphereSection(sample.sphere),
    alignmentSection(sample),
    questionsSection(sample),
    namedSections.map((section) => scoresSection(sample, section)),
    errorsSection(sample),
  );
}

dialog.onclick = (event) => {
  const box = dialog.getBoundingClientRect();
  const outside = event.clientX < box.left || event.clientX > box.right || event.clientY < box.top || event.clientY > box.bottom;
  if (event.target === dialog && outside) dialog.close();
};
