// Tables that can be ordered by a column, unfolded and paged. Each has a key, under which the address keeps all that.

import {chosen, go, linkTo} from 'address.js';
import {paged} from 'controls.js';
import {h} from 'dom.js';
import {number} from 'format.js';

const ROWS_ON_A_PAGE = 500;

// A long name breaks only after one of its separators.
export const nameOf = text =>
  (text.match(/.{8,}?[:/_](?=.{4})|.+/gs) || []).map((part, i) => [i > 0 && h('wbr'), part]);

export const isUnfolded = key => chosen().rows === 'all' || chosen()[`${key}_rows`] === 'all';

// The link is gone once it is followed, so the focus goes to what has taken its place.
function foldLink(key, text, rows, focusIn) {
  const changes = {[`${key}_rows`]: rows, [`${key}_page`]: null};
  const onclick = event => {
    event.preventDefault();
    const [parent, {rowIndex}] = [event.target.closest('table'), event.target.closest('tr')];
    go(changes);
    focusIn(parent, rowIndex);
  };
  return h('a.fold', {href: linkTo(changes), onclick}, text);
}

export const moreLink = (key, text) =>
  foldLink(key, text, 'all', (parent, index) =>
    Object.assign(parent.rows[index], {tabIndex: -1}).focus({preventScroll: true}),
  );

const fewerLink = key => foldLink(key, 'Fewer rows', null, parent => parent.querySelector('a.fold').focus());

function heading(key, {title, kind, value}, isSorted, canSort) {
  if (!value || !canSort) return h(`th.${kind}`, title);
  const href = linkTo({[`${key}_sort`]: isSorted ? null : title, [`${key}_page`]: null});
  return h(`th.${kind}.sorts`, {'aria-sort': isSorted ? 'descending' : undefined}, h('a', {href}, title));
}

// `cell` takes a row, and whether the rows are ordered by a column. With `value`, they can be ordered by this one.
export const column = (title, kind, cell, value = null) => ({title, kind, cell, value});

// A folded table has only the `main` rows, and `rest` for the sum of the others.
export function table(key, allColumns, rows, {keyOf = row => row.name, main = rows, rest = null, isMarked} = {}) {
  const columns = allColumns.filter(Boolean);
  const by = columns.find(({title, value}) => value && title === chosen()[`${key}_sort`]);
  const ordered = by ? [...rows].sort((a, b) => by.value(b) - by.value(a)) : rows;
  const kept = isUnfolded(key) ? ordered : by ? ordered.slice(0, main.length) : main;
  const {shown, links} = paged(kept, ROWS_ON_A_PAGE, `${key}_page`, 'Rows');
  const line = (attributes, contentOf) =>
    h(
      'tr',
      attributes,
      columns.map((one, i) =>
        h(`td.${one.kind}`, {'data-title': i > 0 && one.kind === 'number' ? one.title : undefined}, contentOf(one, i)),
      ),
    );
  const lastLine = (link, sum) => line({key: 'fold'}, ({cell}, i) => (i === 0 ? link : sum && cell(sum)));
  return [
    links,
    h(
      'div.scroll',
      h(
        'table',
        h(
          'tr.headings',
          columns.map(one => heading(key, one, one === by, rows.length > 1)),
        ),
        shown.map(row =>
          line({key: `row ${keyOf(row)}`, class: isMarked && isMarked(row) ? 'marked' : undefined}, ({cell}) =>
            cell(row, Boolean(by)),
          ),
        ),
        kept.length < rows.length && lastLine(moreLink(key, `${number(rows.length - kept.length)} more`), !by && rest),
        kept.length > main.length && chosen().rows !== 'all' && lastLine(fewerLink(key)),
      ),
    ),
  ];
}
