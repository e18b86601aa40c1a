// Dark blue to yellow, rising in lightness, so that it reads in grey too.
const RAMP = ["#35286e", "#2f6c9b", "#2ba393", "#8ed05a", "#f9e73a"];

function rampColour(share) {
  const place = Math.min(Math.max(share, 0), 0.9999) * (RAMP.length - 1);
  const below = Math.floor(place);
  return `color-mix(in oklab, ${RAMP[below]}, ${RAMP[below + 1]} ${Math.round(100 * (place - below))}%)`;
}

const direction = (view) => `${data.views[view].around}° around, ${data.views[view].up}° up`;

function sphereMap(sphere, kind, low, high) {
  const radius = Math.min(0.26, 1.05 / Math.sqrt(data.views.length));
  const dots = data.views.map(({ x, y }, view) => {
    const value = sphere[kind][view];
    const scored = sphere.raw[view] !== null;
    const text = value === null ? "not scored" : `${value.toFixed(1)}${scored ? "" : ", estimated"}`;
    const look = value === null ? "fill: none; stroke: #8886" : `fill: ${rampColour((value - low) / (high - low || 1))}`;
    return svg(
      "g",
      { class: scored ? "scored" : "unscored", transform: `translate(${x} ${y})`, "stroke-width": 0.012 },
      svg("title", {}, `${direction(view)}: ${text}`),
      svg("circle", { r: scored ? radius : 0.55 * radius, style: look }),
      view === sphere.best && svg("circle", { r: radius + 0.03, fill: "none", stroke: "#d55e00", "stroke-width": 0.03 }),
    );
  });
  const edge = radius + 0.06;
  return svg(
    "svg",
    { viewBox: `${-2 - edge} ${-1 - edge} ${4 + 2 * edge} ${2 + 2 * edge}`, role: "img", "aria-label": `${kind} scores` },
    svg("ellipse", { rx: 2, ry: 1, fill: "#8881" }),
    dots,
  );
}

function sphereSection(sphere) {
  const values = [...sphere.raw, ...sphere.smoothed].filter((value) => value !== null);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const map = (kind, title) =>
    html("figure", { class: `sphere ${kind}` }, html("figcaption", {}, title), sphereMap(sphere, kind, low, high));
  const search = sphere.frames < sphere.of;
  const note = search
    ? `${sphere.frames} of ${sphere.of} frames were scored, which leaves quality uncertain by about ${sphere.uncertainty.toFixed(1)}. ` +
      "Large dots are views that were scored, at one focal length or more; small ones are estimates."
    : `All ${sphere.of} frames were scored.`;
  const ramp = html("i", { style: `background: linear-gradient(to right in oklab, ${RAMP})` });
  return [
    html("h3", {}, "Scores around the asset"),
    html("div", { class: "columns" }, map("raw", "Raw: each view's best frame"), map("smoothed", "Smoothed")),
    html("div", { class: "ramp note" }, low.toFixed(0), ramp, high.toFixed(0)),
    html("p", { class: "note" }, `${note} The ring marks the best region. The turntable starts in the middle.`),
  ];
}
