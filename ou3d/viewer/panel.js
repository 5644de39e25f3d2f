// The controls. Each event goes to page.py, which answers with the whole state (see session.py).
// Users' words only ever become text nodes.

const HINT = "Type a phrase, or several with commas, and press Enter. Click a point to see or correct it.";
const SLOW = { ask: "Looking…", teach: "Learning…", undo: "Learning…", save: "Saving…", keep: "Saving…" };
// viser has no switch for its own panel. Its alerts stay: they say when WebGL is missing or slow.
const ONLY_THE_SCENE = `body * { visibility: hidden !important }
  body :is(canvas, [role=alert], [role=alert] *) { visibility: visible !important }`;

const $ = (id) => document.getElementById(id);
const counted = (number, one, many) => `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
const socket = new WebSocket(`ws://${location.host}/panel`);
const opened = new Promise((resolve) => (socket.onopen = resolve));
const sent = []; // the action of each event so far
let state = { done: 0, words: "", legend: [] };
let typing = Boolean($("words").value); // the box holds words that have not been asked yet

function send(action, ...values) {
  sent.push(action);
  opened.then(() => socket.send(JSON.stringify([action, ...values])));
  showStatus();
}

function ask() {
  typing = false;
  send("ask", $("words").value, $("forced").checked);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function row(name, value) {
  const cells = [element("span", { className: "name" }, name), element("span", { className: "value" }, value)];
  return element("div", { className: "row" }, ...cells);
}

function showScene(camera) {
  const options = new URLSearchParams(location.search);
  options.delete("websocket");
  options.set("initialCameraPosition", camera.join());
  options.set("darkMode", "");
  $("scene").onload = () => {
    const style = new ($("scene").contentWindow.CSSStyleSheet)();
    style.replaceSync(ONLY_THE_SCENE);
    $("scene").contentDocument.adoptedStyleSheets = [style];
  };
  $("scene").src = `index.html?${options}`;
}

function showStatus() {
  const stopped = socket.readyState === WebSocket.CLOSED;
  const pending = stopped ? [] : sent.slice(state.done);
  const busy = SLOW[pending.find((action) => action in SLOW)];
  const error = stopped ? "The viewer has stopped. Start it again, then reload this page." : state.error;
  $("status").textContent = busy || error || state.notice || HINT;
  $("status").classList.toggle("error", Boolean(error && !busy));
  $("progress").classList.toggle("busy", Boolean(busy));
  if (busy) $("progress").removeAttribute("value");
  else $("progress").value = 0; // a hidden bar would still be animated
  $("save").disabled = stopped || !state.legend.length || pending.includes("save");
  $("undo").disabled = $("keep").disabled = stopped || !state.examples;
  $("choices").disabled = stopped || !state.point;
}

function showLegend(before) {
  const names = (legend) => JSON.stringify(legend.map((entry) => entry.name));
  if (names(before) !== names(state.legend)) {
    // Rows outlive other changes, as a click on one that is being replaced would be lost.
    $("legend").replaceChildren(...state.legend.map(({ name }) => legendRow(name)));
    $("choices").replaceChildren(...state.legend.map(({ name }) => choice(name)));
  }
  state.legend.forEach(({ colours, points }, index) => {
    const [, swatch, , count] = $("legend").children[index].children;
    swatch.style.background = `linear-gradient(to right, ${[colours[0], ...colours]})`;
    count.textContent = counted(points, "point", "points");
  });
  $("count").textContent = counted(state.legend.length - 1, "class", "classes"); // some may be scrolled out of sight
  $("classes").hidden = !state.legend.length;
}

function legendRow(name) {
  const text = name || "the rest";
  const box = element("input", { type: "checkbox", checked: true, ariaLabel: text });
  box.onchange = () => send("show", name, box.checked);
  const span = (className, ...children) => element("span", { className }, ...children);
  return element("label", { className: "row" }, box, span("swatch"), span("name", text), span("value"));
}

function choice(name) {
  return element("button", { onclick: () => send("teach", name) }, name || "none of these");
}

function showTeaching() {
  $("teaching").hidden = !state.legend.length;
  if (state.legend.length) $("choices").lastChild.hidden = state.exhaustive;
  const waiting = state.waiting ? `, and ${state.waiting} for other words` : "";
  $("examples").textContent = counted(state.examples, "example", "examples") + waiting;
}

function showPoint() {
  $("point").hidden = !state.point;
  if (!state.point) return;
  const { name, score, labelled, phrases } = state.point;
  const heading = (text, unit) => row(element("b", {}, text), unit);
  const verdict = name
    ? [heading("This point is", "score"), row(labelled ? name : `the rest; too low for ${name}`, score.toFixed(2))]
    : [];
  const likenesses = phrases.map(([phrase, cosine]) => row(phrase, cosine.toFixed(3)));
  $("point").replaceChildren(...verdict, heading("This point looks like", "cosine"), ...likenesses);
}

function showControls() {
  if (state.error && sent.includes("ask")) typing ||= $("words").value !== state.words; // refused words stay
  if (!typing) $("words").value = state.words;
  $("forced").checked = state.forced;
  $("size").value = state.size;
  $("slider").value = state.threshold;
  if (document.activeElement !== $("threshold")) $("threshold").value = state.threshold;
  state.legend.forEach(({ shown }, index) => ($("legend").children[index].firstChild.checked = shown));
}

opened.then(() => socket.send($("scene").clientWidth / $("scene").clientHeight || 1));
socket.onclose = showStatus;
socket.onmessage = ({ data }) => {
  const message = JSON.parse(data);
  if (message.camera) return showScene(message.camera);
  const before = state.legend;
  state = message;
  document.title = `${state.cloud} – ou3d`;
  $("painted").hidden = !state.painted;
  $("slider").disabled = $("threshold").disabled = !state.legend.length;
  showStatus();
  showLegend(before);
  showTeaching();
  showPoint();
  if (state.done === sent.length) showControls(); // an older state would undo what the user has just done
};

$("question").onsubmit = (event) => {
  event.preventDefault();
  ask();
};
$("words").oninput = () => (typing = true);
$("forced").onchange = ask;
$("slider").oninput = () => {
  $("threshold").value = $("slider").value;
  send("threshold", $("slider").valueAsNumber);
};
$("threshold").oninput = () => {
  const typed = $("threshold").valueAsNumber;
  if (typed >= 0 && typed <= 1) send("threshold", typed);
};
$("threshold").onblur = () => {
  const typed = $("threshold").valueAsNumber;
  if (!(typed >= 0 && typed <= 1)) $("threshold").value = state.threshold;
};
$("size").oninput = () => send("size", $("size").valueAsNumber);
$("save").onclick = () => send("save");
$("undo").onclick = () => send("undo");
$("keep").onclick = () => send("keep");
