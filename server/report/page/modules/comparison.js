// The page of a comparison. The program has worded every figure, so that it reads as on the console.

import {badge} from 'controls.js';
import {distributionColumn, hasPicture} from 'distributions.js';
import {h, show} from 'dom.js';
import {counted, signed} from 'format.js';
import {column, nameOf, table} from 'table.js';

const MAIN_ROWS = 15;
const MAIN_ROWS_BESIDE_TROUBLE = 5;
const OUTCOMES = {PASSED: 'good', UNDECIDED: 'warning', FAILED: 'error'};
const BADGES = {
  slower: 'error',
  'too-few': 'warning',
  'too-noisy': 'warning',
  'no-reference': 'warning',
  faster: 'good',
};

const result = JSON.parse(document.getElementById('data').textContent);

const matters = row => !['too-small', 'ignored'].includes(row.verdict);
const isMarked = row => row.verdict === 'slower';
const holdsUpPass = row => ['error', 'warning'].includes(BADGES[row.verdict]);

// Half as fast and twice as fast are the same size. A change that cannot be put in figures must not be overlooked.
function sizeOfChange({base, new: fresh, samples}) {
  if (samples > 0 && base === fresh) return 0;
  return samples > 0 && base > 0 && fresh > 0 ? Math.abs(Math.log(fresh / base)) : Number.MAX_VALUE;
}

function columnsOf(noun, rows, threshold) {
  const difference = row => (row.unit === 'ns' && row.samples > 0 ? row.new - row.base : 0);
  const isTimes = rows.every(row => row.unit === 'ns');
  const figure = (title, key, value) =>
    column(title, 'number', row => row.texts[key].replace(/ us$/, ' \u00b5s'), isTimes ? value : null);
  const verdict = row => (row.verdict in BADGES ? badge(BADGES[row.verdict], row.texts.verdict) : row.texts.verdict);
  return [
    column(noun, 'text', row => [nameOf(row.name), row.detail && h('span.soft', ` ${row.detail}`)]),
    rows.some(hasPicture) && distributionColumn(rows.filter(matters), threshold),
    figure('Old', 'base', row => row.base),
    figure('New', 'new', row => row.new),
    column('Change', 'number', row => row.texts.change),
    isTimes && column('Difference', 'number', row => row.samples > 0 && signed(difference(row)), difference),
    rows.some(row => row.texts.interval) && column('Interval', 'number', row => row.texts.interval),
    column('Verdict', 'short', verdict),
  ];
}

function groupCard(group, index) {
  const rows = [...group.rows].sort((a, b) => matters(b) - matters(a) || sizeOfChange(b) - sizeOfChange(a));
  const most = rows.some(holdsUpPass) ? MAIN_ROWS_BESIDE_TROUBLE : MAIN_ROWS;
  const main = rows.filter((row, i) => holdsUpPass(row) || (matters(row) && i < most));
  return (
    rows.length > 0 &&
    h(
      'div.card',
      h('h3', group.title),
      table(`group${index}`, columnsOf(group.noun, rows, result.slower), rows, {main, isMarked}),
    )
  );
}

function wholes() {
  const rows = result.groups.filter(group => group.overall).map(({title, overall}) => ({...overall, name: title}));
  return (
    rows.length > 0 && [
      h('h2', 'Overall'),
      h('div.card', table('overall', columnsOf('Whole', rows, result.slower_overall), rows, {isMarked})),
    ]
  );
}

const sentences = (title, texts) =>
  texts.length > 0 && [
    h('h2', title),
    h(
      'div.card.alarm',
      texts.map(text => h('p', text)),
    ),
  ];

function method() {
  const side = (name, source, runs) =>
    h('p', h('strong', `${name}: `), h('code', source), ` (${counted(runs, 'run')})`);
  return [
    h('h2', 'Method'),
    h(
      'div.card',
      side('Old', result.base, result.base_runs),
      side('New', result.new, result.new_runs),
      h('p', `Measured: ${result.method}. Clock: ${result.clock}.`),
      h('p', `Threshold: ${result.slower}%, and ${result.slower_overall}% overall.`),
      h('p', `Warm-up: the first ${counted(result.warmup, 'time')} of each layer or span in a run.`),
      h('p', result.rule),
      result.notes.map(note => h('p.soft', `Note: ${note}`)),
    ),
  ];
}

function render() {
  show('problems', sentences('Runs that cannot be judged', result.problems));
  show(
    'changes',
    sentences('Changes of structure', result.changes),
    !result.changes.length &&
      result.groups.length > 0 &&
      h('p.soft', 'The directory, structure and backends are the same.'),
  );
  show('wholes', wholes());
  show(
    'groups',
    result.groups.some(group => group.rows.length) && [
      h('h2', 'The largest changes'),
      h(
        'p.soft',
        h('span.dot.typical'),
        'Old times stand above the line, and ',
        h('span.dot.slowest'),
        'new ones hang below it. The axis is the change from the old figure, on a logarithmic scale. ',
        'The dashes are the threshold.',
      ),
    ],
    [...result.groups].sort((a, b) => b.rows.some(isMarked) - a.rows.some(isMarked)).map(groupCard),
  );
  show('method', method());
}

document.title = `${result.outcome}: old against new`;
show('verdict', badge(OUTCOMES[result.outcome], result.outcome));
show('totals', result.summary);
addEventListener('hashchange', render);
render();
