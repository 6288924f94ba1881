// The counter directory.

import {chosen} from 'address.js';
import {filterField} from 'controls.js';
import {h} from 'dom.js';
import {contains} from 'format.js';
import {column, nameOf, table} from 'table.js';

const keyOf = row => row.uid;

// A counter names UID 0 to say that it has none.
const namesOf = records => new Map(records.filter(({uid}) => uid !== 0).map(({uid, name}) => [uid, name]));

function recordCard(key, title, records, heading, field) {
  const columns = [
    column('Name', 'text', row => nameOf(row.name)),
    column('UID', 'number', row => row.uid),
    column(heading, 'number', row => row[field]),
  ];
  return records.length > 0 && h('div.card', h('h3', title), table(key, columns, records, {keyOf}));
}

function counterCard(agent) {
  const devices = namesOf(agent.devices);
  const sets = namesOf(agent.counter_sets);
  const counters = agent.categories.flatMap(category =>
    category.counters.map(counter => ({
      ...counter,
      category: category.name,
      ids: counter.uid === counter.max_uid ? `${counter.uid}` : `${counter.uid}\u2013${counter.max_uid}`,
      multiplier: `${counter.multiplier}`,
      device: devices.get(counter.device_uid),
      set: sets.get(counter.counter_set_uid),
    })),
  );
  const fields = [
    ['Counter', 'text', 'name'],
    ['Category', '', 'category'],
    [agent.protocol === 'pipe' ? 'UID' : 'Id', 'number', 'ids'],
    ['Units', '', 'units'],
    ['Class', '', 'class'],
    ['Interpolation', '', 'interpolation'],
    ['Multiplier', 'number', 'multiplier'],
    ['Device', '', 'device'],
    ['Set', '', 'set'],
    ['Description', 'text', 'description'],
  ].filter(([, , field]) => counters.some(row => row[field]));
  const columns = fields.map(([title, kind, field]) =>
    column(title, kind, row => (field === 'name' ? nameOf(row.name) : row[field])),
  );
  const matches = counters.filter(row =>
    contains(fields.map(([, , field]) => row[field]).join(' '), chosen().declared),
  );
  return (
    counters.length > 0 &&
    h(
      'div.card',
      {key: 'counters'},
      h('h3', 'Counters'),
      h('div.choices', filterField('declared', 'Find in the directory', 'directory_page')),
      matches.length < counters.length && h('p.soft', `${matches.length} of ${counters.length} counters match.`),
      table('directory', columns, matches, {keyOf}),
    )
  );
}

export function directory(agent) {
  const records = [
    recordCard('devices', 'Devices', agent.devices, 'Cores', 'cores'),
    recordCard('sets', 'Counter sets', agent.counter_sets, 'Active at once', 'count'),
  ];
  const counters = counterCard(agent);
  return [...records, counters].some(Boolean) && [h('h2', 'Counter directory'), h('div.grid', records), counters];
}
