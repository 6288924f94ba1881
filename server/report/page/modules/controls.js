// The links and fields that change the address.

import {chosen, linkTo, replace} from 'address.js';
import {h} from 'dom.js';
import {number} from 'format.js';

export const badge = (kind, text) => h(`span.badge.${kind}`, text);

// The message of a finding begins with its code.
export const reasonText = ({state, code, message}) => [
  badge(state === 'failed' ? 'error' : '', code),
  ` ${message.startsWith(`${code}: `) ? message.slice(code.length + 2) : message}`,
];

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
