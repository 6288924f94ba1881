'use strict';
// An export carries its data in #data. Without data, this is the live page, and asks its server once a second.
// An agent's text only ever becomes a text node: nothing of it reaches innerHTML, dygraphs' labels included.

const exported = JSON.parse(document.getElementById('data').textContent);
const parameters = new URLSearchParams(location.hash.slice(1));
const MOST_AGENTS = 500, MOST_PLOTS = 96, MOST_CORES = 16, MOST_ROWS = 2000;
const COLOURS = ['#2563c9', '#e07b1a', '#1a9a6c', '#b23fb5', '#c9403a', '#0e96b3', '#8a7a12', '#5f6b7a'];

let selected = Number(parameters.get('agent')) || null;
let plots = {key: null, all: []};

function printable(text) {
  const named = {'\n': '\\n', '\r': '\\r', '\t': '\\t'};
  return String(text).replace(/[\x00-\x1f\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069]/g, c => {
    const code = c.charCodeAt(0).toString(16);
    return named[c] || (code.length > 2 ? '\\u' + code : '\\x' + code.padStart(2, '0'));
  });
}

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.map(child => (child instanceof Node ? child : printable(child))));
  return node;
}

// Rebuilds a part only when its data changed, so that selections and scroll positions survive.
const shown = new Map();
function show(id, data, build) {
  const signature = JSON.stringify(data);
  if (shown.get(id) === signature) return;
  shown.set(id, signature);
  const part = document.getElementById(id);
  const scrolled = [...part.querySelectorAll('.scroll')].map(node => node.scrollLeft);
  part.replaceChildren(...build());
  part.querySelectorAll('.scroll').forEach((node, i) => { node.scrollLeft = scrolled[i] || 0; });
}

const number = value => value.toLocaleString('en-US', Math.abs(value) < 1 ? {maximumSignificantDigits: 3} : {maximumFractionDigits: 2});
const compact = value => value.toLocaleString('en-US', {notation: 'compact', maximumSignificantDigits: 3});
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;

function duration(ns) {
  const [scale, unit] = ns < 1e3 ? [1, 'ns'] : ns < 1e6 ? [1e3, '\u00b5s'] : ns < 1e9 ? [1e6, 'ms'] : [1e9, 's'];
  return `${Number((ns / scale).toPrecision(3))} ${unit}`;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item)).push(item);
  }
  return groups;
}

// A column is [title, class, function from a row to its cell].
function table(title, columns, rows) {
  const head = element('tr', '', ...columns.map(([name, kind]) => element('th', kind, name)));
  const body = rows.slice(0, MOST_ROWS).map(row => element('tr', '', ...columns.map(([, kind, cell]) => element('td', kind, cell(row)))));
  const more = rows.length > MOST_ROWS ? [element('p', 'soft', `and ${number(rows.length - MOST_ROWS)} more`)] : [];
  return element('div', 'card', element('h3', '', title), element('div', 'scroll', element('table', '', head, ...body)), ...more);
}

function showVerdict(kind, verdict, totals) {
  show('verdict', verdict, () => [element('span', 'badge ' + kind, verdict)]);
  show('totals', totals, () => [totals]);
}

function agentButton(agent) {
  const dot = element('span', 'dot ' + (!agent.passed ? 'error' : agent.connected ? 'good' : ''));
  const state = !agent.passed ? 'failed, ' : exported || agent.connected ? '' : 'left, ';
  const button = element('button', '', element('div', '', dot, `${agent.id}. ${agent.process_name}`),
      element('div', 'soft', `${state}${counted(agent.capture_count, 'capture')}`));
  button.setAttribute('aria-current', agent.id === selected);
  button.dataset.agent = agent.id;
  return button;
}

function showList(list) {
  const agents = list.agents.slice(-MOST_AGENTS);
  if (!list.agents.some(agent => agent.id === selected)) {
    selected = (agents.find(agent => agent.connected) || agents.find(agent => !agent.passed) || agents[0] || {id: null}).id;
  }
  const state = exported ? counted(list.agents.length, 'recording') : `${counted(list.connected, 'agent')} connected, ${number(list.left)} left`;
  if (list.agents.length === 0) showVerdict('', 'WAITING', 'no agent yet');
  else showVerdict(list.passed ? 'good' : 'error', (list.passed ? 'PASS' : 'FAIL') + (exported ? 'ED' : 'ING'), state);
  const earlier = list.agents.length - agents.length + list.agents_dropped;
  show('agents', [agents, selected], () =>
    exported && agents.length === 1 ? [] : [...(earlier ? [element('p', 'soft', `${number(earlier)} earlier`)] : []), ...agents.map(agentButton)]);
}

