// The tables of layers, spans and markers. The server groups and folds them, as it does for the console.

import {chosen} from 'address.js';
import {badge, choice, chosenOf, link, table} from 'controls.js';
import {h} from 'dom.js';
import {counted, duration, groupBy, highest, number} from 'format.js';
import {slowestBesideTypical} from 'inferences.js';

const MARKERS_SHOWN = 25;
const REST_TIMES = ['total_ns', 'min_ns', 'max_ns'];
const GROUPS = {layer: 'Layer', kind: 'Kind', backend: 'Backend'};

const showsAll = () => chosen().rows === 'all';
const more = count => link(`${number(count)} more`, {rows: 'all'});
const rowChoice = () =>
  choice('rows', [
    ['main', 'Main rows'],
    ['all', 'All rows'],
  ]);

function shareBar(share, largest) {
  const width = largest > 0 ? Math.min(100, (100 * share) / largest) : 0;
  return h(
    'div.share',
    h('div.track', h('div.bar', {style: `width: ${width}%`})),
    h('span.number', `${(100 * share).toFixed(1)}%`),
  );
}

// A sum of several rows has no percentiles.
function timeColumns(hasPercentiles) {
  const time = key => row =>
    row.count > 0 && (REST_TIMES.includes(key) || !row.isRest) && (row.has_times ? duration(row[key]) : '?');
  const titles = ['Total', 'Mean', 'Min', ...(hasPercentiles ? ['p50', 'p95', 'p99'] : []), 'Max'];
  return [
    ['Runs', 'number', row => number(row.count)],
    ...titles.map(title => [title, 'number', time(`${title.toLowerCase()}_ns`)]),
  ];
}

function folded({rows, shown, rest}, order) {
  const kept = showsAll() ? [...rows] : rows.slice(0, shown);
  if (order === 'execution') kept.sort((a, b) => a.position - b.position);
  return kept.length < rows.length ? [...kept, {...rest, name: more(rows.length - shown), isRest: true}] : kept;
}

const keyOf = row => (row.isRest ? 'rest' : `${row.position} ${row.name}`);

function networkTitle(network) {
  if (!network) return 'Layers of no network';
  return (
    `Network ${network.network}${network.name && ` (${network.name})`}: ${counted(network.inferences, 'inference')}` +
    (network.loads > 1 ? ` in ${counted(network.loads, 'load')}` : '')
  );
}

function layerTable(part, network, by, doubts) {
  const rows = folded(part, chosen().order);
  const largest = highest(rows, row => row.share);
  const columns = [
    [
      GROUPS[by],
      'text',
      row => [row.name, by === 'layer' && doubts.has(row.name) && [' ', badge('warning', 'incomplete')]],
    ],
    ['Share of time', '', row => row.count > 0 && row.has_times && shareBar(row.share, largest)],
    by !== 'backend' && ['Backend', '', row => row.backend],
    by !== 'layer' && ['Layers', 'number', row => number(row.members)],
    ...timeColumns(by === 'layer'),
  ];
  return h(
    'div.card',
    {key: part.network},
    h('h3', networkTitle(network)),
    table(`layers${part.network}`, columns.filter(Boolean), rows, keyOf),
    [...new Set(doubts.values())].map(why => h('p.soft', `Incomplete: ${why}.`)),
  );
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
  const by = chosenOf('by', Object.keys(GROUPS));
  const byNetwork = groupBy(timeline.layers, layer => layer.network);
  return [
    heading,
    h(
      'div.choices',
      choice(
        'by',
        Object.keys(GROUPS).map(name => [name, `By ${name}`]),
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
    tables[by].map(rows => {
      const network = timeline.networks[rows.network - 1];
      const own = byNetwork.get(rows.network);
      const doubts = new Map(own.filter(layer => layer.incomplete).map(layer => [layer.name, layer.incomplete]));
      const waits = network && network.gpu_waits;
      return [
        layerTable(rows, network, by, doubts),
        waits &&
          h('p.soft', `${counted(waits.count, 'wait')} for the GPU took ${duration(waits.total_ns)}, in no share.`),
        network && slowestBesideTypical(network, own, showsAll()),
      ];
    }),
  ];
}

function countsCard(key, columns, rows) {
  const kept = showsAll() ? rows : rows.slice(0, MARKERS_SHOWN);
  return h(
    'div.card',
    {key},
    table(key, columns, kept),
    kept.length < rows.length && h('p', more(rows.length - kept.length)),
  );
}

export function spans(agent) {
  const {tables, markers = [], visuals = []} = agent;
  const annotates = agent.protocol === 'annotate';
  const unfinished = agent.timeline.unfinished_spans;
  const columns = [
    ['Span', 'text', row => row.name],
    ...(annotates ? [['Kind', '', row => row.backend]] : []),
    ...timeColumns(true),
  ];
  const named = text => text || '(no text)';
  return [
    (annotates || tables.spans.rows.length > 0) && [
      h('h2', annotates ? 'Spans' : 'Other spans'),
      h('div.choices', rowChoice()),
      h(
        'div.card',
        {key: 'spans'},
        tables.spans.rows.length
          ? table('spans', columns, folded(tables.spans), row => (row.isRest ? '' : `${row.backend} ${row.name}`))
          : 'None has ended.',
        annotates &&
          unfinished + agent.open_spans > 0 &&
          h('p.soft', `${counted(unfinished + agent.open_spans, 'span')} unfinished`),
      ),
    ],
    markers.length > 0 && [
      h('h2', 'Markers'),
      countsCard(
        'markers',
        [
          ['Marker', 'text', row => named(row.name)],
          ['Count', 'number', row => number(row.count)],
          ...(markers.some(row => row.rate) ? [['Period', 'number', row => row.rate && duration(row.period_ns)]] : []),
        ],
        [...markers].sort((a, b) => b.count - a.count),
      ),
    ],
    visuals.length > 0 && [
      h('h2', `Images: ${number(agent.visual_count)}`),
      countsCard(
        'images',
        [
          ['Text', 'text', row => named(row.text)],
          ['Bytes', 'number', row => number(row.bytes)],
        ],
        visuals,
      ),
    ],
  ];
}
