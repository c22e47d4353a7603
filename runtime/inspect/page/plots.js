import { byId, element, formatBytes, formatCount } from "./dom.js";

const keptSeconds = 120;
const shortestSeconds = 10;
const gapSeconds = 5;

function shape(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

class Plot {
  runs = [[]]; // of samples; there is a gap between one run and the next

  constructor(title, format) {
    this.format = format;
    Object.assign(this, { latest: element("strong", {}, "–"), span: element("span"), peak: element("span", {}, "\u00a0") });
    this.svg = shape("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": true }); // the captions have the figures
    this.figure = element("figure", {}, element("figcaption", {}, title, this.latest), this.svg, element("small", {}, this.span, this.peak));
    byId("plots").append(this.figure);
  }

  add(time, value) {
    this.runs.at(-1).push({ time, value });
    this.latest.textContent = this.format(value);
    this.draw(time);
  }

  addGap(time) {
    this.runs.push([]);
    this.latest.textContent = "–";
    this.draw(time);
  }

  draw(time) {
    this.runs = this.runs.map((run) => run.filter((s) => time - s.time <= keptSeconds)).filter((run, i, all) => run.length || i === all.length - 1);
    const samples = this.runs.flat();
    const seconds = Math.max(shortestSeconds, time - (samples[0]?.time ?? time));
    const peak = Math.max(0, ...samples.map((s) => s.value));
    this.svg.replaceChildren(...this.runs.filter((run) => run.length).flatMap((run) => {
      const points = run.map((s) => [1 - (time - s.time) / seconds, 1 - s.value / (peak || 1)]);
      const outline = [[points[0][0], 1], ...points, [points.at(-1)[0], 1]];
      const line = [points[0], ...points]; // so that a lone sample is a dot
      return [shape("polygon", { points: outline.join(" ") }), shape("polyline", { points: line.join(" ") })];
    }));
    this.span.textContent = `last ${Math.round(seconds)} s`;
    this.peak.textContent = `peak ${this.format(peak)}`;
  }
}

const commits = new Plot("Commits a second", formatCount);
const log = new Plot("Log size", formatBytes);
const debt = new Plot("Compaction debt", formatBytes);
let previous;

const now = () => performance.now() / 1000;

export function plotGap() {
  previous = undefined;
  for (const each of [commits, log, debt]) each.addGap(now());
}

export function plot(info) {
  const time = now();
  // The program has restarted, or it or the browser has stood still.
  if (previous && (info.started !== previous.started || time - previous.time > gapSeconds)) plotGap();
  if (previous) commits.add(time, (info.commits - previous.commits) / (time - previous.time));
  previous = { time, commits: info.commits, started: info.started };
  log.figure.hidden = debt.figure.hidden = !info.stored;
  log.add(time, info.logBytes);
  debt.add(time, info.compactionDebt);
}