function overview(agent) {
  const {metadata, timeline: {inference_time: time}} = agent;
  const tile = (title, value) => element('div', 'card', element('span', 'soft', title), element('strong', '', value));
  const details = [metadata.info, metadata.software_version, agent.release && `Arm NN release ${agent.release}`,
    metadata.hardware_version, `pid ${metadata.pid}`, agent.source];
  return [
    element('h2', '', `Agent ${agent.id}: ${metadata.process_name}`),
    element('p', 'soft', details.filter(Boolean).join(' \u00b7 ')),
    element('div', 'tiles', tile('Captures', number(agent.capture_count)), tile('Inferences', number(time.count)),
        ...(time.count && !agent.gaps.some(gap => gap.figures === 'inference times') ? [tile('Inference p50', duration(time.p50_ns)), tile('Inference p99', duration(time.p99_ns))] : []),
        tile('Errors', number(agent.errors)), tile('Warnings', number(agent.warnings))),
  ];
}

function findings(agent) {
  const card = (kind, badge, title, ...lines) => element('div', 'card', element('h3', '', element('span', 'badge ' + kind, badge), ' ', title),
      ...lines.map((line, i) => element('p', i ? 'soft' : '', line)));
  const cards = [
    ...agent.findings.map(f => card(f.severity, f.severity, f.code + (f.count > 1 ? ` (${number(f.count)} times)` : ''), f.message, f.advice)),
    ...agent.gaps.map(gap => card('warning', 'gap', `Do not trust ${gap.subject}`, gap.reason)),
    ...agent.expectations.map(e => card(e.passed ? 'good' : 'error', e.passed ? 'met' : 'failed', `Line ${e.line}: ${e.text}`, `Seen: ${e.seen}`)),
  ];
  return cards.length ? [element('h2', '', 'Findings'), ...cards] : [];
}

function shareBar(share, largest) {
  const bar = element('div', 'bar');
  bar.style.width = `${largest ? 100 * share / largest : 0}%`;
  return element('div', 'share', element('div', 'track', bar), element('span', 'number', `${(100 * share).toFixed(1)}%`));
}

function layers({packets, layers: all, networks, other_spans: others}) {
  const times = ['total', 'mean', 'p50', 'p95', 'p99'].map(name => [name.length > 3 ? name[0].toUpperCase() + name.slice(1) : name, 'number', row => duration(row[name + '_ns'])]);
  const cards = [...groupBy(all, layer => layer.network)].map(([id, rows]) => {
    const network = networks[id - 1];
    const title = network ? `Network ${id}${network.name && ` (${network.name})`}: ${counted(network.inferences, 'inference')}` : 'No network';
    return table(title, [['Layer', 'text', row => row.name], ['Share of time', '', row => shareBar(row.share, rows[0].share)],
      ['Backend', '', row => row.backend], ['Runs', 'number', row => number(row.executions)], ...times], rows);
  });
  if (others.length) cards.push(table('Other spans', [['Span', 'text', row => row.name], ['Runs', 'number', row => number(row.count)], ...times], others));
  if (!cards.length) {
    cards.push(element('p', 'soft', packets ? 'The timeline is on, but has described no network.'
      : 'No timeline. In Arm NN, use the preload library, or set m_TimelineEnabled in the application.'));
  }
  return [element('h2', '', 'Time per layer'), ...cards];
}

function directory(agent) {
  const names = records => new Map(records.map(record => [record.uid, record.name]));
  const devices = names(agent.devices), sets = names(agent.counter_sets);
  const named = (title, records, heading, key) => records.length
    ? [table(title, [['Name', 'text', r => r.name], ['UID', 'number', r => r.uid], [heading, 'number', r => r[key]]], records)] : [];
  return [
    element('h2', '', 'Counter directory'),
    element('div', 'plots', ...named('Devices', agent.devices, 'Cores', 'cores'), ...named('Counter sets', agent.counter_sets, 'Active at once', 'count')),
    ...agent.categories.map(category => table(`Category ${category.name}`, [
      ['Counter', 'text', c => c.name], ['UID', 'number', c => (c.uid === c.max_uid ? c.uid : `${c.uid}\u2013${c.max_uid}`)],
      ['Units', '', c => c.units], ['Class', '', c => c.class], ['Interpolation', '', c => c.interpolation],
      ['Multiplier', 'number', c => c.multiplier], ['Device', '', c => devices.get(c.device_uid) || ''],
      ['Set', '', c => sets.get(c.counter_set_uid) || ''], ['Description', 'text', c => c.description],
    ], category.counters)),
  ];
}

// Rows for dygraphs: x, then [min, mean, max] for each core. Without a usable clock, x is the point's number.
function plotData(cores, untimed) {
  const advances = ({history}) => history.every((point, i) => i === 0 || point[0] > history[i - 1][0]);
  const timed = !untimed && cores.every(advances);
  const origin = Math.min(...cores.filter(series => series.history.length).map(series => series.history[0][0]));
  const rows = new Map();
  cores.forEach((series, column) => series.history.forEach(([time, ...values], i) => {
    const x = timed ? (time - origin) / 1e9 : untimed && advances(series) ? time : i;
    if (!rows.has(x)) rows.set(x, [x, ...cores.map(() => null)]);
    rows.get(x)[column + 1] = values;
  }));
  return {rows: [...rows.values()].sort((a, b) => a[0] - b[0]), unit: timed ? ' s' : ''};
}

