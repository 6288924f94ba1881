// What the tables of layers and of spans have in common.

import {choice} from 'controls.js';
import {duration, number} from 'format.js';
import {column} from 'table.js';

// The only times of a row that sums others.
const SUMMED = ['Total', 'Min', 'Max'];

export const rowChoice = () =>
  choice('rows', [
    ['main', 'Main rows'],
    ['all', 'All rows'],
  ]);

export const runsColumn = column(
  'Runs',
  'number',
  row => number(row.count),
  row => row.count,
);

// A time that is not known comes first, so that it is not out of sight.
export function timeColumn(title) {
  const key = `${title.toLowerCase()}_ns`;
  const isKnown = row => row.has_times && key in row;
  return column(
    title,
    'number',
    row => row.count > 0 && (SUMMED.includes(title) || !row.isRest) && (isKnown(row) ? duration(row[key]) : '?'),
    row => (isKnown(row) ? row[key] : Number.MAX_VALUE),
  );
}
