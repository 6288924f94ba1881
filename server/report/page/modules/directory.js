// The counter directory.

import {table} from 'controls.js';
import {h} from 'dom.js';
import {number} from 'format.js';

export function directory(agent) {
  const names = records => new Map(records.map(record => [record.uid, record.name]));
  const devices = names(agent.devices);
  const sets = names(agent.counter_sets);
  const card = (key, title, columns, rows) =>
    rows.length > 0 &&
    h(
      'div.card',
      h('h3', title),
      table(key, columns, rows, row => row.uid),
    );
  const named = (heading, key) => [
    ['Name', 'text', row => row.name],
    ['UID', 'number', row => row.uid],
    [heading, 'number', row => row[key]],
  ];
  const counters = agent.categories.flatMap(category =>
    category.counters.map(counter => ({...counter, category: category.name})),
  );
  const columns = [
    ['Counter', 'text', row => row.name],
    ['Category', '', row => row.category],
    [
      agent.protocol === 'pipe' ? 'UID' : 'Id',
      'number',
      row => (row.uid === row.max_uid ? row.uid : `${row.uid}\u2013${row.max_uid}`),
    ],
    ['Units', '', row => row.units],
    ['Class', '', row => row.class],
    ['Interpolation', '', row => row.interpolation],
    ['Multiplier', 'number', row => number(row.multiplier)],
    ['Device', '', row => devices.get(row.device_uid)],
    ['Set', '', row => sets.get(row.counter_set_uid)],
    ['Description', 'text', row => row.description],
  ];
  return (
    counters.length + devices.size + sets.size > 0 && [
      h('h2', 'Counter directory'),
      h(
        'div.grid',
        card('devices', 'Devices', named('Cores', 'cores'), agent.devices),
        card('sets', 'Counter sets', named('Active at once', 'count'), agent.counter_sets),
      ),
      card(
        'directory',
        'Counters',
        columns.filter(([, , cell]) => counters.some(row => cell(row) || cell(row) === 0)),
        counters,
      ),
    ]
  );
}
