// The verdict in the header.

import {replace} from 'address.js';
import {badge, link} from 'controls.js';
import {h, show} from 'dom.js';
import {clock, counted, joined, listed, number, sum} from 'format.js';
import {notices} from 'notices.js';
import {setToken, token} from 'server.js';

function verdictOf(list, isLive) {
  const pending = sum(list.agents, agent => agent.pending_count);
  const judged = sum(list.agents, agent => agent.expectation_count) + list.unjudged.length + list.agent_counts.length;
  const failed = sum(list.agents, agent => agent.verdict === 'failed') + list.failed_agents_dropped;
  const refused = sum(list.agents, agent => !agent.gatord_accepts);
  const came = list.connected + list.left;
  const isStreamOnly = came > 0 && judged + pending + list.agents_dropped === 0;
  const facts = joined([
    !isLive
      ? counted(came, 'recording')
      : came
        ? `${counted(list.connected, 'agent')} connected, ${number(list.left)} left`
        : 'no agent yet',
    failed > 0 && `${number(failed)} failed`,
    list.rejected > 0 && `${counted(list.rejected, 'peer')} rejected`,
    pending > 0 && `${counted(pending, 'expectation')} pending`,
    refused > 0 && link(`gatord would drop ${number(refused)}`, {show: 'dropped', find: null, page: null}),
    isStreamOnly && (isLive ? 'no expectations: only the streams are checked' : 'only the stream was checked'),
  ]);
  if (list.verdict === 'failed') return ['error', isLive ? 'FAILING' : 'FAILED', facts];
  if (list.verdict === 'pending') return ['', came === 0 ? 'WAITING' : 'PENDING', facts];
  if (isLive) return [isStreamOnly ? '' : 'good', 'PASSING', facts];
  return isStreamOnly ? ['', 'STREAM PASSED', facts] : ['good', 'PASSED', facts];
}

function troubleOf({trouble, answeredAt}) {
  if (trouble.status === 401)
    return ['warning', 'LOCKED', token() ? 'the token is wrong' : 'this server needs a token'];
  const since = answeredAt && `the figures below are from ${clock(answeredAt)}`;
  return ['warning', 'OFFLINE', listed([trouble.status ? trouble.message : 'the server does not answer', since])];
}

const tokenField = () => document.querySelector('[name=token]');

function tokenForm() {
  const onsubmit = event => {
    event.preventDefault();
    setToken(event.target.elements.token.value.trim());
    replace({});
  };
  return h(
    'form.card',
    {onsubmit},
    h('p', 'Enter the token that the server was started with.'),
    h('input', {type: 'password', name: 'token', 'aria-label': 'Token'}),
    ' ',
    h('button', 'Open'),
  );
}

export function showVerdict(state) {
  const [kind, word, facts] = state.trouble ? troubleOf(state) : verdictOf(state.list, state.isLive);
  show('verdict', badge(kind, word));
  show('totals', facts);
  const hadForm = Boolean(tokenField());
  show('notices', word === 'LOCKED' && tokenForm(), state.list && notices(state));
  // A token that is typed into a search field would go into the address.
  if (!hadForm && tokenField()) tokenField().focus();
  document.body.classList.toggle('stale', Boolean(state.trouble));
}
