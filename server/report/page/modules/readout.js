// The text under a plot. Each core is {series, points}.

import {h} from 'dom.js';
import {number} from 'format.js';
import {CORES_IN_A_PLOT} from 'series.js';

// Each has a contrast of 4.5 or more on white.
const COLOURS = ['#1f5fc4', '#b45309', '#0f7b55', '#a21caf', '#c22e2e', '#0e7490', '#6b6a00', '#475569'];
export const colourOf = series => COLOURS[series.core % CORES_IN_A_PLOT];

function lines(heading, values) {
  const entry = ({series, text}) =>
    h(
      'span',
      h('span.dot', {style: `background: ${colourOf(series)}`}),
      series.per_core && `core ${series.core}: `,
      text,
    );
  return [h('p.soft', heading), h('p', values.map(entry))];
}

// `pick` gives a core's point, if it has one. The heading is for the one at x, and the others say where they are.
function pointLines(cores, pick, x, isTimed) {
  const place = at => (isTimed ? `${Number(at.toFixed(6))} s` : `number ${number(at)}`);
  const picked = cores.map(({series, points}) => ({series, point: pick(points)})).filter(({point}) => point);
  const {samples} = picked.find(({point}) => point.x === x).point;
  const textOf = point =>
    number(point.mean) +
    (point.min < point.max ? ` (${number(point.min)} to ${number(point.max)})` : '') +
    (point.samples !== samples ? `, of ${number(point.samples)}` : '') +
    (point.x !== x ? `, at ${place(point.x)}` : '');
  return lines(
    samples === 1 ? `Sample at ${place(x)}` : `Mean of ${number(samples)} samples, the last at ${place(x)}`,
    picked.map(({series, point}) => ({series, text: textOf(point)})),
  );
}

export const latestValues = cores =>
  lines(
    'Latest sample',
    cores.map(({series}) => ({series, text: number(series.last)})),
  );

// Cores can be sampled at different times, so each shows its latest point up to x.
export const valuesAt = (cores, x, isTimed) =>
  pointLines(cores, points => points.findLast(point => point.x <= x), x, isTimed);

// For a range in which no point stands. The next one may hold samples from it.
export function valuesWithin(cores, [, to], isTimed) {
  const holder = points => points.find(point => point.samples > 1 && point.from < to && point.x > to);
  const first = cores.map(({points}) => holder(points)).find(Boolean);
  if (!first) return h('p.soft', 'No sample lies in this range.');
  return [
    h('p', 'This range lies within one point. Zoom out to see more.'),
    pointLines(cores, holder, first.x, isTimed),
  ];
}
