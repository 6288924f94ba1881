// The verdict in the header, and what concerns the whole server.

import {chosen, go} from 'address.js';
import {badge} from 'controls.js';
import {h, show} from 'dom.js';
import {counted, listed, number, sum} from 'format.js';

const clock = time => time.toLocaleTimeString();

function verdictOf(list, isLive) {
  const pending = sum(list.agents, agent => agent.pending_count);
  const judged = sum(list.agents, agent => agent.expectation_count) + list.unjudged.length + list.agent_counts.length;
  const failed = sum(list.agents, agent => agent.verdict === 'failed') + list.failed_agents_dropped;
  const refused = sum(list.agents, agent => !agent.gatord_accepts);
  const came = list.connected + list.left;
  const isStreamOnly = came > 0 && judged + pending + list.agents_dropped === 0;
  const facts = listed([
    !isLive
      ? counted(came, 'recording')
      : came
        ? `${counted(list.connected, 'agent')} connected, ${number(list.left)} left`
        : 'no agent yet',
    failed > 0 && `${number(failed)} failed`,
    list.rejected > 0 && `${counted(list.rejected, 'peer')} rejected`,
    pending > 0 && `${counted(pending, 'expectation')} pending`,
    refused > 0 && `gatord would drop ${number(refused)}`,
    isStreamOnly && (isLive ? 'no expectations: only the streams are checked' : 'only the stream was checked'),
  ]);
  if (list.verdict === 'failed') return ['error', isLive ? 'FAILING' : 'FAILED', facts];
  if (list.verdict === 'pending') return ['', came === 0 ? 'WAITING' : 'PENDING', facts];
  if (isLive) return [isStreamOnly ? '' : 'good', 'PASSING', facts];
  return isStreamOnly ? ['', 'STREAM PASSED', facts] : ['good', 'PASSED', facts];
}

function troubleOf({trouble, answeredAt}) {
  if (trouble.status === 401)
    return ['warning', 'LOCKED', chosen().token ? 'the token is wrong' : 'this server needs a token'];
  const since = answeredAt && `the figures below are from ${clock(answeredAt)}`;
  return ['warning', 'OFFLINE', listed([trouble.status ? trouble.message : 'the server does not answer', since])];
}

function tokenForm() {
  const onsubmit = event => {
    event.preventDefault();
    go({token: event.target.elements.token.value.trim()});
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

function rejections(list) {
  const earlier = list.rejected - list.recent_rejections.length;
  return h(
    'div.card',
    {key: 'rejections'},
    h('h3', `${counted(list.rejected, 'peer')} failed the handshake`),
    list.recent_rejections.map(peer =>
      h(
        'p',
        peer.fails_verdict ? badge('error', 'fails the verdict') : badge('', peer.id ? 'allowed' : 'not an agent'),
        ` ${peer.peer}: ${peer.reason}`,
      ),
    ),
    earlier > 0 && h('p.soft', `and ${number(earlier)} more`),
  );
}

// The others are shown with their agent, or on a card of their own.
function reasonsOfRun(list) {
  const isListed = ({code}) => code === 'no-agent' || (code === 'missing-agent' && list.unjudged.length > 0);
  const reasons = list.reasons.filter(reason => reason.agent === 0 && !isListed(reason));
  return (
    reasons.length > 0 &&
    h(
      'div.card',
      {key: 'reasons'},
      reasons.map(({state, message}) => h('p', badge(state === 'failed' ? 'error' : '', state), ` ${message}`)),
    )
  );
}

function notices(list, restartedAt) {
  return [
    restartedAt &&
      h('p.card', `The server was restarted. This page has shown the new one since ${clock(restartedAt)}.`),
    reasonsOfRun(list),
    list.rejected > 0 && rejections(list),
    list.unjudged.length > 0 &&
      h(
        'div.card',
        {key: 'unjudged'},
        h('h3', 'No agent came for these expectations'),
        list.unjudged.map(line => h('p', badge('error', 'failed'), ` Line ${line.line}: ${line.text}`)),
      ),
    list.agents_dropped > 0 &&
      h(
        'p.card',
        `The server no longer keeps ${counted(list.agents_dropped, 'agent')} `,
        `(--keep-agents, --keep-memory), of which ${number(list.failed_agents_dropped)} failed.`,
      ),
  ];
}

export function showVerdict(state) {
  const [kind, word, facts] = state.trouble ? troubleOf(state) : verdictOf(state.list, state.isLive);
  show('verdict', badge(kind, word));
  show('totals', facts);
  show('notices', word === 'LOCKED' && tokenForm(), state.list && notices(state.list, state.restartedAt));
  document.body.classList.toggle('stale', Boolean(state.trouble));
}
