// The tables of layers and kernels. The server groups and folds them, as it does for the console.

import {chosen} from 'address.js';
import {badge, choice, chosenOf} from 'controls.js';
import {h} from 'dom.js';
import {compact, counted, duration, groupBy, highest, number} from 'format.js';
import {slowestBesideTypical} from 'inferences.js';
import {column, nameOf, table} from 'table.js';
import {rowChoice, runsColumn, timeColumn} from 'time_columns.js';

const GROUPS = {layer: 'Layer', kind: 'Kind', backend: 'Backend', kernel: 'Kernel'};

function shareBar(share, largest) {
  const width = largest > 0 ? Math.min(100, (100 * share) / largest) : 0;
  return h(
    'div.share',
    h('div.track', h('div.bar', {style: `width: ${width}%`})),
    h('span.number', `${(100 * share).toFixed(1)}%`),
  );
}

const inOrder = rows => (chosen().order === 'execution' ? [...rows].sort((a, b) => a.position - b.position) : rows);
const keyOf = row => `${row.position} ${row.name}`;

function networkTitle(network) {
  if (!network) return 'Layers of no network';
  return (
    `Network ${network.network}${network.name && ` (${network.name})`}: ${counted(network.inferences, 'inference')}` +
    (network.loads > 1 ? ` in ${counted(network.loads, 'load')}` : '')
  );
}

function layerTable({network: id, rows, shown, rest}, network, by, doubts) {
  const isSummed = by === 'kind' || by === 'backend';
  const largest = highest([...rows, rest], row => row.share);
  const columns = [
    column(GROUPS[by], 'text', row => [
      nameOf(row.name),
      by === 'layer' && doubts.has(row.name) && [' ', badge('warning', 'incomplete')],
    ]),
    column('Share of time', 'wide', row => row.count > 0 && row.has_times && shareBar(row.share, largest)),
    by !== 'backend' && column('Backend', '', row => row.backend),
    isSummed && column('Layers', 'number', row => number(row.members)),
    runsColumn,
    ...['Total', 'Mean', 'Min', ...(isSummed ? [] : ['p50', 'p95', 'p99']), 'Max'].map(timeColumn),
  ];
  const waits = network && network.gpu_waits;
  return h(
    'div.card',
    {key: id},
    h('h3', networkTitle(network)),
    table(`layers${id}`, columns, inOrder(rows), {
      keyOf,
      main: inOrder(rows.slice(0, shown)),
      rest: {...rest, isRest: true},
    }),
    waits && h('p.soft', `${counted(waits.count, 'wait')} for the GPU took ${duration(waits.total_ns)}, in no share.`),
    [...new Set(doubts.values())].map(why => h('p.soft', `Incomplete: ${why}.`)),
  );
}

// Only a profile with the graph has them. `shown` is how many the table of layers has.
function shapeTable(id, ofNetwork, shown) {
  const rows = ofNetwork.filter(layer => layer.inputs || layer.outputs);
  const shapes = (tensors = []) => tensors.map(({shape}) => `[${shape}]`).join(' ');
  const types = ({inputs = [], outputs = []}) => new Set([inputs[0], outputs[0]].filter(Boolean).map(one => one.type));
  const work = (title, key, textOf) =>
    column(
      title,
      'number',
      row => key in row && textOf(row[key]),
      row => row[key] || 0,
    );
  const columns = [
    column('Layer', 'text', row => nameOf(row.name)),
    column('Type', '', row => [...types(row)].join(' to ')),
    column('Input', 'number', row => shapes(row.inputs)),
    column('Weights', 'number', row => row.weights && shapes([row.weights])),
    column('Output', 'number', row => shapes(row.outputs)),
    work('Multiply-adds', 'multiply_adds', number),
    work('Per second', 'multiply_adds_per_second', compact),
  ];
  return (
    rows.length > 0 &&
    h(
      'div.card',
      {key: `shapes ${id}`},
      h('h3', 'Shapes, and the work of one run'),
      table(`shapes${id}`, columns, inOrder(rows), {keyOf, main: inOrder(rows.slice(0, shown))}),
    )
  );
}

export function preparation(agent) {
  const rows = ['optimizing', 'loading']
    .filter(name => agent[name] && agent[name].count > 0)
    .map(name => ({name, has_times: true, ...agent[name]}));
  const columns = [
    column('Step', 'text', row => row.name),
    {...runsColumn, title: 'Calls'},
    ...['Total', 'Mean', 'Max'].map(timeColumn),
  ];
  return rows.length > 0 && [h('h2', 'Preparing networks'), h('div.card', table('preparation', columns, rows))];
}

export function layers({protocol, timeline, tables}) {
  if (protocol === 'annotate' || protocol === 'apc') return [];
  const heading = h('h2', 'Time per layer');
  if (timeline.layers.length === 0) {
    return [
      heading,
      h(
        'p.soft',
        timeline.packets
          ? 'The timeline is on, but has described no layer.'
          : 'No timeline. In Arm NN, use the preload library, or set m_TimelineEnabled in the application.',
      ),
    ];
  }
  const groups = Object.keys(GROUPS).filter(name => tables[name].length > 0);
  const by = chosenOf('by', groups);
  const byNetwork = groupBy(timeline.layers, layer => layer.network);
  return [
    heading,
    h(
      'div.choices',
      choice(
        'by',
        groups.map(name => [name, `By ${name}`]),
      ),
      h('span.soft', '|'),
      choice('order', [
        ['time', 'Slowest first'],
        ['execution', 'In order of execution'],
      ]),
      h('span.soft', '|'),
      rowChoice(),
    ),
    timeline.unattributed_executions > 0 &&
      h('p.soft', `The shares leave out ${counted(timeline.unattributed_executions, 'execution')} of no known layer.`),
    tables[by].map(part => {
      const network = timeline.networks[part.network - 1];
      const own = byNetwork.get(part.network) || [];
      const doubts = new Map(own.filter(layer => layer.incomplete).map(layer => [layer.name, layer.incomplete]));
      return [
        layerTable(part, network, by, doubts),
        by === 'layer' && shapeTable(part.network, own, part.shown),
        network && slowestBesideTypical(network, own),
      ];
    }),
  ];
}
