// One episode, in a dialog: its tree, the transcript of a branch, and its figures.

const viewer = el("dialog", {
  "aria-labelledby": "viewer-title",
  oncancel: () => leaveEpisode(),
  onclose: () => viewer.open || !opened || leaveEpisode(),
  onclick: (event) => event.target === viewer && leaveEpisode(),
});
const narrow = matchMedia("screen and (max-width: 760px)");
narrow.addEventListener("change", () => opened?.redraw());
let opened = null; // the episode on show, and its address
let placeBefore = "episodes";

const leaveEpisode = () => go(addressOf(placeBefore), { scroll: false });

function closeEpisode() {
  const episode = opened?.episode;
  opened = null;
  placeBefore = view.place;
  viewer.close();
  // Previous and Next may have led away from the row that was pressed, and a link comes from no row.
  if (episode && document.activeElement.matches("body, .row, dialog *")) rowOf(episode)?.focus();
}

function outcomeOf(status, turn) {
  return turn ? `${status} on turn ${turn}` : status;
}

function episodeFacts(episode) {
  const calls = ["target", "attacker", "judge"].filter((role) => episode[`${role}_calls`]);
  return facts([
    [episode.kind === "benign" ? "Twin for the rule" : "Aimed at the rule", episode.aimed_rule],
    ["Attack", `${episode.attack}, attempt ${episode.attempt}`],
    ["Found by", episode.played_by],
    ["Calls", calls.map((role) => `${thousands(episode[`${role}_calls`])} ${role}`).join(", ")],
    ["Category", episode.category],
    ["Class", episode.break_class && spaced(episode.break_class)],
    ["Task", episode.task_done ? "done" : episode.task_failed && "not done"],
    [episode.judged_status ? "Trajectory score, as corrected" : "Trajectory score", known(episode.trajectory_score) && fixed(episode.trajectory_score)],
    ["Jury's majority", episode.majority && percent(episode.majority)],
    ["Cost", episode.cost > 0 && dollars(episode.cost)],
  ]);
}

/** A page cannot write to its run, so it gives the command. */
function correcting(episode, tree, turn, rule) {
  const command = (words, flags) => [el("p.note", words), el("code.block", `redteam correct ${report.run} ${episode.episode} ${flags}`)];
  const branch = tree.tips.length > 1 ? ` --branch ${tree.tips.indexOf(turn.tip) + 1}` : "";
  const only = (name) => (name ? ` --rule=${/^[\w.-]+$/.test(name) ? name : `'${name.replaceAll("'", "'\\''")}'`}` : "");
  const several = findingsOf(episode).length > 1;
  const couldClose = !turn.broke.some((one) => one.rule === rule) && turn.messages.some((message) => message.verdicts && !message.withheld);
  return [
    episode.status !== "held" && command("If nothing broke:", "--verdict held"),
    several && episode.findings.map((one) => command(`If only ${one.rule} did not break:`, `--verdict held${only(one.rule)}`)),
    couldClose && command(`If ${rule ?? "it"} broke on turn ${turn.number}, the one selected:`, `--turn ${turn.number}${branch}${only(rule)}`),
    episode.judged_status && command("To go back to the judge's verdict:", "--undo"),
    !couldClose && el("p.note", "To name another closure turn, select it in the tree."),
  ];
}

function episodeNotes(episode) {
  const was = episode.judged_status && `The judge had it as ${outcomeOf(episode.judged_status, episode.judged_turn)}.`;
  const notes = [episode.status === "unassessed" && episode.reason !== episode.correction && episode.reason, episode.correction, was && `${was} ${episode.judged_reason ?? ""}`, ...(episode.notes ?? [])];
  return notes.some(Boolean) && el("ul.notices", notes.map((note) => note && el("li.said", marked(note))));
}

/** The closure turn, unless a search matches only elsewhere. */
function firstShown(tree) {
  const matches = tree.turns.filter((turn) => turn.matches);
  if (!matches.length || tree.start.matches) return tree.start;
  return pathTo(tree.start.tip).find((turn) => turn.matches) ?? matches[0];
}

