// The review page. Its data comes from review.py: the recognised words, and a mark for each of the
// word list's changes and close calls, which would put `written` in place of words[first:stop].
// Everything that came from a user's files is shown through text nodes, and never as markup.

const CONTEXT_WORDS = 5; // on either side of the current mark
const CERTAINTY_OF_A_RULE = 0.4;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { words, marks } = data;
const storageKey = `wordctc-review-${data.key}`;

// A run of words that is covered by one mark, or by several that overlap, is one place in the text.
const places = [];
for (const mark of [...marks].sort((a, b) => a.first - b.first)) {
  if (!places.length || mark.first >= places.at(-1).stop) {
    places.push({ first: mark.first, stop: mark.stop, marks: [] });
  }
  mark.place = places.at(-1);
  mark.place.stop = Math.max(mark.place.stop, mark.stop);
  mark.place.marks.push(mark);
}

// The nearer a probability is to a half, the more doubtful is the mark. One that a rule forbids has
// no probability, and comes before the changes that are nearly certain.
const certainty = (mark) => (mark.probability ? Math.abs(mark.probability - 0.5) : CERTAINTY_OF_A_RULE);
const queue = [...marks].sort((a, b) => certainty(a) - certainty(b) || a.start - b.start);
let current = queue[0];

// Decisions. A mark's `accepted` is true or false once a person has decided it.

const isDecided = (mark) => typeof mark.accepted === "boolean";
const rivalsOf = (mark) =>
  mark.place.marks.filter((other) => other !== mark && other.first < mark.stop && mark.first < other.stop);

/** Whether the entry stands in the text. Until someone decides, the list's own choice holds. */
function isWritten(mark) {
  return mark.accepted ?? (mark.reason === null && !rivalsOf(mark).some((other) => other.accepted));
}

