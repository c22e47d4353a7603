import { byId, element, formatBytes, formatCount } from "./dom.js";

const keptSeconds = 120;
const shortestSeconds = 10;

class Plot {
  samples = [];

  constructor(title, format) {
    const shape = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
    Object.assign(this, { format, area: shape("polygon"), line: shape("polyline") });
    Object.assign(this, { latest: element("strong", {}, "–"), span: element("span"), peak: element("span", {}, "\u00a0") });
    const svg = shape("svg");
    svg.setAttribute("viewBox", "0 0 1 1");
    svg.setAttribute("preserveAspectRatio", "none");
    svg.setAttribute("aria-hidden", "true"); // the captions have the figures
    svg.append(this.area, this.line);
    this.figure = element("figure", {}, element("figcaption", {}, title, this.latest), svg, element("small", {}, this.span, this.peak));
    byId("plots").append(this.figure);
  }

  add(time, value) {
    this.samples = [...this.samples.filter((s) => time - s.time <= keptSeconds), { time, value }];
    const seconds = Math.max(shortestSeconds, time - this.samples[0].time);
    const peak = Math.max(...this.samples.map((s) => s.value));
    const points = this.samples.map((s) => [1 - (time - s.time) / seconds, 1 - s.value / (peak || 1)]);
    this.line.setAttribute("points", points.join(" "));
    this.area.setAttribute("points", [[points[0][0], 1], ...points, [1, 1]].join(" "));
    this.latest.textContent = this.format(value);
    this.span.textContent = `last ${Math.round(seconds)} s`;
    this.peak.textContent = `peak ${this.format(peak)}`;
  }
}

const commits = new Plot("Commits a second", formatCount);
const log = new Plot("Log size", formatBytes);
const debt = new Plot("Compaction debt", formatBytes);
let previous;

export function plot(info) {
  const time = performance.now() / 1000;
  if (previous && info.commits >= previous.commits) { // the count starts again with the program
    commits.add(time, (info.commits - previous.commits) / (time - previous.time));
  }
  previous = { time, commits: info.commits };
  log.figure.hidden = debt.figure.hidden = !info.stored;
  log.add(time, info.logBytes);
  debt.add(time, info.compactionDebt);
}
