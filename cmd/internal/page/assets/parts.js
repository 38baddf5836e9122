// The parts that both pages are made of.

// Each status has a shape and a word as well as a colour.
const STATUS = {
  pass: { glyph: "✓", word: "passed" },
  fail: { glyph: "✕", word: "failed" },
  error: { glyph: "!", word: "errored" },
  flaky: { glyph: "~", word: "flaky" },
  pending: { glyph: "·", word: "not run" },
};

const mark = (status) => el(`span.mark.${status}`, { role: "img", "aria-label": STATUS[status].word }, STATUS[status].glyph);
const chip = (text) => el("span.chip", text);
const note = (...text) => el("p.note", text);
const unreportedNote = (trials) => trials > 0 && note(`${count(trials)} reported none`);
// The trials that reported none have a note of their own, so this one is for when there is more to say.
const unreportedExecutionsNote = (executions, trials = 0) =>
  executions > trials && note(`${plural(executions, "execution")} reported none`);
const notice = (lead, text) => el("p.notice", el("strong", lead), " ", text);

const masthead = (kind, title, ...details) =>
  el("header.masthead", el("p.brand", el("b", "evalctl"), ` ${kind}`), el("h1", title), el("p.byline", details));

const card = (id, title, subtitle, ...body) =>
  el("section.card", { id, "aria-label": title }, el("header", el("h2", title), subtitle && note(subtitle)), body);

const tile = (status, n, label, detail) =>
  el("div.tile", el("dt", mark(status), label), el("dd", el("b", count(n)), el("span.note", detail)));

// facts lists [name, value] pairs, skipping those without a value.
const facts = (pairs) =>
  el("dl.facts", pairs.filter(([, value]) => value).map(([name, value]) => [el("dt", name), el("dd", value)]));

const provenanceFacts = (p) => [
  ["Commit", p.git_commit && el("code", p.git_commit)],
  ["Labels", p.labels && Object.entries(p.labels).map(([key, value]) => chip(`${key}=${value}`))],
  ["evalctl", p.evalctl_version],
];

// table has a row of cells(item) for each item. A column is [heading, class?].
function table(columns, items, cells) {
  const cell = (tag, content, i) => el([tag, ...columns[i].slice(1)].join("."), content);
  const body = el("tbody");
  const more = paged(body, items, (item) => el("tr", cells(item).map((content, i) => cell(i ? "td" : "th", content, i))));
  return [el("table", el("thead", el("tr", columns.map(([heading], i) => cell("th", heading, i)))), body), more];
}

// whisker draws an estimate as a dot within its interval; place maps a value to 0…1.
function whisker({ value, low, high }, place = (x) => x) {
  return [
    low != null && el("i.whisker", { style: { left: share(place(low)), right: share(1 - place(high)) } }),
    value != null && el("i.dot", { style: { left: share(place(value)) } }),
  ];
}

// bar draws a rate. The figures always stand beside it, so screen readers skip it.
const bar = (estimate) =>
  el("div.bar", { "aria-hidden": true }, el("i.level", { style: { width: share(estimate.value ?? 0) } }), whisker(estimate));

// axis labels [position, text] ticks.
const axis = (ticks) =>
  el("div.axis", { "aria-hidden": true }, ticks.map(([at, text]) => el("span", { style: { left: share(at) } }, text)));

const percentAxis = () => axis([0, 25, 50, 75, 100].map((n) => [n / 100, `${n}%`]));

// searchBox reports the lower-case words typed into it. "/" reaches it from anywhere.
function searchBox(label, onWords) {
  const input = el("input", { id: "search", type: "search", placeholder: label, "aria-label": label, autocomplete: "off" });
  input.addEventListener("input", () => onWords(input.value.toLowerCase().split(/\s+/).filter(Boolean)));
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target === input) return;
    event.preventDefault();
    input.focus();
  });
  return input;
}
