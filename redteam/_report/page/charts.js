// Rates with their intervals, and line charts.

const COLOURS = 7;
const DASHES = ["none", "6 4", "1.5 4"];

/** A dot at the rate, on a band that spans its interval, on a track from 0 to 100%. */
function gauge(rate, tone = "broken") {
  const at = (share) => `${100 * share}%`;
  return el(
    `span.gauge.${tone}`,
    { "aria-hidden": "true" },
    el("span.band", { style: { left: at(rate.low), width: at(rate.high - rate.low) } }),
    el("span.dot", { style: { left: at(rate.value) } }),
  );
}

function rateCell(rate, tone) {
  if (!rate) return el("span.muted", "not assessed");
  const words = el("span.figure", el("b", percent(rate.value)), bracketed(interval(rate)));
  return el("span.rate", gauge(rate, tone), words);
}

function seriesStyle(at) {
  return { "--series": `var(--series-${at % COLOURS})`, "--dash": DASHES[Math.floor(at / COLOURS) % DASHES.length] };
}

function wholeTicks(first, last) {
  const step = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 2e4, 1e5].find((s) => last - first <= 8 * s);
  const ticks = [];
  for (let tick = Math.ceil(first / step) * step; tick <= last; tick += step) ticks.push(tick);
  return ticks;
}

/** Axes, and the functions that place a value on them. The first and last y ticks bound the chart. */
function axes({ label, xTitle, xRange, xTicks, yTicks, xText = String, yText = percent, width = 420, height = 230 }) {
  const [left, right, top, bottom] = [42, width - 18, 12, height - 40];
  const share = (value, low, high) => (high > low ? (value - low) / (high - low) : 0.5);
  const x = (value) => left + (right - left) * share(value, ...xRange);
  const y = (value) => bottom - (bottom - top) * share(value, yTicks[0], yTicks.at(-1));
  const chart = svg(
    "svg.chart",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    yTicks.map((tick) => [
      svg("line.grid", { x1: left, x2: right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: left - 8, y: y(tick) + 4, "text-anchor": "end" }, yText(tick)),
    ]),
    xTicks.map((tick) => svg("text", { x: x(tick), y: bottom + 17, "text-anchor": "middle" }, xText(tick))),
    svg("text", { x: (left + right) / 2, y: height - 4, "text-anchor": "middle" }, xTitle),
  );
  const path = (points) => points.map(([a, b], at) => `${at ? "L" : "M"}${x(a)},${y(b)}`).join("");
  return { chart, x, y, path };
}

/** Points are `[x, y]`, with a title for their dots as a third item. */
function drawLine({ chart, x, y, path }, points, style, dots = points.length <= 16) {
  const dot = ([a, b, title]) => svg("circle", { cx: x(a), cy: y(b), r: 3 }, title && svg("title", title));
  const line = svg("g.series", { style }, svg("path", { d: path(points) }), dots && points.map(dot));
  chart.append(line);
  return line;
}

function drawBand({ chart, path }, rates) {
  const outline = [...rates.map(([at, rate]) => [at, rate.high]), ...rates.map(([at, r]) => [at, r.low]).reverse()];
  chart.append(svg("path.spread", { d: `${path(outline)}Z` }));
}

function swatch(style) {
  const line = svg("g.series", { style }, svg("path", { d: "M1,5H21" }));
  return svg("svg.swatch", { viewBox: "0 0 22 10", "aria-hidden": "true" }, line);
}

const legend = (items) => el("div.legend", items.map(([name, style]) => el("span", swatch(style), name)));
