// Describes the page as plain values, and changes only what differs. So focus, selection and scrolling survive.
// An agent's text only ever becomes a text node or an attribute's value.

import {groupBy, printable} from 'format.js';

const TEXT = '#text';
const descriptions = new WeakMap();

const flatten = children =>
  children
    .flat(Infinity)
    .filter(child => child || child === 0)
    .map(child => (typeof child === 'object' ? child : {identity: TEXT, text: printable(child)}));

// h('a.small', {href}, 'text'). The attributes are optional, and `key` among them follows an element when it moves.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split('.').filter(Boolean);
  const first = children[0];
  const {key = '', ...attributes} = first && first.constructor === Object && !first.identity ? children.shift() : {};
  if (classes.length) attributes.class = classes.join(' ');
  return {identity: `${selector} ${key}`, tag, attributes, children: flatten(children)};
}

function update(node, wanted) {
  const before = descriptions.get(node) || {attributes: {}};
  descriptions.set(node, wanted);
  if (wanted.identity === TEXT) {
    if (before.text !== wanted.text) node.data = wanted.text;
    return node;
  }
  for (const name of Object.keys({...before.attributes, ...wanted.attributes})) {
    const value = wanted.attributes[name];
    if (name.startsWith('on')) node[name] = value;
    else if (name === 'value') node.value = node === document.activeElement ? node.value : value;
    else if (value === undefined) node.removeAttribute(name);
    else if (value !== before.attributes[name]) node.setAttribute(name, value);
  }
  patch(node, wanted.children);
  return node;
}

function patch(parent, children) {
  const spare = groupBy([...parent.childNodes].reverse(), node => (descriptions.get(node) || {}).identity);
  const create = child => (child.identity === TEXT ? new Text() : document.createElement(child.tag));
  const nodes = children.map(child =>
    child instanceof Node ? child : update((spare.get(child.identity) || []).pop() || create(child), child),
  );
  const kept = new Set(nodes);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    // A node that moves loses the focus, so the others move around it.
    if (node === next || (node.parentNode === parent && node.contains(document.activeElement))) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

// `place` is an element or its id. A child that is a real node is left as it is.
export function show(place, ...children) {
  patch(typeof place === 'string' ? document.getElementById(place) : place, flatten(children));
}

// New text would collapse a selection that ends in it, and so would a row that moves.
export function keepingSelection(change) {
  const selection = getSelection();
  const ends = () => [
    [selection.anchorNode, selection.anchorOffset],
    [selection.focusNode, selection.focusOffset],
  ];
  const before = selection.isCollapsed
    ? []
    : ends().map(([node, offset]) => ({node, offset, atEnd: offset === node.length}));
  change();
  if (!before.length || !before.every(({node}) => node.isConnected)) return;
  const wanted = before.flatMap(({node, offset, atEnd}) => [
    node,
    atEnd ? node.length : Math.min(offset, node.length || node.childNodes.length),
  ]);
  if (
    ends()
      .flat()
      .some((part, i) => part !== wanted[i])
  )
    selection.setBaseAndExtent(...wanted);
}
