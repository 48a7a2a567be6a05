// Draws the weekly grids that the controls ask for. Names only ever become text, never markup.
const data = JSON.parse(document.getElementById("data").textContent);
const [viewMenu, weekMenu, searchBox, statusLine, unplacedBox, restButtons] =
  ["view", "week", "find", "status", "unplaced", "rest"].map(id => document.getElementById(id));
const main = document.querySelector("main");

// Grids are drawn in batches of about this many rows and boxes, so that thousands of students cost no time.
const BATCH_SIZE = 3000;

// A search ignores case and accents.
const fold = text => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const wordsOf = text => fold(text).split(/\s+/).filter(Boolean);
const isPlaced = class_ => "hours" in class_;

const grids = data.kinds.flatMap(({kind, view, grids}) => grids.map(([name, indices]) => {
  const classes = indices.map(index => data.classes[index]);
  const titles = new Set(kind === "course" ? classes.map(class_ => class_.title).filter(Boolean) : []);
  return {kind, view, name, classes, key: fold(name), title: titles.size === 1 ? [...titles][0] : ""};
}));
for (const class_ of data.classes) {
  class_.key = fold(`${class_.id} ${class_.course} ${class_.title}`);
  class_.place = fold(`${class_.room ?? ""} ${class_.lecturers.join(" ")}`);
}
// A page for one person or room has a single grid, in which a search finds the classes by any of their names.
const isSingle = data.kinds.length === 1;

let wanted = [];  // The grids to show.
let foundClasses = new Set();  // The classes to mark in them.

function element(tag, className, ...children) {
  const result = document.createElement(tag);
  if (className) result.className = className;
  result.append(...children);
  return result;
}

function classBox(class_, grid) {
  const showsWeeks = weekMenu.value === "" && class_.weeks.includes("0");
  const lines = [
    class_.hours,
    grid.kind !== "course" ? class_.title || `course ${class_.course}` : grid.title ? "" : class_.title,
    grid.kind !== "room" && (class_.room ? `room ${class_.room}` : "no room"),
    grid.kind !== "lecturer" && class_.lecturers.join("; "),
    showsWeeks && `${/^\d+$/.test(class_.weekRanges) ? "week" : "weeks"} ${class_.weekRanges}`,
  ];
  const box = element("div", foundClasses.has(class_) ? "class found" : "class",
    element("strong", "", class_.id), ...lines.filter(Boolean).map(line => element("span", "", line)));
  const column = minute => (minute - 60 * data.firstHour) / data.columnMinutes + 1;
  box.style.gridColumn = `${column(class_.startMinute)} / ${column(class_.endMinute)}`;
  box.style.setProperty("--hue", class_.hue);
  box.title = `class ${class_.id}, course ${class_.course}, weeks ${class_.weekRanges}, ${class_.size} students`;
  return box;
}

function dayRow(grid, day) {
  const week = weekMenu.value;
  const date = week === "" ? "" : data.dates[week][day];  // It is null before the term's first day.
  const classes = grid.classes
    .filter(class_ => isPlaced(class_) && class_.days[day] === "1")
    .filter(class_ => week === "" || (class_.weeks[week] === "1" && date !== null))
    .sort((one, other) => one.startMinute - other.startMinute);
  return element("div", classes.length ? "row" : "row free",
    element("span", "day", `${data.days[day]} ${(date ?? "").replace(" ", "\u00a0")}`.trim()),
    element("div", "track", ...classes.map(class_ => classBox(class_, grid))));
}

function hourRow() {
  const track = element("div", "track");
  for (let hour = data.firstHour; hour < data.lastHour; hour++) track.append(element("span", "", `${hour}:00`));
  const row = element("div", "row hours", element("span", "day"), track);
  row.setAttribute("aria-hidden", "true");  // Each box says its own hours.
  return row;
}

function gridSection(grid) {
  const kind = grid.kind[0].toUpperCase() + grid.kind.slice(1);
  const heading = element("h2", "", grid.name ? `${kind} ${grid.name}` : "No room");
  if (grid.title) heading.append(" ", element("small", "", grid.title));
  heading.tabIndex = -1;
  const section = element("section", "", heading);
  const unplaced = grid.classes.filter(class_ => !isPlaced(class_)).map(class_ => class_.id);
  if (unplaced.length) section.append(element("p", "unplaced", `Unplaced: ${unplaced.join(", ")}`));
  const rows = data.days.map((_, day) => dayRow(grid, day));
  if (rows.some(row => row.querySelector(".class"))) section.append(hourRow(), ...rows);
  else section.append(element("p", "empty", weekMenu.value === "" ? "No meetings." : "No meetings in this week."));
  return section;
}

