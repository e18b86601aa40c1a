const SECONDS_A_TURN = 4;
const RETRY_MS = 1500;
const $ = (id) => document.getElementById(id);
const fieldsets = () => [...$("questions").children];

let screen = null; // as the server last described it
let sheets = []; // an image of all the frames, for each turntable
let turn = 0; // one angle for all turntables, as a share of a full turn
let spinning = true;
let question = 0;
let shownAt = 0;
let busy = false;
const given = new Map(); // what was chosen in each trial, to show it again on going back

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function showOnly(...ids) {
  for (const id of ["welcome", "header", "trial", "finished"]) $(id).hidden = !ids.includes(id);
}

// The server may be restarting, so an answer is kept and sent again until it is saved.
async function untilReached(attempt, waiting) {
  for (;;) {
    try {
      return await attempt();
    } catch {
      $("notice").textContent = `${waiting} The server cannot be reached; trying again.`;
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

function loaded(src) {
  return new Promise((resolve, reject) => {
    const image = element("img", { src, onload: () => resolve(image), onerror: reject });
  });
}

async function exchange(address, options, waiting) {
  if (busy) return;
  busy = true;
  const { status, body, images } = await untilReached(async () => {
    const response = await fetch(address, options);
    const body = await response.json();
    // Nothing can be answered before its pictures are there.
    return { status: response.status, body, images: await Promise.all((body.trial?.pictures ?? []).map(loaded)) };
  }, waiting);
  busy = false;
  if (status === 200) show(body, images);
  else if (status === 409) await visit(screen.rater);
  else if (!screen) welcome();
  $("notice").textContent = status === 200 ? "" : `${waiting} ${body.error}`;
}

function visit(rater, index) {
  const query = new URLSearchParams(index === undefined ? { rater } : { rater, index });
  return exchange(`trial?${query}`, {}, "");
}

function welcome() {
  screen = null;
  sessionStorage.removeItem("rater");
  showOnly("welcome");
  $("name").value = "";
  $("name").focus();
}

function show(next, images) {
  [screen, sheets, turn, spinning, shownAt] = [next, images, 0, true, performance.now()];
  sessionStorage.setItem("rater", screen.rater);
  document.activeElement.blur();
  $("rater").textContent = screen.rater;
  $("count").textContent = `${screen.done} of ${screen.total} done`;
  Object.assign($("progress"), { max: screen.total, value: screen.done });
  $("back").disabled = screen.index === 0;
  showOnly("header", screen.trial ? "trial" : "finished");
  if (!screen.trial) return;

  $("prompt").textContent = screen.trial.prompt;
  $("last-key").textContent = screen.options.length;
  const side = sheets[0].naturalWidth / screen.grid;
  const canvas = () => element("canvas", { width: side, height: side, role: "img", ariaLabel: "A turning 3D object" });
  $("turntables").replaceChildren(...sheets.map(canvas));
  $("questions").replaceChildren(...screen.criteria.map(fieldset));
  given.get(screen.trial.token + screen.rater)?.forEach((choice, index) => {
    fieldsets()[index].querySelectorAll("input")[choice - 1].checked = true;
  });
  ask(0);
  scrollTo(0, 0);
  for (const src of screen.upcoming) element("img", { src });
}

function fieldset([criterion, text], number) {
  const options = screen.options.map((label, index) => {
    const input = element("input", { type: "radio", name: `question-${number}`, value: index + 1 });
    input.addEventListener("click", () => ask(number + 1));
    return element("label", {}, input, element("kbd", {}, index + 1), ` ${label}`);
  });
  const legend = element("legend", {}, element("b", {}, `${criterion}: `), text);
  const made = element("fieldset", {}, legend, element("div", { className: "options" }, ...options));
  made.addEventListener("focusin", () => ask(number));
  return made;
}

function ask(number) {
  question = Math.max(0, Math.min(number, screen.criteria.length - 1));
  fieldsets().forEach((item, index) => item.classList.toggle("current", index === question));
  fieldsets()[question].scrollIntoView({ block: "nearest" });
}

function save() {
  const chosen = fieldsets().map((item) => Number(item.querySelector(":checked")?.value ?? 0));
  if (screen.index < screen.done && !chosen.some(Boolean)) return visit(screen.rater); // the saved answers stand
  if (chosen.includes(0)) {
    ask(chosen.indexOf(0));
    $("notice").textContent = "Answer every question first.";
    return;
  }
  given.set(screen.trial.token + screen.rater, chosen);
  const answer = {
    rater: screen.rater,
    token: screen.trial.token,
    choices: Object.fromEntries(screen.criteria.map(([criterion], index) => [criterion, chosen[index]])),
    seconds: (performance.now() - shownAt) / 1000,
  };
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(answer) };
  exchange("answer", options, "Not saved yet.");
}

function back() {
  if (screen.index > 0) visit(screen.rater, screen.index - 1);
}

function turnBy(share) {
  turn = (((turn + share) % 1) + 1) % 1;
}

function step(frames) {
  spinning = false;
  turnBy(frames / screen.grid ** 2);
}

function animate(now, before = now) {
  if (screen?.trial) {
    if (spinning) turnBy((now - before) / 1000 / SECONDS_A_TURN);
    const frame = Math.round(turn * screen.grid ** 2) % screen.grid ** 2;
    [...$("turntables").children].forEach((canvas, index) => {
      const [side, row, column] = [canvas.width, Math.floor(frame / screen.grid), frame % screen.grid];
      if (canvas.dataset.frame === String(frame)) return;
      canvas.getContext("2d").drawImage(sheets[index], column * side, row * side, side, side, 0, 0, side, side);
      canvas.dataset.frame = frame;
    });
  }
  requestAnimationFrame((later) => animate(later, now));
}

function actionFor(event) {
  if (event.key === "Backspace") return back;
  if (!screen.trial || (event.target.tagName === "BUTTON" && ["Enter", " "].includes(event.key))) return null;
  // By the key's place too: on a French keyboard the digits need Shift.
  const digit = Number(event.key) || Number(event.code.match(/^Digit(\d)$/)?.[1]);
  const option = fieldsets()[question].querySelectorAll("input")[digit - 1];
  if (option) return () => option.click();
  return {
    Enter: save,
    ArrowUp: () => ask(question - 1),
    ArrowDown: () => ask(question + 1),
    ArrowLeft: () => step(1),
    ArrowRight: () => step(-1),
    " ": () => (spinning = !spinning),
  }[event.key];
}

document.addEventListener("keydown", (event) => {
  const action = screen && !event.ctrlKey && !event.metaKey && !event.altKey && actionFor(event);
  if (!action) return;
  event.preventDefault();
  // A held key may turn the object, but must not answer.
  if (!busy && (!event.repeat || event.key.startsWith("Arrow"))) action();
});
$("turntables").addEventListener("pointermove", (event) => event.buttons && step(-event.movementX / 12));
$("questions").addEventListener("click", (event) => (busy ? event.preventDefault() : ($("notice").textContent = "")));
$("back").addEventListener("click", back);
$("leave").addEventListener("click", () => busy || welcome());
for (const [form, submit] of [["answers", save], ["welcome", () => visit($("name").value)]]) {
  $(form).addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
}

requestAnimationFrame(animate);
if (sessionStorage.getItem("rater")) visit(sessionStorage.getItem("rater"));
else welcome();