function makePlot(cores) {
  const plot = {figures: element('p', 'soft'), area: element('div', 'plot'), legend: element('div', 'legend')};
  plot.card = element('div', 'card', element('h3', '', cores[0].label || cores[0].name, element('span', 'soft', cores[0].units && ` (${cores[0].units})`)),
      plot.figures, plot.area, plot.legend);
  return plot;
}

function drawPlot(plot, allCores, untimed) {
  const sum = key => allCores.reduce((total, series) => total + series[key], 0);
  const most = allCores.reduce((value, series) => Math.max(value, series.max), -Infinity);
  plot.figures.textContent = `${allCores[0].class === 'delta' ? `total ${number(sum('total'))} \u00b7 ` : ''}` +
      `mean ${compact(sum('total') / sum('samples'))} \u00b7 max ${compact(most)}`;
  const cores = allCores.slice(0, MOST_CORES);
  const {rows, unit} = plotData(cores, untimed);
  plot.area.hidden = rows.length === 0;
  if (rows.length === 0) return;
  const options = {
    file: rows,
    drawPoints: rows.length < 20,
    axes: {
      x: {axisLabelFormatter: x => number(x) + unit, valueFormatter: x => number(x) + unit, drawGrid: false, pixelsPerLabel: 70},
      y: {axisLabelFormatter: compact, valueFormatter: number, axisLabelWidth: 44},
    },
  };
  if (plot.graph) return plot.graph.updateOptions(options);
  plot.graph = new Dygraph(plot.area, rows, {
    ...options,
    labels: ['x', ...cores.map(series => (series.per_core ? `core ${Number(series.core)}` : 'value'))],
    labelsDiv: plot.legend, legend: cores.length > 1 ? 'always' : 'onmouseover', colors: COLOURS,
    customBars: true, fillAlpha: 0.22, connectSeparatedPoints: true, includeZero: true, strokeWidth: 1.4,
    xRangePad: 4, yRangePad: 6, gridLineColor: '#e3e7ec', axisLineColor: '#c5ccd6',
  });
}

function showCounters(agent) {
  const all = [...groupBy(agent.series, series => `${series.uid - series.core} ${series.name}`).values()];
  const counters = all.slice(0, MOST_PLOTS);
  const key = JSON.stringify([agent.id, all.length, counters.map(cores => [cores[0].name, cores.length])]);
  if (plots.key !== key) {
    plots.all.forEach(plot => plot.graph && plot.graph.destroy());
    plots = {key, all: counters.map(makePlot)};
    const others = all.slice(MOST_PLOTS).flat();
    document.getElementById('counters').replaceChildren(element('h2', '', 'Counters'),
        all.length ? element('div', 'plots', ...plots.all.map(plot => plot.card)) : element('p', 'soft', 'No captures.'),
        ...(others.length ? [element('p', 'soft', `${all.length - MOST_PLOTS} more counters are not plotted.`)] : []));
  }
  counters.forEach((cores, i) => drawPlot(plots.all[i], cores, agent.untimed));
}

function showAgent(agent) {
  show('overview', [agent.id, agent.bytes, agent.errors], () => overview(agent));
  show('findings', [agent.findings, agent.expectations], () => findings(agent));
  show('layers', agent.timeline, () => layers(agent.timeline));
  show('directory', [agent.devices, agent.counter_sets, agent.categories], () => directory(agent));
  showCounters(agent);
}

async function ask(path) {
  const token = parameters.get('token');
  const response = await fetch(`api/v1/${path}`, {headers: token ? {Authorization: `Bearer ${token}`} : {}});
  if (response.status === 401) throw new Error('add #token=... to the address, and reload');
  if (!response.ok) throw new Error((await response.json()).error);
  return response.json();
}

async function refresh() {
  showList(exported || await ask('agents'));
  if (selected === null) {
    return show('overview', null, () => [element('h2', '', 'Waiting for an agent'),
      element('p', 'soft', 'Start an Arm NN application with profiling on, or try gatord-sim play.')]);
  }
  const agent = exported ? exported.details.find(one => one.id === selected) : await ask(`agents/${selected}`);
  if (agent.id === selected) showAgent(agent);
}

const refreshOrSayWhy = () => refresh().catch(error => showVerdict('warning', 'OFFLINE', error.message));

async function keepCurrent() {
  await refreshOrSayWhy();
  if (!exported) setTimeout(keepCurrent, 1000);
}

// On pointerdown too, because a refresh can replace the button before the click is complete.
for (const type of ['pointerdown', 'click']) {
  document.getElementById('agents').addEventListener(type, event => {
    const button = event.target.closest('button');
    if (!button || event.pointerType === 'touch' && type !== 'click') return;
    selected = Number(button.dataset.agent);
    refreshOrSayWhy();
  });
}
keepCurrent();
