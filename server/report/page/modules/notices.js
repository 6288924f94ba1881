// What concerns the whole server or run: why the verdict is no pass, the sessions, and the peers that were lost.

import {chosen, toAgent} from 'address.js';
import {findLink} from 'agent_list.js';
import {badge, link, reasonText} from 'controls.js';
import {h} from 'dom.js';
import {clock, counted, groupBy, joined, labelTexts, number} from 'format.js';
import {column, table} from 'table.js';

const ROWS_SHOWN = 5;

// The reader's folding survives a refresh, since `open` is set only once.
const foldable = (id, title, ...content) =>
  h('details.card', {key: id, id, open: ''}, h('summary', h('strong', title)), content);

const shortTable = (key, columns, rows, keyOf) =>
  h('div.plain', table(key, columns, rows, {keyOf, main: rows.slice(0, ROWS_SHOWN)}));

// That an agent has lines still to be judged is no news. Its own page lists them.
function reasons(list) {
  const isToldElsewhere = ({code, agent, state}) =>
    (agent !== 0 && state !== 'failed') ||
    code === 'no-agent' ||
    (code === 'missing-agent' && list.unjudged.length > 0);
  const rows = list.reasons.filter(reason => !isToldElsewhere(reason));
  const agents = new Set(list.agents.map(agent => agent.id));
  const whose = ({agent}) => (agents.has(agent) ? link(`Agent ${agent}`, toAgent(agent)) : `Agent ${agent}`);
  const columns = [
    column('Whose', 'short', row => (row.agent === 0 ? 'The run' : whose(row))),
    column('Reason', 'sentence', reasonText),
  ];
  return (
    rows.length > 0 &&
    foldable(
      'reasons',
      list.verdict === 'failed' ? 'Why it fails' : 'Why it has not passed yet',
      shortTable('reasons', columns, rows, row => `${row.agent} ${row.code}`),
    )
  );
}

// Failed ones stay, since the server's verdict counts them.
function sessions({sessions: open = [], failed_sessions: failed = [], agents}) {
  const members = groupBy(agents, agent => agent.session);
  const columns = [
    column('Session', 'short', row => [
      row.reason ? badge('error', 'failed') : badge('', 'open'),
      ' ',
      findLink(counted((members.get(row.session) || []).length, 'agent'), row.session),
    ]),
    column('Labels', 'sentence', row =>
      joined([...labelTexts(row).map(text => h('strong', text)), row.reason || `at ${row.address}`]),
    ),
  ];
  const rows = [...failed, ...open];
  return (
    rows.length > 0 &&
    foldable(
      'sessions',
      'Sessions',
      shortTable('sessions', columns, rows, row => row.session),
    )
  );
}

function rejections(list) {
  const earlier = list.rejected - list.recent_rejections.length;
  return foldable(
    'rejections',
    `${counted(list.rejected, 'peer')} failed the handshake`,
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

export function notices({list, restartedAt}) {
  const gone = Number(chosen().gone);
  return [
    restartedAt &&
      h('p.card', `The server was restarted. This page has shown the new one since ${clock(restartedAt)}.`),
    gone > 0 && h('p.card', `The server no longer keeps agent ${gone}, which this page was showing.`),
    reasons(list),
    list.unjudged.length > 0 &&
      foldable(
        'unjudged',
        'No agent came for these expectations',
        list.unjudged.map(line => h('p', badge('error', 'failed'), ` Line ${line.line}: ${line.text}`)),
      ),
    sessions(list),
    list.rejected > 0 && rejections(list),
    list.agents_dropped > 0 &&
      h(
        'p.card',
        `The server no longer keeps ${counted(list.agents_dropped, 'agent')} `,
        `(--keep-agents, --keep-memory), of which ${number(list.failed_agents_dropped)} failed.`,
      ),
  ];
}
