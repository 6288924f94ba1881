// An export carries its data in #data. Without data this is the live page, which asks its server once a second.

import {chosen, NO_ZOOM, replace} from 'address.js';
import {inOrder, showAgentList} from 'agent_list.js';
import {forgetPlots, showCounters} from 'counters.js';
import {directory} from 'directory.js';
import {h, keepingSelection, show} from 'dom.js';
import {expectations, findings, overview, withoutAgent} from 'overview.js';
import {ask} from 'server.js';
import {layers, spans} from 'timeline.js';
import {showVerdict} from 'verdict.js';

const REFRESH_MS = 1000;
const SILENCE_MS = 3000;
const SECTIONS = {expectations, findings, layers, spans, directory};

const exported = JSON.parse(document.getElementById('data').textContent);
const state = {
  isLive: !exported,
  list: exported,
  details: exported ? exported.details : [],
  trouble: null,
  answeredAt: null,
  restartedAt: null,
};
const chosenId = () => Number(chosen().agent);
const isListed = list => list.agents.some(agent => agent.id === chosenId());
let plotted = null;

function showAgent() {
  const agent = state.details.find(one => one.id === chosenId());
  const identity = agent && `${state.list.started_ms} ${agent.id}`;
  if (identity !== plotted) forgetPlots();
  plotted = identity;
  show(
    'overview',
    agent ? overview(agent, state.isLive) : isListed(state.list) ? h('h2', 'Loading\u2026') : withoutAgent(state),
  );
  for (const [id, describe] of Object.entries(SECTIONS)) show(id, agent && describe(agent));
  if (agent) showCounters(agent);
  else show('counters');
}

function render() {
  keepingSelection(() => {
    if (state.list || state.trouble) showVerdict(state);
    if (!state.list) return;
    showAgentList(state, chosenId());
    showAgent();
  });
}

// The address names the agent from the start, or a copied link could open another one later.
function chooseAgent(list) {
  if (!chosen().agent && list.agents.length) replace({agent: inOrder(list.agents)[0].id});
}

let latestRound = 0;
let asked = '';
const question = () => `${chosen().agent} ${chosen().token}`;

async function look() {
  const list = await ask('agents');
  // The server may drop the agent between the two requests.
  const missing = error => (error.status === 404 ? [] : Promise.reject(error));
  return {list, details: isListed(list) ? await ask(`agents/${chosenId()}`).then(agent => [agent], missing) : []};
}

// A newer round takes the place of one that is under way.
async function refresh() {
  const round = ++latestRound;
  const report = news => {
    if (round !== latestRound) return;
    const hasRestarted = state.list && news.list && news.list.started_ms !== state.list.started_ms;
    Object.assign(state, news, hasRestarted && {restartedAt: new Date()});
    if (hasRestarted) replace(NO_ZOOM);
    if (news.list) chooseAgent(news.list);
    render();
  };
  asked = question();
  const watchdog = setTimeout(() => report({trouble: {}}), SILENCE_MS);
  const news = await look().then(
    found => ({...found, trouble: null, answeredAt: new Date()}),
    trouble => ({trouble}),
  );
  clearTimeout(watchdog);
  setTimeout(() => round === latestRound && refresh(), REFRESH_MS);
  report(news);
}

addEventListener('hashchange', () => {
  if (!state.isLive) chooseAgent(exported);
  else if (asked !== question()) refresh();
  render();
});
// A hidden tab's timers are slowed.
document.addEventListener('visibilitychange', () => state.isLive && !document.hidden && refresh());
if (state.isLive) refresh();
else chooseAgent(exported);
render();
