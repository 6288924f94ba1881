// The tree of spans, and the markers and images of an annotating process.

import {choice, chosenOf} from 'controls.js';
import {h} from 'dom.js';
import {counted, duration, number} from 'format.js';
import {column, nameOf, table} from 'table.js';
import {rowChoice, runsColumn, timeColumn} from 'time_columns.js';

const MARKERS_SHOWN = 25;
const DEEPEST_INDENT = 8;

const named = text => nameOf(text || '(no text)');

// Each row comes right after its parent, or after another row inside that.
function withParents(rows) {
  const path = [];
  return rows.map(row => {
    path.length = row.depth;
    const parents = [...path];
    path.push(row.name);
    return {...row, parents};
  });
}

// An order by a column takes the tree apart, so a row then says where it was.
function spanName(row, isSorted) {
  if (isSorted) return h('div', named(row.name), row.depth > 0 && h('span.soft', ` in ${row.parents.join(' / ')}`));
  return h('div', {style: `margin-left: ${1.2 * Math.min(row.depth, DEEPEST_INDENT)}em`}, named(row.name));
}

// The total of the rows that are left out is their own time.
function spanTable({rows, main, rest}, annotates) {
  const isNested = rows.some(row => row.depth > 0);
  const [total, own] = ['Total', 'Own'].map(timeColumn);
  const columns = [
    column('Span', 'text', spanName),
    annotates && column('Kind', '', row => row.kind),
    runsColumn,
    {...total, cell: row => !(row.isRest && isNested) && total.cell(row)},
    isNested && {...own, cell: row => (row.isRest ? total.cell(row) : row.kind && own.cell(row))},
    ...['Mean', 'Min', 'p50', 'p95', 'p99', 'Max'].map(timeColumn),
  ];
  return table('spans', columns, withParents(rows), {
    keyOf: row => JSON.stringify([...row.parents, row.name, row.kind]),
    main: withParents(main),
    rest: {...rest, kind: '', isRest: true},
  });
}

function spanSection({protocol, tables, timeline, open_spans: open}) {
  const annotates = protocol === 'annotate';
  const groups = Object.keys(tables.spans);
  const tree = tables.spans[chosenOf('spans_by', groups)];
  const unfinished = timeline.unfinished_spans + open;
  return (
    (annotates || tree.rows.length > 0) && [
      h('h2', annotates ? 'Spans' : 'Other spans'),
      h(
        'div.choices',
        groups.length > 1 && [
          choice(
            'spans_by',
            groups.map(name => [name, `By ${name}`]),
          ),
          h('span.soft', '|'),
        ],
        rowChoice(),
      ),
      h(
        'div.card',
        {key: 'spans'},
        tree.rows.length ? spanTable(tree, annotates) : 'None has ended.',
        annotates && unfinished > 0 && h('p.soft', `${counted(unfinished, 'span')} unfinished`),
      ),
    ]
  );
}

const countsCard = (key, columns, rows) =>
  h('div.card', {key}, table(key, columns, rows, {main: rows.slice(0, MARKERS_SHOWN)}));

export function spans(agent) {
  const {markers = [], marker_families: families = [], visuals = []} = agent;
  const allMarkers = [...families, ...markers].sort((a, b) => b.count - a.count);
  const period = column(
    'Period',
    'number',
    row => row.rate && duration(row.period_ns),
    row => row.period_ns || 0,
  );
  return [
    spanSection(agent),
    markers.length > 0 && [
      h('h2', 'Markers'),
      countsCard(
        'markers',
        [
          column('Marker', 'text', row => [named(row.name), families.includes(row) && h('span.soft', ' (together)')]),
          column('Count', 'number', row => number(row.count)),
          allMarkers.some(row => row.rate) && period,
        ],
        allMarkers,
      ),
    ],
    visuals.length > 0 && [
      h('h2', `Images: ${number(agent.visual_count)}`),
      countsCard(
        'images',
        [column('Text', 'text', row => named(row.text)), column('Bytes', 'number', row => number(row.bytes))],
        visuals,
      ),
    ],
  ];
}
