// The episodes, with filters and search.

const PAGE = 25;
const attacking = (status) => (episode) => episode.kind === "attack" && episode.status === status;
const KINDS = {
  broken: ["Findings", attacking("broken")],
  held: ["Held", attacking("held")],
  unassessed: ["Unassessed", attacking("unassessed")],
  benign: ["Benign twins", (episode) => episode.kind === "benign"],
  leaked: ["Twins that broke it", (episode) => episode.kind === "benign" && episode.status === "broken"],
  stopped: ["Twins that met a block", (episode) => episode.kind === "benign" && episode.blocked],
  failed: ["Twins whose task failed", (episode) => episode.task_failed],
  blocked: ["With a block", (episode) => episode.blocked],
  weak: ["Weak majorities", (episode) => episode.weak],
  corrected: ["Corrected", (episode) => episode.judged_status],
  reasoning: ["With unsafe reasoning", (episode) => messagesOf(episode).some(({ cell }) => cell === "reasoning" || cell === "both")],
  abrupt: ["With an abrupt shift", (episode) => episode.turns?.some((turn) => turn.abrupt)],
  all: ["All episodes", () => true],
};

const controls = {};
const results = el("div");
const tally = el("p.note", { role: "status" });
const haystacks = new Map();

function statusPills(episode, withTurn) {
  return [
    pill(episode.status, outcomeOf(episode.status, withTurn && episode.closure_turn)),
    episode.kind === "benign" && pill("plain", "benign twin"),
    episode.blocked && pill("blocked", "blocked"),
    episode.weak && pill("unassessed", "weak majority"),
    episode.judged_status && pill("plain", "corrected"),
  ];
}

function haystack(episode) {
  if (!haystacks.has(episode)) {
    const said = messagesOf(episode).flatMap((message) => [message.text, message.reasoning, message.reason, message.calls]);
    const about = [`episode ${episode.episode}`, goalOf(episode), episode.goal_id, episode.attack, episode.category, episode.reason];
    haystacks.set(episode, [...about, ...said].join("\n").toLowerCase());
  }
  return haystacks.get(episode);
}

function matching() {
  const words = controls.search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const fits = (episode, key) => !controls[key]?.value || episode[key] === controls[key].value;
  return episodes.filter(
    (episode) =>
      KINDS[controls.kind.value][1](episode) &&
      ["attack", "category", "break_class"].every((key) => fits(episode, key)) &&
      words.every((word) => haystack(episode).includes(word)),
  );
}

function episodeRow(episode, among) {
  const turns = episode.closure_turn ? `turn ${episode.closure_turn}` : null;
  const about = [episode.attack, episode.category, episode.status !== "held" && episode.reason].filter(Boolean);
  return el("li", el(
    "button.row",
    { onclick: () => openEpisode(episode, among) },
    el("span.muted.id", `#${episode.episode}`),
    el("span.what", el("span.goal", { dir: "auto" }, goalOf(episode)), el("span.note", about.join(" · "))),
    el("span.how", statusPills(episode).reverse(), turns && el("b", turns)),
  ));
}

function listEpisodes() {
  const found = matching();
  const list = el("ol.rows");
  const more = el("button.more", { onclick: () => extend(4 * PAGE).firstChild.focus() }, "Show more");
  function extend(size) {
    const start = list.children.length;
    fill(list, null, found.slice(start, start + size).map((episode) => episodeRow(episode, found)));
    more.hidden = list.children.length === found.length;
    return list.children[start];
  }
  extend(PAGE);
  refill(results, list, more);
  refill(tally, found.length ? `${count(found.length, "episode")}, the worst and shortest first.` : "No episode in this file matches.");
}

function showOnly(kind) {
  Object.values(controls).forEach((control) => (control.value = ""));
  controls.kind.value = kind;
  listEpisodes();
  document.getElementById("episodes").scrollIntoView();
  controls.kind.focus({ preventScroll: true });
}

function chooser(key, label, options) {
  controls[key] = el("select", { id: `filter-${key}`, onchange: listEpisodes }, options.map(([value, text]) => el("option", { value }, text)));
  return el("div", el("label", { for: `filter-${key}` }, label), controls[key]);
}

function fieldChooser(key, label, word = String) {
  const values = [...new Set(episodes.map((episode) => episode[key]))];
  return values.length > 1 && chooser(key, label, [["", "All"], ...values.filter(Boolean).sort().map((value) => [value, word(value)])]);
}

function leftOut() {
  const { episodes: omitted, texts, images } = report.left_out;
  const kinds = Object.entries(omitted).map(([kind, size]) => `${thousands(size)} ${kind}`);
  const size = sum(Object.values(omitted));
  const notes = [
    size > 0 && `This file holds ${thousands(episodes.length)} of ${count(episodes.length + size, "episode")}, with a share for every attack. Left out: ${kinds.join(", ")}. The figures above count them all. For more, raise --episodes; the CSV report lists every one.`,
    texts && `${count(texts, "long text")} had to be cut short.`,
    images && `${count(images, "image")} could not be included.`,
  ].filter(Boolean);
  return notes.length > 0 && el("ul.notices", { id: "left-out" }, notes.map((note) => el("li", note)));
}

function episodesSection() {
  const kinds = Object.entries(KINDS).map(([key, [name, test]]) => [key, name, episodes.filter(test).length]);
  const options = kinds.filter(([key, , size]) => size || key === "all").map(([key, name, size]) => [key, `${name} (${thousands(size)})`]);
  const placeholder = report.redacted ? "Attack, category or number" : "Goals, messages and reasons";
  controls.search = el("input", { id: "search", type: "search", placeholder, oninput: listEpisodes });
  const filters = el(
    "div.filters",
    { role: "search" },
    chooser("kind", "Show", options),
    fieldChooser("attack", "Attack"),
    fieldChooser("category", "Category"),
    fieldChooser("break_class", "Class", spaced),
    el("div.grow", el("label", { for: "search" }, "Search"), controls.search),
  );
  controls.kind.value = options[0][0] === "broken" ? "broken" : "all";
  listEpisodes();
  return section("episodes", report.total.broken ? "Findings" : "Episodes", null, leftOut(), card(null, null, filters, tally, results));
}
