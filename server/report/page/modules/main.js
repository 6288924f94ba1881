// An export carries its data in #data. Without data this is the live page, which asks its server once a second.

import {chosen, replace, toAgent} from 'address.js';
import {inOrder, showAgentList} from 'agent_list.js';
import {forgetPlots, showCounters} from 'counters.js';
import {directory} from 'directory.js';
import {h, keepingSelection, show} from 'dom.js';
import {layers, preparation} from 'layers.js';
import {expectations, findings, overview, withoutAgent} from 'overview.js';
import {ask, takeTokenFromAddress, token} from 'server.js';
import {spans} from 'spans.js';
import {showVerdict} from 'verdict.js';

const REFRESH_MS = 1000;
const SILENCE_MS = 4000;
const SECTIONS = {expectations, findings, layers, preparation, spans, directory};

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
const isListed = (list, id = chosenId()) => list.agents.some(agent => agent.id === id);
let plotted = null;

function showAgent() {
  const agent = state.details.find(one => one.id === chosenId());
  const identity = agent && `${state.list.started_ms} ${agent.id}`;
  if (identity !== plotted) forgetPlots();
  plotted = identity;
  show(
    'overview',
    agent ? overview(agent, state) : isListed(state.list) ? h('h2', 'Loading\u2026') : withoutAgent(state),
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

// Only an answer puts it back, so nothing that the reader does can hide a silence.
let watchdog = null;

function awaitAnswer() {
  clearTimeout(watchdog);
  watchdog = setTimeout(() => {
    state.trouble = state.trouble || {};
    render();
  }, SILENCE_MS);
}

function takeAnswer({list, details}) {
  const hasRestarted = state.list && list.started_ms !== state.list.started_ms;
  const isGone = state.list && isListed(state.list) && !isListed(list);
  Object.assign(state, {list, details, trouble: null, answeredAt: new Date()});
  if (hasRestarted) state.restartedAt = new Date();
  if (hasRestarted || isGone) replace({...toAgent(null), gone: hasRestarted ? null : chosenId()});
  chooseAgent(list);
  awaitAnswer();
}

async function look() {
  const id = chosenId();
  const list = await ask('agents');
  // The server may drop the agent between the two requests.
  const missing = error => (error.status === 404 ? [] : Promise.reject(error));
  return {list, details: isListed(list, id) ? await ask(`agents/${id}`).then(agent => [agent], missing) : []};
}

let latestRound = 0;
let shownRound = 0;
let asked = '';
const question = () => `${chosen().agent} ${token()}`;

// A new question starts a round at once, so several can be under way.
async function refresh() {
  const round = ++latestRound;
  asked = question();
  const answer = await look().catch(trouble => ({trouble}));
  setTimeout(() => round === latestRound && refresh(), REFRESH_MS);
  if (round < shownRound) return;
  shownRound = round;
  if (answer.trouble) state.trouble = answer.trouble;
  else takeAnswer(answer);
  render();
}

function followAddress() {
  if (state.isLive) takeTokenFromAddress();
  if (state.list) chooseAgent(state.list);
  if (state.isLive && asked !== question()) refresh();
  render();
}

addEventListener('hashchange', followAddress);
// A hidden tab's timers are slowed.
document.addEventListener('visibilitychange', () => state.isLive && !document.hidden && refresh());
if (state.isLive) awaitAnswer();
followAddress();
