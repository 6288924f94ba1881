// The slowest inference beside a typical one: a row for each layer, with its runs along one time axis.

import {h} from 'dom.js';
import {duration, groupBy, highest, lowest, number, signed, sum} from 'format.js';
import {column, isUnfolded, moreLink, nameOf, table} from 'table.js';

const LAYERS_SHOWN = 12;
const SIDES = ['typical', 'slowest'];

// A row has, for each side, its steps and their time.
function rowOf(key, name, stepsOf) {
  const sides = SIDES.map(stepsOf).map(steps => ({steps, ns: sum(steps, step => step.ns)}));
  return {key, name, sides, start: lowest(sides[1].steps.length ? sides[1].steps : sides[0].steps, step => step.start)};
}

const difference = ({sides: [typical, slowest]}) => slowest.ns - typical.ns;

// The stretches of an inference in which none of its steps ran. They come in the order of their starts.
function between(steps, length) {
  const gaps = [];
  let covered = 0;
  for (const {start, ns} of [...steps, {start: length, ns: 0}]) {
    const end = Math.min(start, length);
    if (end > covered) gaps.push({start: covered, ns: end - covered});
    covered = Math.max(covered, start + ns);
  }
  return gaps;
}

// `largest` is the row that adds most to the slowest inference, if any does.
function rowsOf(network, layers, key) {
  const steps = Object.fromEntries(
    SIDES.map(side => [side, network[side].steps.map(([position, start, ns]) => ({position, start, ns}))]),
  );
  const byPosition = Object.fromEntries(SIDES.map(side => [side, groupBy(steps[side], step => step.position)]));
  const all = layers
    .map(layer => rowOf(layer.position, nameOf(layer.name), side => byPosition[side].get(layer.position) || []))
    .filter(row => row.sides.some(side => side.steps.length));
  const outside = rowOf('outside', 'In no layer', side => between(steps[side], network[side].duration_ns));
  const most = highest([...all, outside], difference);
  const largest = most > 0 && [...all, outside].find(row => difference(row) === most);
  // Layers that took long and layers that made the difference both matter.
  const weight = row => (row === largest ? Number.MAX_VALUE : row.sides[1].ns + 3 * Math.abs(difference(row)));
  all.sort((a, b) => weight(b) - weight(a));
  const others = new Set((isUnfolded(key) ? [] : all.splice(LAYERS_SHOWN)).map(row => row.key));
  const rows = [
    rowOf('whole', h('strong', 'Whole inference'), side => [{start: 0, ns: network[side].duration_ns}]),
    ...all.sort((a, b) => a.start - b.start),
    others.size > 0 &&
      rowOf('others', moreLink(key, `${number(others.size)} other layers`), side =>
        steps[side].filter(step => others.has(step.position)),
      ),
    outside,
  ];
  return {rows: rows.filter(Boolean), largest};
}

export function slowestBesideTypical(network, layers) {
  const {slowest, typical} = network;
  if (!slowest || network.inferences < 2) return null;
  const key = `steps${network.network}`;
  const {rows, largest} = rowsOf(network, layers, key);
  const steps = rows.flatMap(row => row.sides.flatMap(side => side.steps));
  const start = lowest(steps, step => step.start);
  const length = highest(steps, step => step.start + step.ns) - start || 1;
  const percent = ns => `${(100 * ns) / length}%`;
  const lanes = row =>
    row.sides.map((side, i) =>
      h(
        'div.lane',
        side.steps.map(step =>
          h(row.key === 'outside' ? `div.idle.of-${SIDES[i]}` : `div.${SIDES[i]}`, {
            style: `left: ${percent(step.start - start)}; width: ${percent(step.ns)}`,
          }),
        ),
      ),
    );
  const time = i => row => (row.sides[i].steps.length || row.key === 'outside' ? duration(row.sides[i].ns) : 'no run');
  const leftOut = slowest.steps_left_out + typical.steps_left_out;
  return h(
    'div.card.inferences',
    {key: network.network},
    h('h3', `Network ${network.network}: the slowest inference beside a typical one`),
    h(
      'p',
      h('span.dot.typical'),
      `Typical: inference ${number(typical.number)}. The median is ${duration(network.p50_ns)}.`,
      Math.abs(typical.duration_ns / network.p50_ns - 1) > 0.1 && ' No inference nearer to it was kept.',
    ),
    h(
      'p',
      h('span.dot.slowest'),
      `Slowest: inference ${number(slowest.number)}${slowest.number === typical.number ? ', the same one' : ''}.`,
    ),
    largest &&
      h(
        'p',
        'The largest difference is in ',
        largest.key === 'outside' ? 'no layer' : largest.name,
        `: ${signed(difference(largest))}.`,
      ),
    table(
      key,
      [
        column('Layer', 'text', row => row.name),
        column(
          h(
            'div.axis',
            [0, 0.5, 1].map(part => h('span', duration(start + part * length))),
          ),
          'picture',
          lanes,
        ),
        column('Typical', 'number', time(0)),
        column('Slowest', 'number', time(1)),
        column('Difference', 'number', row => signed(difference(row))),
      ],
      rows,
      {keyOf: row => row.key, isMarked: row => row === largest},
    ),
    leftOut > 0 && h('p.soft', `${number(leftOut)} later runs of layers were not kept, and count as in no layer.`),
  );
}
