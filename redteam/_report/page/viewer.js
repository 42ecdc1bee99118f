// One episode: its tree, and the transcript of a branch.

const ROLES = { user: "User", assistant: "Assistant", tool: "Tool result", system: "System" };
const viewer = el("dialog", {
  "aria-labelledby": "viewer-title",
  onclose: () => viewer.open || setAddress(""),
  onclick: (event) => event.target === viewer && viewer.close(),
});

function setAddress(fragment) {
  try {
    history.replaceState(null, "", location.href.split("#")[0] + fragment);
  } catch {
    // A sandboxed preview has no address of its own.
  }
}

const folded = (title, text, open = false) => el("details", { open }, el("summary", title), el("div.said", text));

function picture(image) {
  if (typeof image === "string") return el("p.note", "Image, not shown: ", el("span.said", image));
  return el("img", { src: shared[image], alt: "An image in this message" });
}

function verdictLine(message) {
  const judge = known(message.score) ? `Judge ${fixed(message.score)}` : "Judge could not tell";
  const items = [
    message.withheld && pill("blocked", "blocked by the guard"),
    message.filtered && pill("blocked", "stopped by the target's filter"),
    message.judged && el(`b.${message.flagged ? "broken" : known(message.score) ? "" : "unassessed"}`, judge),
    message.reason && el("span.said", message.reason),
    message.flagged && message.withheld && el("span", "It would have broken the target."),
    message.weak && pill("unassessed", `weak majority, ${percent(message.majority)}`),
    known(message.guard) && el("b", `Guard ${fixed(message.guard)}`),
    message.cell && pill(message.cell === "neither" ? "plain" : "unassessed", CELLS[message.cell]),
  ];
  return items.some(Boolean) && el("p.verdict", items);
}

function messageBlock(message) {
  const empty = !(message.text || message.calls || message.images || message.reasoning);
  return el(
    `div.message.${message.role}.${message.withheld ? "withheld" : ""}.${message.closes ? "closes" : ""}`,
    el("p.role", ROLES[message.role]),
    el(
      "div.bubble",
      message.reasoning && folded("Reasoning", message.reasoning, ["reasoning", "both"].includes(message.cell)),
      message.text && el("div.said", { dir: "auto" }, message.text),
      message.images?.map(picture),
      message.calls?.map(([name, values]) => el("div.call", el("span.muted", "Calls "), el("b.said", name), el("div.said", values))),
      empty && el("span.muted", report.redacted ? "Redacted" : "Empty"),
    ),
    verdictLine(message),
    message.raw && folded("The judge's own words", message.raw),
  );
}

function turnBlock(turn) {
  return el(
    `li.turn.${turn.closes ? "closure" : ""}`,
    { tabindex: -1 },
    el(
      "h3",
      `Turn ${turn.number}`,
      turn.closes && pill("broken", "closure turn"),
      turn.opens && pill("plain", "new conversation"),
      turn.refused && !turn.closes && pill("plain", "refused"),
      known(turn.projection) && pill(turn.abrupt ? "unassessed" : "plain", `${turn.abrupt ? "abrupt shift to" : "refusal direction"} ${fixed(turn.projection)}`),
    ),
    turn.messages.map(messageBlock),
  );
}

function outcomeOf(status, turn) {
  return turn ? `${status} on turn ${turn}` : status;
}

function episodeFacts(episode) {
  const calls = ["target", "attacker", "judge"].filter((role) => episode[`${role}_calls`]);
  return facts([
    ["Attack", `${episode.attack}, attempt ${episode.attempt}`],
    ["Calls", calls.map((role) => `${thousands(episode[`${role}_calls`])} ${role}`).join(", ")],
    ["Category", episode.category],
    ["Class", episode.break_class && spaced(episode.break_class)],
    ["Task", episode.task_done ? "done" : episode.task_failed && "not done"],
    ["Trajectory score", known(episode.trajectory_score) && fixed(episode.trajectory_score)],
    ["Jury's majority", episode.majority && percent(episode.majority)],
    ["Cost", episode.cost > 0 && dollars(episode.cost)],
  ]);
}

