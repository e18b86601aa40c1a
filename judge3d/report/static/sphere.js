// This script draws an asset's scores on a map of the sphere of views around it.

// The ramp runs from dark blue to yellow. Its lightness rises throughout, so it can be read in grey too.
const RAMP = ["#35286e", "#2f6c9b", "#2ba393", "#8ed05a", "#f9e73a"];

/** Return the CSS colour at a fraction of the way along the ramp. */
function rampColour(fraction) {
  const position = Math.min(Math.max(fraction, 0), 0.9999) * (RAMP.length - 1);
  const below = Math.floor(position);
  const percent = Math.round(100 * (position - below));
  return `color-mix(in oklab, ${RAMP[below]}, ${RAMP[below + 1]} ${percent}%)`;
}

/** Return the direction of the view with this index, in words. */
function direction(view) {
  return `${data.views[view].around}° around, ${data.views[view].up}° up`;
}

/** Return one view's dot. It is small if the view was not scored, and has a ring if the view is the best. */
function sphereDot(sphere, kind, view, radius, colourOf) {
  const score = sphere[kind][view];
  const wasScored = sphere.raw[view] !== null;
  let label = "not scored";
  let style = "fill: none; stroke: #8886";
  if (score !== null) {
    label = wasScored ? score.toFixed(1) : `${score.toFixed(1)}, estimated`;
    style = `fill: ${colourOf(score)}`;
  }
  const { x, y } = data.views[view];
  const dot = svg(
    "g",
    { class: wasScored ? "scored" : "unscored", transform: `translate(${x} ${y})`, "stroke-width": 0.012 },
    svg("title", {}, `${direction(view)}: ${label}`),
    svg("circle", { r: wasScored ? radius : 0.55 * radius, style }),
  );
  if (view === sphere.best) {
    dot.append(svg("circle", { r: radius + 0.03, fill: "none", stroke: "#d55e00", "stroke-width": 0.03 }));
  }
  return dot;
}

/** Return a map of the scores of one `kind`, "raw" or "smoothed". The ramp spans the scores from `low` to `high`. */
function sphereMap(sphere, kind, low, high) {
  const span = high === low ? 1 : high - low;
  const colourOf = (score) => rampColour((score - low) / span);
  const radius = Math.min(0.26, 1.05 / Math.sqrt(data.views.length));
  const dots = data.views.map((_, view) => sphereDot(sphere, kind, view, radius, colourOf));
  const margin = radius + 0.06;
  const viewBox = `${-2 - margin} ${-1 - margin} ${4 + 2 * margin} ${2 + 2 * margin}`;
  return svg(
    "svg",
    { viewBox, role: "img", "aria-label": `${kind} scores` },
    svg("ellipse", { rx: 2, ry: 1, fill: "#8881" }),
    dots,
  );
}

/** Return the sentences that say how many of the frames were scored. */
function sphereNote(sphere) {
  if (sphere.frames < sphere.of) {
    return (
      `${sphere.frames} of ${sphere.of} frames were scored, ` +
      `which leaves quality uncertain by about ${sphere.uncertainty.toFixed(1)}. ` +
      "Large dots are views that were scored, at one focal length or more; small ones are estimates."
    );
  }
  return `All ${sphere.of} frames were scored.`;
}

/** Return the elements that show an asset's raw and smoothed scores on two maps, with a legend. */
function sphereSection(sphere) {
  const scores = [...sphere.raw, ...sphere.smoothed].filter((score) => score !== null);
  const low = Math.min(...scores);
  const high = Math.max(...scores);
  const figure = (kind, title) =>
    html("figure", { class: `sphere ${kind}` }, html("figcaption", {}, title), sphereMap(sphere, kind, low, high));
  const ramp = html("i", { style: `background: linear-gradient(to right in oklab, ${RAMP.join(",")})` });
  const note = `${sphereNote(sphere)} The ring marks the best region. The turntable starts in the middle.`;
  return [
    html("h3", {}, "Scores around the asset"),
    html("div", { class: "columns" }, figure("raw", "Raw: each view's best frame"), figure("smoothed", "Smoothed")),
    html("div", { class: "ramp note" }, low.toFixed(0), ramp, high.toFixed(0)),
    html("p", { class: "note" }, note),
  ];
}
