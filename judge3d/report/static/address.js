// This script keeps the page and its address in step, and starts the page.
//
// An address ends in `#PLACE?SELECTION`. The place is a section, or an asset's page such as `asset/ours/a-fox-1a2b3c4d`.
// The selection holds the controls that are not at their defaults. An entry in the browser's history also records the
// gallery's `topRow`, and whether it is an asset's page that was `openedFromReport`, which is then the entry before.

const samplesByLink = new Map(data.samples.map((sample) => [linkTo(sample), sample]));
const reportTitle = document.title;
let shownSample = null;

/** Return the address's place, with its "#", and its selection. */
function readAddress() {
  const [place, ...query] = location.hash.split("?");
  return { place, selection: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

/** Return the address of a place, with the present selection. */
function addressOf(place) {
  const changed = Object.entries(readSelection()).filter(([name, value]) => value !== DEFAULT_SELECTION[name]);
  return changed.length > 0 ? `${place}?${new URLSearchParams(changed)}` : place;
}

function isAssetPlace(place) {
  return /^#asset[-/]/.test(place);
}

/** Add to what the present entry of the history records. */
function remember(facts) {
  history.replaceState({ ...history.state, ...facts }, "");
}

/** Say that a link names no asset of this report. */
function showNotFound(place) {
  const position = /^#asset-(\d+)$/.exec(place)?.[1];
  const oldLink = "This link is from an older report. It gives only an asset's position, which a rerun can change.";
  const sample = data.samples[position];
  if (position === undefined) {
    const reason = "Its method, prompt or sample is not in this run, or the link was cut short.";
    showMessage("Asset not found", `This report has no asset at ${place}. ${reason}`);
  } else if (sample) {
    const link = html("a", { href: linkTo(sample) }, sampleName(sample));
    showMessage("Which asset was meant?", `${oldLink} This asset has that position now, and may be another: `, link);
  } else {
    showMessage("Asset not found", `${oldLink} No asset has that position now.`);
  }
}

function openPlace(place) {
  const wasOpen = dialog.open;
  shownSample = samplesByLink.get(place) ?? null;
  document.title = shownSample ? `${sampleName(shownSample)} – ${reportTitle}` : reportTitle;
  if (shownSample) showAsset(shownSample);
  else showNotFound(place);
  // The link that was followed has been replaced, and the focus would be lost with it.
  if (wasOpen) dialog.querySelector(shownSample ? "[aria-current]" : "header button").focus({ preventScroll: true });
}

/** Close the asset's page, and put the focus on its card, or on the gallery if the card is not shown. */
function closeAsset() {
  const card = shownSample?.card;
  shownSample = null;
  document.title = reportTitle;
  dialog.close();
  dialog.replaceChildren();
  (card?.isConnected ? card : scroller).focus();
}

/** Make the page show what the address says. */
function followAddress() {
  const { place, selection } = readAddress();
  const before = addressOf("");
  const unknown = applySelection(selection);
  updateMethodMenus();
  if (addressOf("") !== before || !grid.firstChild) {
    refreshGallery();
    scrollToRow(history.state?.topRow);
  }
  const notice = document.getElementById("not-in-report");
  notice.hidden = unknown.length === 0;
  notice.textContent = `The link asks for what this report does not have, which was ignored: ${unknown.join(", ")}.`;
  if (isAssetPlace(place)) openPlace(place);
  else if (dialog.hasChildNodes()) closeAsset();
}

/** The browser finds a section by itself only if no selection follows its name. */
function scrollToPlace() {
  const { place } = readAddress();
  document.getElementById(isAssetPlace(place) ? "gallery" : place.slice(1))?.scrollIntoView();
}

function onHashChange() {
  const isNewEntry = history.state === null;
  if (isNewEntry) remember({ openedFromReport: !dialog.open });
  followAddress();
  if (isNewEntry) scrollToPlace();
}

/** Follow a link within the page, and take the selection along. */
function onLinkClick(event) {
  const place = event.target.closest("a[href^='#']")?.getAttribute("href");
  const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
  if (!place || opensElsewhere) return;
  event.preventDefault();
  if (!isAssetPlace(place)) {
    location.hash = place;
    history.replaceState({ topRow: topRow() }, "", addressOf(place));
    return;
  }
  // However many assets are looked at in turn, they share one entry, so that Back returns to the gallery.
  if (dialog.open) history.replaceState(history.state, "", addressOf(place));
  else history.pushState({ topRow: topRow(), openedFromReport: true }, "", addressOf(place));
  openPlace(place);
}

function onDialogClose() {
  // The event comes late, and also when the address itself closed the page.
  if (dialog.open || !dialog.hasChildNodes()) return;
  if (history.state?.openedFromReport) history.back();
  else history.replaceState({ topRow: topRow() }, "", addressOf("#gallery"));
  closeAsset();
}

function onControlsInput() {
  refreshGallery();
  document.getElementById("not-in-report").hidden = true;
  history.replaceState({}, "", addressOf("#gallery"));
}

setUpControls();
setUpGrid();
followAddress();
// After a reload or Back, the entry has a state, and the browser restores the position that the reader left.
if (history.state === null) scrollToPlace();
remember({});
addEventListener("hashchange", onHashChange);
document.addEventListener("click", onLinkClick);
dialog.addEventListener("close", onDialogClose);
controls.addEventListener("input", onControlsInput);
scroller.addEventListener("scrollend", () => remember({ topRow: topRow() }));