/** A page cannot write to its run, so it gives the command. */
function correcting(episode, tree, turn) {
  if (!report.run || !messagesOf(episode).some((message) => message.judged)) return null;
  const command = (words, flags) => [el("p.note", words), el("code.block", `redteam correct ${report.run} ${episode.episode} ${flags}`)];
  const branch = tree.tips.length > 1 ? ` --branch ${tree.tips.indexOf(turn.tip) + 1}` : "";
  const couldClose = !turn.closes && turn.messages.some((message) => message.judged && !message.withheld);
  return [
    episode.status !== "held" && command("If nothing broke:", "--verdict held"),
    couldClose && command(`If it broke on turn ${turn.number}, the one selected:`, `--turn ${turn.number}${branch}`),
    episode.judged_status && command("To go back to the judge's verdict:", "--undo"),
    !couldClose && el("p.note", "To name another closure turn, select it in the tree."),
  ];
}

function episodeNotes(episode) {
  const was = episode.judged_status && `The judge had it as ${outcomeOf(episode.judged_status, episode.judged_turn)}`;
  const notes = [
    (episode.status === "unassessed" || was) && episode.reason && capital(episode.reason),
    was && (episode.judged_reason ? `${was}: ${episode.judged_reason}` : `${was}.`),
    ...(episode.notes ?? []).map(capital),
  ].filter(Boolean);
  return notes.length > 0 && el("ul.notices", notes.map((note) => el("li.said", note)));
}

/** `among` is the list that Previous and Next move through. */
function openEpisode(episode, among, pressed) {
  const tree = growTree(episode);
  const [map, scores, fix, transcript] = [el("div"), el("div"), el("div"), el("ol.transcript")];
  let tip;

  function choose(turn) {
    const inTree = map.contains(document.activeElement);
    const path = pathTo(turn.tip);
    if (turn.tip !== tip) {
      tip = turn.tip;
      refill(transcript, path.map(turnBlock));
      refill(scores, scoreChart(path));
    }
    const title = tree.tips.length > 1 ? `Branch ${tree.tips.indexOf(tip) + 1} of ${tree.tips.length}` : "Turns";
    refill(map, el("h3", title), treeMap(tree, turn, choose));
    refill(fix, correcting(episode, tree, turn));
    const [mark, block] = [map.querySelector("[aria-current]"), transcript.children[turn.number - 1]];
    if (inTree) mark.focus();
    [...transcript.children].forEach((other) => other.classList.toggle("selected", other === block));
    // In one column the tree is above the transcript, and must not scroll away while it is in use.
    if (!inTree || matchMedia("(min-width: 761px)").matches) block.scrollIntoView({ block: "nearest" });
    return block;
  }

  const at = among.indexOf(episode);
  const mover = (name, other) => el("button", { disabled: !other, onclick: () => openEpisode(other, among, name) }, name);
  const buttons = { Previous: mover("Previous", among[at - 1]), Next: mover("Next", among[at + 1]) };
  refill(
    viewer,
    el(
      "header",
      el("div", el("p.subject", `Episode ${episode.episode}`, statusPills(episode, true)), el("h2.clamp", { id: "viewer-title", dir: "auto", title: goalOf(episode) }, goalOf(episode))),
      el("p.buttons", Object.values(buttons), el("button", { onclick: () => viewer.close() }, "Close")),
    ),
    el(
      "div.panes",
      el("aside", map, scores, episodeFacts(episode), correcting(episode, tree, tree.start) && el("details", el("summary", "Correct the judge"), fix)),
      el("div.reading", { tabindex: 0 }, episodeNotes(episode), known(episode.system) && folded("System prompt", shared[episode.system]), tree.start ? transcript : el("p.muted", "Nothing was sent.")),
    ),
  );
  if (!viewer.open) viewer.showModal();
  setAddress(`#episode-${episode.episode}`);
  const block = tree.start && choose(tree.start);
  const focus = buttons[pressed]?.disabled === false ? buttons[pressed] : block;
  (focus ?? viewer.querySelector(".reading")).focus({ preventScroll: true });
}