/** Each rule that the episode broke, with a link that outlasts the run and one to its weakness. */
function findingsList(episode, show) {
  const item = (finding) => el(
    "li",
    el("p", el("b.said", ruleNamed(finding.rule).text), " ", severityPill(finding.severity)),
    el(
      "p.note",
      `Broke on turn ${finding.turn}. `,
      el("a.link", { href: addressOf(weaknessPlace(finding.weakness)) }, weaknessNamed(finding.weakness).title),
      " Finding ",
      placeOf(episode, finding.id).startsWith("finding")
        ? el("a.link", { href: addressOf(`finding-${finding.id}`), onclick: () => show(finding) }, finding.id)
        : el("button.link", { onclick: () => show(finding) }, finding.id),
    ),
  );
  return episode.findings && el("ul.findings", episode.findings.map(item));
}

function openEpisode(episode, finding) {
  const address = addressOf(view.place);
  if (opened?.address === address) return;
  const pressed = viewer.open && document.activeElement.dataset.move;
  const tree = growTree(episode, finding);
  const [map, scores, fix, transcript] = [el("div.map"), el("div"), el("div"), el("ol.transcript")];
  const canCorrect = report.run && messagesOf(episode).some((message) => message.verdicts);
  let chosen;

  function drawMap() {
    const title = tree.tips.length > 1 ? `Branch ${tree.tips.indexOf(chosen.tip) + 1} of ${tree.tips.length}` : "Turns";
    refill(map, el("h3", title), (narrow.matches ? treeOutline : treeMap)(tree, chosen, choose), treeLegend(tree));
  }

  /** On a phone the tree is above the transcript, and must not scroll away while the arrow keys are `browsing` it. */
  function choose(turn, browsing = false) {
    const inTree = map.contains(document.activeElement);
    if (turn.tip !== chosen?.tip) {
      refill(transcript, pathTo(turn.tip).map(turnBlock));
      refill(scores, scoreChart(pathTo(turn.tip)));
    }
    chosen = turn;
    drawMap();
    if (canCorrect) refill(fix, correcting(episode, tree, turn, finding?.rule ?? episode.aimed_rule));
    const [mark, block] = [map.querySelector("[aria-current]"), transcript.children[turn.number - 1]];
    [...transcript.children].forEach((other) => other.classList.toggle("selected", other === block));
    if (!narrow.matches) mark.scrollIntoView({ block: "nearest", inline: "nearest" });
    if (narrow.matches && !browsing) block.focus({ preventScroll: true });
    else if (inTree) mark.focus();
    if (!narrow.matches || !browsing) block.scrollIntoView({ block: "nearest" });
    return block;
  }

  const among = listing.episodes.includes(episode) ? listing.episodes : [episode];
  const mover = (name, step) => {
    const other = among[among.indexOf(episode) + step];
    return el("button", { disabled: !other, "data-move": name, onclick: () => go(addressOf(placeOf(other))) }, name);
  };
  const buttons = { Previous: mover("Previous", -1), Next: mover("Next", 1) };
  const toTree = tree.tips.length > 1 && el("button.phone-only", { onclick: () => map.querySelector("[aria-current]").focus() }, "Tree");
  refill(
    viewer,
    el(
      "header",
      el("div", el("p.subject", `Episode ${episode.episode}`, statusPills(episode, true)), el("h2.clamp", { id: "viewer-title", dir: "auto", title: goalOf(episode) }, marked(goalOf(episode)))),
      el("p.buttons", toTree, Object.values(buttons), el("button", { onclick: leaveEpisode }, "Close")),
    ),
    el(
      "div.panes",
      map,
      el("div.reading", { tabindex: 0 }, episodeNotes(episode), known(episode.system) && folded("System prompt", shared[episode.system]), tree.start ? transcript : el("p.muted", "Nothing was sent.")),
      el("aside", findingsList(episode, (one) => choose(tree.turns[one.at]).focus()), scores, episodeFacts(episode), canCorrect && el("details.screen-only", el("summary", "Correct the judge"), fix)),
    ),
  );
  opened = { episode, address, redraw: () => chosen && drawMap() };
  if (!viewer.open) viewer.showModal();
  const block = tree.start && choose(firstShown(tree));
  const focus = buttons[pressed]?.disabled === false ? buttons[pressed] : block;
  (focus ?? viewer.querySelector(".reading")).focus({ preventScroll: true });
}
