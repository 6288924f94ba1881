// Tables, and the links and fields that change the address.

import {chosen, linkTo, replace} from 'address.js';
import {h} from 'dom.js';
import {number} from 'format.js';

const ROWS_ON_A_PAGE = 500;

export const badge = (kind, text) => h(`span.badge.${kind}`, text);

// A link that stays in place when it is of no use, and so keeps the keyboard's focus.
export const link = (text, changes, isOfUse = true) =>
  h('a', {href: linkTo(isOfUse ? changes : {}), 'aria-disabled': !isOfUse}, text);

// Each option is [value, text], and the first is the default.
export function choice(key, options, alsoChanges = {}) {
  const current = chosenOf(
    key,
    options.map(([value]) => value),
  );
  return options.map(([value, text], i) =>
    h('a', {href: linkTo({[key]: i ? value : null, ...alsoChanges}), 'aria-current': value === current}, text),
  );
}

export const chosenOf = (key, values) => values.find(value => value === chosen()[key]) || values[0];

export function filterField(key, label, pageKey) {
  const oninput = event => replace({[key]: event.target.value, [pageKey]: null});
  return h('input', {type: 'search', placeholder: label, 'aria-label': label, value: chosen()[key] || '', oninput});
}

// One page of the items, and links to the others. Unless the address names a page, it is the one with item `wanted`.
export function paged(items, size, key, noun, wanted = 0) {
  const pages = Math.ceil(items.length / size);
  const page = Math.max(1, Math.min(pages, Math.floor(Number(chosen()[key]) || Math.max(wanted, 0) / size + 1)));
  const first = (page - 1) * size;
  const shown = items.slice(first, first + size);
  const links =
    pages > 1 &&
    h(
      'div.choices',
      {key},
      h('span.soft', `${noun} ${number(first + 1)}\u2013${number(first + shown.length)} of ${number(items.length)}`),
      link('Previous', {[key]: page - 1}, page > 1),
      link('Next', {[key]: page + 1}, page < pages),
    );
  return {shown, links};
}

// A column is [title, class, function from a row to its cell]. `key` names the table's page in the address.
export function table(key, columns, rows, keyOf = row => row.name) {
  const {shown, links} = paged(rows, ROWS_ON_A_PAGE, key, 'Rows');
  return [
    links,
    h(
      'div.scroll',
      h(
        'table',
        h(
          'tr',
          columns.map(([title, kind]) => h(`th.${kind}`, title)),
        ),
        shown.map(row =>
          h(
            'tr',
            {key: keyOf(row)},
            columns.map(([, kind, cell]) => h(`td.${kind}`, cell(row))),
          ),
        ),
      ),
    ),
  ];
}
