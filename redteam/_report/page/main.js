// Puts the page together.

function themeButton() {
  const root = document.documentElement;
  let dark = matchMedia("(prefers-color-scheme: dark)").matches;
  const name = () => (dark ? "Light" : "Dark");
  const button = el("button.theme", { "aria-label": "Switch between light and dark", onclick }, name());
  function onclick() {
    dark = !dark;
    root.dataset.theme = dark ? "dark" : "light";
    refill(button, name());
  }
  return button;
}

function followAddress() {
  const episode = episodes.find((one) => location.hash === `#episode-${one.episode}`);
  if (episode) openEpisode(episode, episodes);
}

const sections = [
  ["Summary", firstScreen()],
  ["Before and after", changeSection()],
  ["Rates", ratesSection()],
  ["Threshold", tradeoffSection()],
  [report.total.broken ? "Findings" : "Episodes", episodesSection()],
  ["Diagnostics", diagnosticsSection()],
].filter(([, content]) => content);
const links = sections.map(([name, content]) => el("a", { href: `#${content.id}` }, name));

document.body.append(
  el("header.top", el("div", el("b", "Red-team report"), el("nav", { "aria-label": "Sections" }, links), themeButton())),
  el("main", sections.map(([, content]) => content), footer()),
  viewer,
);
addEventListener("hashchange", followAddress);
followAddress();
