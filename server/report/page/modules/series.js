// Turns an agent's series into what the plots show. It knows nothing of the page.

import {groupBy, highest, listed, lowest, sum} from 'format.js';

export const CORES_IN_A_PLOT = 8;

// Series are one counter only if they mean the same. A later directory can give a UID another meaning.
export function plotsOf(agent) {
  const keyOf = series =>
    JSON.stringify([
      agent.protocol === 'pipe' ? series.uid - series.core : series.uid,
      series.category,
      series.name,
      series.device,
      series.units,
      series.class,
      series.multiplier,
      series.replaced,
    ]);
  return [...groupBy(agent.series, keyOf)].flatMap(([key, all]) =>
    [...groupBy(all, series => Math.floor(series.core / CORES_IN_A_PLOT))].map(([part, cores]) => {
      const [first] = cores;
      const title = listed([
        `${first.category} / ${first.label || first.name}`,
        cores.length < all.length && `cores ${first.core}\u2013${cores[cores.length - 1].core}`,
        first.replaced && 'replaced by a later directory',
      ]);
      return {key: `${key} ${part}`, title, cores};
    }),
  );
}

// A pause is a gap that is rare. One that is like another nearby, or like three others anywhere, is the counter's own
// rhythm: that of its bursts, or another period.
function markPauses(points, selectedPeriod) {
  const NEARBY = 8;
  const periods = points.slice(1).map((point, i) => (point.x - points[i].x) / point.samples);
  const fourthLongest = [...periods].sort((a, b) => b - a)[3] || 0;
  periods.forEach((period, i) => {
    const nearby = [...periods.slice(Math.max(0, i - NEARBY), i), ...periods.slice(i + 1, i + 1 + NEARBY)];
    const usual = nearby.length ? Math.max(fourthLongest, ...nearby) : selectedPeriod;
    const point = points[i + 1];
    point.followsPause = period * point.samples > usual * (1.5 * point.samples + 4);
  });
}

// A timestamp may come twice, but a clock neither goes back nor stands still throughout.
function advances({history, samples, first_timestamp_ns: first}) {
  const times = history.map(([time]) => time);
  const standsStill = samples > 1 && times.length > 0 && times[times.length - 1] === first;
  return !standsStill && times.every((time, i) => i === 0 || time >= times[i - 1]);
}

// Without a usable clock, x is the number of the sample.
export const hasClock = (agent, cores) => !agent.untimed && cores.every(advances);

function merged(points) {
  const samples = sum(points, point => point.samples);
  return {
    x: points[0].x,
    min: lowest(points, point => point.min),
    mean: sum(points, point => point.mean * (point.samples / samples)),
    max: highest(points, point => point.max),
    samples,
  };
}

// `origin` is the timestamp of "0 s", or null without a clock. A point stands at its last sample, and `from` is where
// the point before it does. For the first one, that is at its own first sample.
export function pointsOf(series, origin, selection) {
  let samples = 0;
  const xOf = (time, count) => (origin === null ? count : (time - origin) / 1e9);
  const all = series.history.map(([time, min, mean, max], i) => {
    samples += series.history_samples[i];
    return {x: xOf(time, samples), min, mean, max, samples: series.history_samples[i]};
  });
  const points = [...groupBy(all, point => point.x).values()].map(merged);
  points.forEach((point, i) => (point.from = i > 0 ? points[i - 1].x : xOf(series.first_timestamp_ns, 1)));
  if (origin !== null) markPauses(points, selection ? selection.period_us / 1e6 || NaN : NaN);
  return points;
}

// A row has an x, and for each core [min, mean, max] or null. NaN breaks the line.
export function rowsOf(cores) {
  const rows = new Map();
  const put = (x, column, values) => {
    if (!rows.has(x)) rows.set(x, [x, ...cores.map(() => null)]);
    rows.get(x)[column + 1] = values;
  };
  cores.forEach((points, column) =>
    points.forEach(({x, from, min, mean, max, followsPause}, i) => {
      if (i === 0) put(from, column, [min, mean, max]);
      if (followsPause) put((from + x) / 2, column, [NaN, NaN, NaN]);
      put(x, column, [min, mean, max]);
    }),
  );
  return [...rows.values()].sort((a, b) => a[0] - b[0]);
}

// A range that is `factor` times as long, around `centre`, and within `whole`. Null if that is all of it.
export function scaled([from, to], factor, whole, centre = (from + to) / 2) {
  const length = (to - from) * factor;
  if (length >= whole[1] - whole[0]) return null;
  const start = Math.max(whole[0], Math.min(centre - length / 2, whole[1] - length));
  return [start, start + length];
}
