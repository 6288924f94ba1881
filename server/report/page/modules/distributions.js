// The old and the new values of a row as two histograms. All rows of a table share an axis, on which a factor has the
// same length everywhere. So a small change looks small, however steady the times are.

import {h} from 'dom.js';
import {groupBy, highest, lowest} from 'format.js';
import {column} from 'table.js';

const BINS = 70;
const WIDEST = Math.log(20);
const SIDES = {old: 'base_values', new: 'new_values'};

// The values are sorted. The outermost ones must not squeeze all others into one bin.
const bulkOf = values => [0.02, 0.98].map(part => values[Math.round(part * (values.length - 1))]);
const stepOf = (row, value) => Math.log(Math.max(value, Number.MIN_VALUE) / row.base);
export const hasPicture = row => row.base > 0 && row.base_values.length > 0 && row.new_values.length > 0;

function axisOf(rows, limit) {
  const steps = rows
    .filter(hasPicture)
    .flatMap(row => [...bulkOf(row.base_values), ...bulkOf(row.new_values)].map(value => stepOf(row, value)));
  const least = 2 * Math.max(limit, 0.02);
  const from = Math.max(-WIDEST, Math.min(-least, lowest(steps, Number)));
  const to = Math.min(WIDEST, Math.max(least, highest(steps, Number)));
  const margin = 0.04 * (to - from);
  return {from: from - margin, to: to + margin};
}

const changeText = step => `${step > 0 ? '+' : ''}${Math.round(100 * Math.expm1(step))}%`;

export function distributionColumn(rows, thresholdPercent) {
  const limit = Math.log1p(thresholdPercent / 100);
  const {from, to} = axisOf(rows, limit);
  const part = step => (step - from) / (to - from);
  const at = step => ({style: `left: ${100 * part(step)}%`});
  const histogram = (row, values) => {
    const bins = [
      ...groupBy(values, value => Math.max(-1, Math.min(BINS, Math.floor(BINS * part(stepOf(row, value)))))),
    ];
    const tallest = highest(bins, ([, members]) => members.length);
    return bins.map(([bin, members]) =>
      h(bin < 0 || bin === BINS ? 'div.bin.beyond' : 'div.bin', {
        style: `left: ${(100 * bin) / BINS}%; width: ${100 / BINS}%; height: ${(100 * members.length) / tallest}%`,
      }),
    );
  };
  const picture = row =>
    hasPicture(row) &&
    h(
      'div.distributions',
      {role: 'img', title: row.texts.ranges, 'aria-label': row.texts.ranges},
      h('div.zero', at(0)),
      h('div.limit', at(limit)),
      Object.entries(SIDES).map(([side, key]) => h(`div.${side}`, histogram(row, row[key]))),
    );
  const labels = [h('span', changeText(from)), h('span.middle', at(0), '0'), h('span', changeText(to))];
  return column(h('div.axis.relative', labels), 'picture', picture);
}
