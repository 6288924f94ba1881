// The list of agents: failed ones first, then those that are connected.

import {chosen, go, NO_ZOOM} from 'address.js';
import {choice, chosenOf, filterField, paged} from 'controls.js';
import {h, show} from 'dom.js';
import {contains, counted, labelTexts, listed, number} from 'format.js';

const AGENTS_ON_A_PAGE = 100;
const hasFailed = agent => agent.verdict === 'failed';
const FILTERS = {all: () => true, failed: hasFailed, connected: agent => agent.connected};

export const inOrder = agents =>
  [...agents].sort((a, b) => hasFailed(b) - hasFailed(a) || b.connected - a.connected || a.id - b.id);

function entry(agent, isChosen, isLive) {
  const onclick = () => isChosen || go({agent: agent.id, plots: null, ...NO_ZOOM});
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
    {key: agent.id, 'data-agent': agent.id, 'aria-current': isChosen, onclick},
    h(
      'div',
      h(`span.dot.${hasFailed(agent) ? 'error' : agent.connected ? 'good' : ''}`),
      `${agent.id}. ${agent.process_name.slice(0, 80)}`,
    ),
    !isLive && h('div.soft', agent.source),
    labelTexts(agent).length > 0 && h('div.soft', listed(labelTexts(agent)).slice(0, 80)),
    h('div.soft', listed([hasFailed(agent) && 'failed', isLive && (agent.connected ? 'connected' : 'left'), amount])),
  );
}

const searchText = (agent, isLive) =>
  [`${agent.id}. ${agent.process_name}`, isLive ? `pid ${agent.pid}` : agent.source, ...labelTexts(agent)].join(' ');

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
  const filters = Object.keys(FILTERS).filter(name => isLive || name !== 'connected');
  const {find} = chosen();
  const matches = inOrder(
    list.agents
      .filter(FILTERS[chosenOf('show', filters)])
      .filter(agent => contains(searchText(agent, isLive), find)),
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
    `${number(list.agents.filter(FILTERS[name]).length)} ${name === 'all' ? 'in all' : name}`,
  ]);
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
      shown.map(agent => entry(agent, agent.id === chosenId, isLive)),
      !shown.length && h('p.soft', 'No agent matches.'),
    ),
  );
  return reveal(chosenId);
}
