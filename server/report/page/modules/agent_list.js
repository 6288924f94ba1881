// The list of agents: failed ones first, then those that are connected.

import {chosen, go, toAgent} from 'address.js';
import {choice, chosenOf, filterField, link, paged} from 'controls.js';
import {h, show} from 'dom.js';
import {contains, counted, labelTexts, listed, number} from 'format.js';

const AGENTS_ON_A_PAGE = 100;
const hasFailed = agent => agent.verdict === 'failed';
const isDropped = agent => !agent.gatord_accepts;
const FILTERS = {all: () => true, failed: hasFailed, connected: agent => agent.connected, dropped: isDropped};
const FILTER_NAMES = {all: 'in all', dropped: 'that gatord drops'};

export const inOrder = agents =>
  [...agents].sort((a, b) => hasFailed(b) - hasFailed(a) || b.connected - a.connected || a.id - b.id);

// A link that narrows the list to the agents with that label or session.
export const findLink = (text, find = text) => link(text, {find, show: null, page: null});

// Tab stops at one entry, and these keys move on from there.
function moveFocus(event) {
  const {previousElementSibling, nextElementSibling, parentNode} = event.target;
  const next = {
    ArrowUp: previousElementSibling,
    ArrowDown: nextElementSibling,
    Home: parentNode.firstElementChild,
    End: parentNode.lastElementChild,
  }[event.key];
  if (next === undefined) return;
  event.preventDefault();
  if (next) next.focus();
}

// Tab would else go on to the list's own stop, if that is further down.
function leaveList(event) {
  if (event.key !== 'Tab') return;
  const stop = event.currentTarget.querySelector('[tabindex="0"]');
  if (stop) stop.focus({preventScroll: true});
}

function entry(agent, isChosen, isStop, isLive) {
  const onclick = () => isChosen || go(toAgent(agent.id));
  const amount = agent.inferences
    ? counted(agent.inferences, 'inference')
    : {
        pipe: counted(agent.capture_count, 'capture'),
        annotate: 'annotations',
        profiler: 'no inference',
        apc: counted(agent.capture_count, 'value'),
      }[agent.protocol];
  return h(
    'button',
    {
      key: agent.id,
      'data-agent': agent.id,
      'aria-current': isChosen,
      tabindex: isStop ? 0 : -1,
      onclick,
      onkeydown: moveFocus,
    },
    h(
      'div',
      h(`span.dot.${hasFailed(agent) ? 'error' : agent.connected ? 'good' : ''}`),
      `${agent.id}. ${agent.process_name.slice(0, 80)}`,
    ),
    !isLive && h('div.soft', agent.source),
    labelTexts(agent).length > 0 && h('div.soft', listed(labelTexts(agent)).slice(0, 80)),
    h('div.soft', listed([hasFailed(agent) && 'failed', isLive && (agent.connected ? 'connected' : 'left'), amount])),
    isDropped(agent) && h('div.soft', 'gatord would drop it'),
  );
}

// A whole label finds only itself: board=1 is not board=12.
function isFound(agent, find = '', isLive) {
  const labels = labelTexts(agent);
  const words = [`${agent.id}. ${agent.process_name}`, isLive ? `pid ${agent.pid}` : agent.source, agent.session];
  if (/^[\w.-]+=./.test(find)) return labels.includes(find.trim()) || contains(words.join(' '), find);
  return contains([...words, ...labels].join(' '), find);
}

let revealedId = null;

// Once for each choice, and without scrolling the page as scrollIntoView would.
function reveal(id) {
  const button = document.querySelector('#agents button[aria-current=true]');
  if (!button || id === revealedId) return;
  revealedId = id;
  const list = button.parentNode;
  const least = button.offsetTop + button.offsetHeight - list.clientHeight;
  list.scrollTop = Math.min(button.offsetTop, Math.max(least, list.scrollTop));
}

export function showAgentList({list, isLive}, chosenId) {
  if (list.agents.length < (isLive ? 1 : 2)) return show('agents');
  const isOfUse = {all: true, failed: true, connected: isLive, dropped: list.agents.some(isDropped)};
  const filters = Object.keys(FILTERS).filter(name => isOfUse[name]);
  const {find} = chosen();
  const matches = inOrder(
    list.agents.filter(FILTERS[chosenOf('show', filters)]).filter(agent => isFound(agent, find, isLive)),
  );
  const {shown, links} = paged(
    matches,
    AGENTS_ON_A_PAGE,
    'page',
    'Agents',
    matches.findIndex(agent => agent.id === chosenId),
  );
  const options = filters.map(name => [
    name,
    `${number(list.agents.filter(FILTERS[name]).length)} ${FILTER_NAMES[name] || name}`,
  ]);
  const stop = shown.find(agent => agent.id === chosenId) || shown[0];
  show(
    'agents',
    h(
      'div.finder',
      h('div.choices', choice('show', options, {page: null})),
      filterField('find', `Find by id, name, label or ${isLive ? 'pid' : 'file'}`, 'page'),
      links,
    ),
    h(
      'div.entries',
      {tabindex: -1, onkeydown: leaveList},
      shown.map(agent => entry(agent, agent.id === chosenId, agent === stop, isLive)),
      !shown.length && h('p.soft', 'No agent matches.'),
    ),
  );
  return reveal(chosenId);
}