/** A text's words in lower case, without the punctuation around them. */
function plain(text) {
  return (text.toLowerCase().match(/[\p{L}\p{N}]+(?:['’][\p{L}\p{N}]+)*/gu) ?? []).join(" ");
}

/** The mark itself, and every undecided one that has the same entry for the same words. */
function twinsOf(mark) {
  const isSame = (other) => other.entry === mark.entry && plain(other.heard) === plain(mark.heard);
  return marks.filter((other) => other === mark || (!isDecided(other) && isSame(other)));
}

function decide(accepted) {
  const chosen = byId("everywhere").checked ? twinsOf(current) : [current];
  for (const mark of chosen) {
    mark.accepted = accepted;
    for (const rival of accepted ? rivalsOf(mark) : []) {
      if (rival.accepted) rival.accepted = false;
    }
  }
  const where = chosen.length > 1 ? ` in ${chosen.length} places` : "";
  say(`${accepted ? "Accepted" : "Rejected"} “${current.entry}”${where}.`);
  store();
  const index = queue.indexOf(current);
  const next = [...queue.slice(index), ...queue.slice(0, index)].find((mark) => !isDecided(mark));
  if (next) moveTo(next);
  else update();
}

function store() {
  try {
    localStorage.setItem(storageKey, JSON.stringify(marks.map((mark) => mark.accepted)));
  } catch {
    say("This browser does not let the page keep your decisions, so save before you leave.");
  }
}

function restore() {
  try {
    const stored = JSON.parse(localStorage.getItem(storageKey)) ?? [];
    stored.forEach((accepted, index) => (marks[index].accepted = accepted));
  } catch {
    // The first decision will say that nothing can be stored.
  }
}

// The corrected text.

/** The words from `first` to `stop` as they stand now, with the entries of the written marks. */
function textOf(first, stop, among) {
  const texts = words.slice(first, stop);
  for (const mark of among.filter(isWritten)) {
    texts.fill("", mark.first - first, mark.stop - first);
    texts[mark.first - first] = mark.written;
  }
  return texts.filter(Boolean).join(" ");
}

const placeAt = new Map(places.map((place) => [place.first, place]));
const isInPlace = new Set(places.flatMap((p) => Array.from({ length: p.stop - p.first }, (_, i) => p.first + i)));
const pieceText = (piece) => (piece.marks ? textOf(piece.first, piece.stop, piece.marks) : piece);

// Each paragraph's pieces are plain words and places. A place lies where its first word does.
const paragraphs = data.paragraphs
  .map((paragraph) => {
    const indices = Array.from({ length: paragraph.count }, (_, i) => paragraph.first + i);
    const pieces = indices.map((i) => placeAt.get(i) ?? (isInPlace.has(i) ? "" : words[i]));
    return { ...paragraph, pieces: pieces.filter(Boolean) };
  })
  .filter((paragraph) => paragraph.pieces.length);

const paragraphText = (paragraph) => paragraph.pieces.map(pieceText).join(" ");

// Saving.

const bytesOf = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

function asMarkdown() {
  const escaped = (text) => text.replace(new RegExp(data.markup, "g"), "\\$&");
  return [paragraphs.map((p) => `${p.markdown}${escaped(paragraphText(p))}\n`).join("\n")];
}

/** The parts of the user's own file, in which only the bytes of the written marks are new. */
function asPatchedFile() {
  const original = bytesOf(data.file);
  const patches = marks.filter(isWritten).flatMap((mark) => mark.patches);
  const parts = [];
  let reached = 0;
  for (const [start, end, text] of patches.sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
    parts.push(original.subarray(reached, start), bytesOf(text));
    reached = Math.max(reached, end);
  }
  return [...parts, original.subarray(reached)];
}

/** A list line for each entry that gains a sounds-like form from an accepted close call. */
function listLines() {
  // A form that is still in the text was said in earnest there, or was never decided.
  const corrected = ` ${plain(paragraphs.map(paragraphText).join(" "))} `;
  const taught = marks.filter((mark) => mark.accepted && mark.form && !corrected.includes(` ${mark.form} `));
  const isDisputed = (mark) =>
    marks.some((other) => other.entry !== mark.entry && isWritten(other) && plain(other.heard) === mark.form);
  const byEntry = new Map();
  for (const mark of taught.filter((each) => !isDisputed(each))) {
    if (!byEntry.has(mark.entry)) byEntry.set(mark.entry, { mark, forms: new Set() });
    byEntry.get(mark.entry).forms.add(mark.form);
  }
  // The last "…" of a mark's line stands for the new forms.
  return [...byEntry.values()].map(
    ({ mark, forms }) => `${mark.line.replace(/…(?!.*…)/, [...forms].slice(0, mark.room).join(", "))}\n`,
  );
}

function download(name, parts) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
  link.download = name;
  link.click();
}

const stem = data.name.replace(/(?<=.)\.[^.]*$/, "");

function saveTranscript() {
  const name = data.file === null ? `${stem}.md` : data.name;
  download(name, data.file === null ? asMarkdown() : asPatchedFile());
  say(`Saved ${name}.`);
}

function saveList() {
  const lines = listLines();
  if (!lines.length) {
    say("There are no new lines. Only an accepted close call on something that is no real word gives one.");
    return;
  }
  // The line break before them keeps them apart from a list whose last line has none.
  download(`${stem}.words.txt`, ["\n", ...lines]);
  say(`Saved ${stem}.words.txt. Add it to the end of your list.`);
}

// Playing. All the clips are in one audio file, and a mark's `clip` is its start and end there.

const audio = byId("audio");
let stopTimer;

function play() {
  stop();
  const [start, end] = current.clip;
  audio.currentTime = start;
  audio.play().then(
    () => {
      clearTimeout(stopTimer);
      stopTimer = setTimeout(stop, 1000 * (end - audio.currentTime));
    },
    (error) => {
      if (error.name !== "AbortError") say("This browser cannot play the audio, which is Opus in WebM.");
    },
  );
}

function stop() {
  clearTimeout(stopTimer);
  audio.pause();
}

// Showing.

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function say(message) {
  byId("status").textContent = message;
}

/** Hours, minutes and seconds, rounded as in the Markdown. */
function clock(seconds) {
  const whole = Math.floor(Math.round(seconds * 10) / 10);
  const two = (number) => String(Math.floor(number) % 60).padStart(2, "0");
  return `${Math.floor(whole / 3600)}:${two(whole / 60)}:${two(whole)}`;
}

function placeElement(place) {
  // A real button could not be broken across two lines of a paragraph.
  place.element = element("span");
  place.element.setAttribute("role", "button");
  place.element.tabIndex = 0;
  const choose = () => {
    moveTo(place.marks[(place.marks.indexOf(current) + 1) % place.marks.length]);
    play();
  };
  place.element.addEventListener("click", choose);
  place.element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    choose();
  });
  return place.element;
}

function showTranscript() {
  for (const paragraph of paragraphs) {
    const shown = element("p", element("time", clock(paragraph.start)), " ");
    if (paragraph.label) shown.append(element("b", `${paragraph.label}:`), " ");
    for (const piece of paragraph.pieces) shown.append(piece.marks ? placeElement(piece) : piece, " ");
    shown.normalize();
    byId("transcript").append(shown);
  }
}

function updatePlace(place) {
  const undecided = place.marks.filter((mark) => !isDecided(mark));
  const kind = !undecided.length ? "decided" : undecided.some(isWritten) ? "change" : "close-call";
  place.element.className = `mark ${kind}`;
  place.element.textContent = pieceText(place);
  place.element.setAttribute("aria-label", `${pieceText(place)} (${kind.replace("-", " ")})`);
  place.element.setAttribute("aria-current", place === current.place);
}

function updateCounts() {
  const counts = new Map();
  for (const mark of marks) {
    if (!counts.has(mark.entry)) counts.set(mark.entry, [0, 0, 0]);
    counts.get(mark.entry)[isWritten(mark) ? 0 : 1] += 1;
    counts.get(mark.entry)[2] += isDecided(mark) ? 0 : 1;
  }
  const total = ([, [written, leftOut]]) => written + leftOut;
  const rows = [...counts].sort((a, b) => total(b) - total(a)).map(([entry, numbers]) => {
    const heading = element("th", entry);
    heading.scope = "row";
    return element("tr", heading, ...numbers.map((number) => element("td", number)));
  });
  byId("counts").replaceChildren(...rows);
}

function updatePanel() {
  const { first, stop: last, reason, probability } = current;
  const left = marks.filter((mark) => !isDecided(mark)).length;
  byId("progress").textContent =
    `Mark ${queue.indexOf(current) + 1} of ${queue.length}, with ${left || "none"} left to decide`;
  byId("question").textContent = `Write “${current.written}” for “${current.heard}”?`;
  const around = (from, to) => words.slice(Math.max(0, from), to).filter(Boolean).join(" ");
  byId("context").replaceChildren(
    `${around(first - CONTEXT_WORDS, first)} `,
    element("b", current.heard),
    ` ${around(last, last + CONTEXT_WORDS)}`,
  );
  const odds = probability ? `, probability ${probability.toFixed(2)}` : "";
  const verdict = reason === null ? `The list wrote it${odds}.` : `The list left it out${odds}: ${reason}.`;
  const decision = isDecided(current) ? ` You ${current.accepted ? "accepted" : "rejected"} it.` : "";
  byId("details").textContent = `At ${clock(current.start)}. ${verdict}${decision}`;
  const twins = twinsOf(current).length;
  byId("everywhere-label").hidden = twins < 2;
  byId("everywhere-text").textContent = `Decide all ${twins} places with these words`;
}

function update() {
  places.forEach(updatePlace);
  updateCounts();
  updatePanel();
}

function moveTo(mark) {
  stop();
  current = mark;
  byId("everywhere").checked = false; // so that no decision reaches further than was meant
  update();
  // A third of the way down, the mark is clear of the panel that covers the bottom of a phone.
  const { top, bottom } = mark.place.element.getBoundingClientRect();
  if (top < innerHeight / 6 || bottom > innerHeight / 2) scrollBy(0, top - innerHeight / 3);
  if (byId("autoplay").checked) play();
}

const step = (by) => moveTo(queue.at((queue.indexOf(current) + by) % queue.length));

function startReview() {
  audio.src = URL.createObjectURL(new Blob([bytesOf(data.audio)], { type: "audio/webm" }));
  byId("play").addEventListener("click", play);
  byId("accept").addEventListener("click", () => decide(true));
  byId("reject").addEventListener("click", () => decide(false));
  byId("back").addEventListener("click", () => step(-1));
  byId("next").addEventListener("click", () => step(1));
  byId("save-list").addEventListener("click", saveList);
  const controls = [...document.querySelectorAll("[aria-keyshortcuts]")];
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    controls.find((each) => each.getAttribute("aria-keyshortcuts") === event.key.toUpperCase())?.click();
  });
  byId("entries").open = !matchMedia("(max-width: 48rem)").matches;
  restore();
  moveTo(queue.find((mark) => !isDecided(mark)) ?? current);
}

document.title = `Review of ${data.name}`;
byId("name").textContent = data.name;
byId("save-transcript").addEventListener("click", saveTranscript);
showTranscript();
if (marks.length) {
  startReview();
} else {
  for (const id of ["actions", "choices", "entries", "legend", "save-list"]) byId(id).hidden = true;
  byId("question").textContent = "There are no changes or close calls to review.";
}