// A word matches a part of a name, or the kind of thing, as in "room 12".
const matches = (words, kind, key) => words.every(word => word === kind || key.includes(word));

// Return the grids of every view that have the words in their names, and the courses of the classes that do.
// Exact names come first, and then the chosen view.
function search(words) {
  const keyOf = class_ => isSingle ? `${class_.key} ${class_.place}` : class_.key;
  const classes = new Set(data.classes.filter(class_ => matches(words, "class", keyOf(class_))
    || matches(words, "course", keyOf(class_))));
  const isExact = (kind, name) => [name, `${kind} ${name}`].includes(words.join(" "));
  const ranked = [];
  for (const grid of grids) {
    const isNamed = matches(words, grid.kind, grid.key);
    const own = grid.kind === "course" || isSingle ? grid.classes.filter(class_ => classes.has(class_)) : [];
    if (!isNamed && !own.length) continue;
    const exact = own.filter(class_ => isExact("class", fold(class_.id)));
    const closeness = isExact(grid.kind, grid.key) ? 0 : exact.length ? 1 : 2;
    if (closeness && own.length < grid.classes.length) (exact.length ? exact : own).forEach(each => foundClasses.add(each));
    ranked.push({grid, rank: 2 * closeness + (grid.view !== viewMenu.value)});
  }
  return ranked.sort((one, other) => one.rank - other.rank).map(({grid}) => grid);
}

function drawMore(size) {
  const drawnBefore = main.children.length;
  const sections = [];
  for (const grid of wanted.slice(drawnBefore)) {
    if (size <= 0) break;
    sections.push(gridSection(grid));
    size -= data.days.length + grid.classes.length;
  }
  sections.forEach(section => main.append(section));
  const drawn = drawnBefore + sections.length;
  restButtons.hidden = drawn === wanted.length;
  showStatus(drawn);
  return sections[0];
}

// The status is printed too, so that a page says which week and which part it shows.
function showStatus(drawn) {
  const query = searchBox.value.trim();
  const unplacedCount = unplacedBox?.querySelectorAll("li:not([hidden])").length ?? 0;
  const count = `${drawn < wanted.length ? `The first ${drawn} of ` : ""}${wanted.length}`;
  const what = `${count} ${wanted.length === 1 ? "timetable" : "timetables"}`;
  const week = weekMenu.value === "" ? "all weeks" : `week ${weekMenu.selectedOptions[0].text}`;
  if (!query) statusLine.textContent = wanted.length ? `${what} ${viewMenu.selectedOptions[0].text}, ${week}.` : "";
  else if (wanted.length) statusLine.textContent = `${what} for \u201c${query}\u201d, ${week}.`;
  else statusLine.textContent = `Nothing ${unplacedCount ? "else " : ""}matches \u201c${query}\u201d.`;
}

function redraw() {
  const words = wordsOf(searchBox.value);
  foundClasses = new Set();
  wanted = words.length ? search(words) : grids.filter(grid => grid.view === viewMenu.value);
  if (unplacedBox) {
    const shownIds = new Set(wanted.flatMap(grid => grid.classes).map(class_ => class_.id));
    for (const item of unplacedBox.querySelectorAll("li")) {
      const id = item.dataset.class;
      item.hidden = words.length > 0 && !shownIds.has(id) && !matches(words, "class", fold(id));
    }
    unplacedBox.hidden = !unplacedBox.querySelector("li:not([hidden])");
  }
  main.replaceChildren();
  drawMore(BATCH_SIZE);
}

const hourCount = data.lastHour - data.firstHour;
main.style.setProperty("--hours", hourCount);
main.style.setProperty("--columns", 60 * hourCount / data.columnMinutes);
const controls = document.querySelector("nav");
controls.hidden = false;
viewMenu.parentElement.hidden = viewMenu.length < 2;
controls.addEventListener("input", () => {
  redraw();
  scrollTo(0, 0);
});
for (const [id, size] of [["more", BATCH_SIZE], ["all", Infinity]]) {
  document.getElementById(id).addEventListener("click", () => drawMore(size).querySelector("h2").focus());
}
redraw();
