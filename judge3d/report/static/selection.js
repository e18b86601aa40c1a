// This script holds the gallery's rows, and says which of them a selection shows, and in what order.
// A selection has the value of each control. It names groups, scores and methods, so that it holds after a rerun.

/** Return text in lower case and without accents, as the search compares it. */
function searchable(text) {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
}

/** Return every value of the status filter that a sample matches. */
function statusesOf(sample) {
  if (sample.flags.length === 0) return [sample.status];
  return [sample.status, "flagged", ...sample.flags];
}

/**
 * Return a row for each prompt.
 *
 * A row's `cells` hold a list of samples for each method. Its `searchText` holds the prompt and the fused captions.
 */
function buildRows() {
  const rows = data.prompts.map((prompt) => ({ ...prompt, cells: data.methods.map(() => []) }));
  const texts = data.prompts.map((prompt) => [prompt.text, prompt.input?.text ?? ""]);
  for (const sample of data.samples) {
    rows[sample.row].cells[sample.column].push(sample);
    texts[sample.row].push(sample.alignment?.fused ?? "");
  }
  rows.forEach((row, index) => {
    row.searchText = searchable(texts[index].join(" "));
  });
  return rows;
}

const galleryRows = buildRows();

function methodIndex(name) {
  return data.methods.findIndex((method) => method.name === name);
}

function metricIndex(name) {
  return data.metrics.findIndex((metric) => metric.name === name);
}

/** Return one method's samples in a row. The empty name means all methods. */
function samplesOf(row, method) {
  return method === "" ? row.cells.flat() : row.cells[methodIndex(method)];
}

/** Return whether a sample passes the status filter. The empty status means any. */
function matchesStatus(sample, status) {
  return status === "" || statusesOf(sample).includes(status);
}

/** Return the rows that pass the search and the filters. The status is looked for in the chosen method alone. */
function filterRows({ search, group, method, status }) {
  const words = searchable(search).split(/\s+/);
  return galleryRows.filter((row) => {
    if (group !== "" && row.group !== group) return false;
    if (!words.every((word) => row.searchText.includes(word))) return false;
    return samplesOf(row, method).some((sample) => matchesStatus(sample, status));
  });
}

/**
 * Return how some samples did on a score.
 *
 * `delivered` is the share of them that are neither missing nor invalid. `mean` is the mean of their scores, signed so
 * that higher is better, or NaN if none has a score.
 */
function standingOf(samples, metric) {
  const failures = samples.filter((sample) => sample.failed.includes(metric));
  const scores = samples.map((sample) => sample.scores[metric]).filter((score) => score !== null);
  const total = scores.reduce((sum, score) => sum + score, 0);
  const sign = data.metrics[metric].higher ? 1 : -1;
  return { delivered: 1 - failures.length / samples.length, mean: (sign * total) / scores.length };
}

/** Return the standing by which a row is sorted. For the sort "gap", it is `method`'s lead over `other`. */
function rowStanding(row, { sort, score, method, other }) {
  const metric = metricIndex(score);
  const standing = standingOf(samplesOf(row, method), metric);
  if (sort !== "gap") return { ...standing, isKnown: standing.delivered < 1 || !isNaN(standing.mean) };
  const rival = standingOf(samplesOf(row, other), metric);
  const delivered = standing.delivered - rival.delivered;
  const mean = standing.mean - rival.mean;
  return { delivered, mean, isKnown: Math.abs(delivered) > 0 || !isNaN(mean) };
}

/**
 * Give each row its `standing`, and return the rows in the selection's order.
 *
 * A missing or invalid asset is worse than any score. Rows that lack a score through no fault of the method's come last.
 */
function sortRows(rows, selection) {
  if (selection.sort === "") return rows;
  for (const row of rows) row.standing = rowStanding(row, selection);
  const sign = selection.sort === "best" ? -1 : 1;
  const meanOf = (row) => (isNaN(row.standing.mean) ? -Number.MAX_VALUE : row.standing.mean);
  const known = rows.filter((row) => row.standing.isKnown);
  known.sort((first, second) => {
    const difference = first.standing.delivered - second.standing.delivered || meanOf(first) - meanOf(second);
    return sign * difference;
  });
  return [...known, ...rows.filter((row) => !row.standing.isKnown)];
}
