// The slowest inference beside a typical one: a row for each layer, with its runs along one time axis.

import {link, table} from 'controls.js';
import {h} from 'dom.js';
import {duration, groupBy, highest, lowest, number, sum} from 'format.js';

const LAYERS_SHOWN = 12;
const SIDES = ['typical', 'slowest'];

// A row has, for each side, its steps and their time.
function rowOf(key, name, stepsOf) {
  const sides = SIDES.map(side => ({steps: stepsOf(side), ns: sum(stepsOf(side), step => step.ns)}));
  return {key, name, sides, start: lowest(sides[1].steps.length ? sides[1].steps : sides[0].steps, step => step.start)};
}

const difference = ({sides: [typical, slowest]}) => slowest.ns - typical.ns;

function rowsOf(network, layers, showsAll) {
  const steps = Object.fromEntries(
    SIDES.map(side => [side, network[side].steps.map(([position, start, ns]) => ({position, start, ns}))]),
  );
  const byPosition = Object.fromEntries(SIDES.map(side => [side, groupBy(steps[side], step => step.position)]));
  const all = layers
    .map(layer => rowOf(layer.position, layer.name, side => byPosition[side].get(layer.position) || []))
    .filter(row => row.sides.some(side => side.steps.length));
  // Layers that took long and layers that made the difference both matter.
  const weight = row => row.sides[1].ns + 3 * Math.abs(difference(row));
  all.sort((a, b) => weight(b) - weight(a));
  const others = new Set((showsAll ? [] : all.splice(LAYERS_SHOWN)).map(row => row.key));
  const outside = side => ({steps: [], ns: network[side].duration_ns - sum(steps[side], step => step.ns)});
  return [
    rowOf('whole', h('strong', 'Whole inference'), side => [{start: 0, ns: network[side].duration_ns}]),
    ...all.sort((a, b) => a.start - b.start),
    others.size > 0 &&
      rowOf('others', link(`${number(others.size)} other layers`, {rows: 'all'}), side =>
        steps[side].filter(step => others.has(step.position)),
      ),
    // Layers that overlap leave no such figure.
    SIDES.every(side => outside(side).ns >= 0) && {
      key: 'outside',
      name: h('span.soft', 'In no layer'),
      sides: SIDES.map(outside),
    },
  ].filter(Boolean);
}

export function slowestBesideTypical(network, layers, showsAll) {
  const {slowest, typical} = network;
  if (!slowest || network.inferences < 2) return null;
  const rows = rowsOf(network, layers, showsAll);
  const steps = rows.flatMap(row => row.sides.flatMap(side => side.steps));
  const start = lowest(steps, step => step.start);
  const length = highest(steps, step => step.start + step.ns) - start || 1;
  const percent = ns => `${(100 * ns) / length}%`;
  const lanes = row =>
    row.sides.map((side, i) =>
      h(
        'div.lane',
        side.steps.map(step =>
          h(`div.${SIDES[i]}`, {style: `left: ${percent(step.start - start)}; width: ${percent(step.ns)}`}),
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
    table(
      `steps${network.network}`,
      [
        ['Layer', 'text', row => row.name],
        [
          h(
            'div.axis',
            [0, 0.5, 1].map(part => h('span', duration(start + part * length))),
          ),
          'picture',
          lanes,
        ],
        ['Typical', 'number', time(0)],
        ['Slowest', 'number', time(1)],
        ['Difference', 'number', row => (difference(row) > 0 ? '+' : '') + duration(difference(row))],
      ],
      rows,
      row => row.key,
    ),
    leftOut > 0 && h('p.soft', `${number(leftOut)} later runs of layers were not kept, and count as in no layer.`),
  );
}
