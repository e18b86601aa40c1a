// This script fills the gallery's controls, and turns them into a selection and back.

const controls = document.getElementById("controls");
const inputs = controls.elements;
const groups = [...new Set(data.prompts.map((prompt) => prompt.group))];
// Methods that hold different assets share one column, and each row names its method as its group.
const hasRivals = data.paired && data.methods.length > 1;
const DEFAULT_SELECTION = {
  search: "",
  group: "",
  method: "",
  status: "",
  score: data.metrics[data.deciding]?.name ?? "",
  sort: "",
  other: "",
};

/** Return the value of each control. Only a sort by the gap has an `other` method. */
function readSelection() {
  const selection = Object.fromEntries(Object.keys(DEFAULT_SELECTION).map((name) => [name, inputs[name].value]));
  if (selection.sort !== "gap") selection.other = "";
  return selection;
}

/** Set the controls to the values in `wanted`. Return words for each value that this report does not offer. */
function applySelection(wanted) {
  const unknown = [];
  for (const [name, fallback] of Object.entries(DEFAULT_SELECTION)) {
    const value = wanted[name] ?? fallback;
    inputs[name].value = value;
    if (inputs[name].selectedIndex === -1) {
      inputs[name].value = fallback;
      if (value !== fallback) unknown.push(`${name === "other" ? "method" : name} “${value}”`);
    }
  }
  return unknown;
}

/** Make the controls consistent: sorting by the gap needs two different methods. */
function updateMethodMenus() {
  const byGap = inputs.sort.value === "gap";
  const allMethodsOption = inputs.method.options[0];
  allMethodsOption.disabled = byGap;
  inputs.other.parentElement.hidden = !byGap;
  if (!byGap) return;
  const names = data.methods.map((method) => method.name);
  if (inputs.method.value === "") inputs.method.value = names.at(-1);
  if (["", inputs.method.value].includes(inputs.other.value)) {
    inputs.other.value = names.find((name) => name !== inputs.method.value);
  }
}

/** Write beside each status how many samples have it, of those that the other controls leave. */
function updateStatusCounts(selection) {
  const counts = new Map();
  for (const row of filterRows({ ...selection, status: "" })) {
    for (const sample of samplesOf(row, selection.method)) {
      for (const status of statusesOf(sample)) counts.set(status, (counts.get(status) ?? 0) + 1);
    }
  }
  for (const option of inputs.status.options) {
    if (option.value !== "") option.textContent = `${flagName(option.value)} (${counts.get(option.value) ?? 0})`;
  }
}

/** Return each status that occurs, and then each flag. */
function occurringStatuses() {
  const occurring = new Set(data.samples.flatMap(statusesOf));
  const statuses = ["ok", "missing", "invalid", "unscored", "flagged"].filter((status) => occurring.has(status));
  return [...new Set([...statuses, ...occurring])];
}

/** Add options to a menu. `textOf` gives the text for each of the `values`. */
function addOptions(menu, values, textOf = (value) => value) {
  menu.append(...values.map((value, index) => html("option", { value }, textOf(value, index))));
}

function setUpControls() {
  const methodNames = data.methods.map((method) => method.name);
  const metricNames = data.metrics.map((metric) => metric.name);
  addOptions(inputs.group, groups);
  addOptions(inputs.status, occurringStatuses(), flagName);
  addOptions(inputs.score, metricNames, (name, index) => `${name} ${data.metrics[index].higher ? "↑" : "↓"}`);
  addOptions(inputs.method, methodNames);
  addOptions(inputs.other, methodNames);
  inputs.group.parentElement.hidden = groups.length < 2;
  inputs.method.parentElement.hidden = !hasRivals;
  if (!hasRivals) inputs.sort.querySelector("[value=gap]").remove();
  if (data.metrics.length === 0) {
    // A run whose only figures are for sets has no score by which to show or sort its assets.
    inputs.sort.length = 1;
    for (const menu of [inputs.score, inputs.sort]) menu.parentElement.hidden = true;
  }
  controls.onsubmit = (event) => event.preventDefault();
}
