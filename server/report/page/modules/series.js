// Turns an agent's series into what the plots show. It knows nothing of the page.

import {groupBy, listed} from 'format.js';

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

const median = values => [...values].sort((a, b) => a - b)[Math.floor((values.length - 1) / 2)];

// A point follows a pause if its samples took far longer than those around it. Looking both ways tells a pause from a
// change of the period. The last point has only one side, so it must stand out from all the points there.
function markPauses(points, selectedPeriod) {
  const periods = points.map((point, i) => (i ? (point.x - points[i - 1].x) / point.samples : NaN));
  points.forEach((point, i) => {
    const sides = [periods.slice(Math.max(1, i - 3), i), periods.slice(i + 1, i + 4)].filter(side => side.length);
    const around = i === points.length - 1 ? sides.flat() : sides.map(median);
    const usual = around.length ? Math.max(...around) : selectedPeriod;
    point.followsPause = periods[i] * point.samples > usual * (1.5 * point.samples + 4);
  });
}

const advances = ({history}) => history.every((point, i) => i === 0 || point[0] > history[i - 1][0]);

// Without a usable clock, x is the number of the sample.
export const hasClock = (agent, cores) => !agent.untimed && cores.every(advances);

// `origin` is the timestamp of "0 s", or null without a clock.
export function pointsOf(series, origin, selection) {
  let samples = 0;
  const points = series.history.map(([time, min, mean, max], i) => {
    samples += series.history_samples[i];
    return {x: origin === null ? samples : (time - origin) / 1e9, min, mean, max, samples: series.history_samples[i]};
  });
  if (origin !== null) markPauses(points, selection ? selection.period_us / 1e6 || NaN : NaN);
  return points;
}

// A row has an x, and for each core a point, nothing, or PAUSE.
export const PAUSE = {min: NaN, mean: NaN, max: NaN};

export function rowsOf(cores) {
  const rows = new Map();
  const put = (x, column, point) => {
    if (!rows.has(x)) rows.set(x, {x, points: cores.map(() => null)});
    rows.get(x).points[column] = point;
  };
  cores.forEach((points, column) =>
    points.forEach((point, i) => {
      if (point.followsPause) put((points[i - 1].x + point.x) / 2, column, PAUSE);
      put(point.x, column, point);
    }),
  );
  return [...rows.values()].sort((a, b) => a.x - b.x);
}

// A range that is `factor` times as long, around `centre`, and within `whole`. Null if that is all of it.
export function scaled([from, to], factor, whole, centre = (from + to) / 2) {
  const length = (to - from) * factor;
  if (length >= whole[1] - whole[0]) return null;
  const start = Math.max(whole[0], Math.min(centre - length / 2, whole[1] - length));
  return [start, start + length];
}
