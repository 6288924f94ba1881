// Who an agent is, and what was found wrong with it; or why there is no agent to show.

import {chosen} from 'address.js';
import {findLink} from 'agent_list.js';
import {badge, paged, reasonText} from 'controls.js';
import {h} from 'dom.js';
import {duration, joined, labelTexts, listed, number, sum} from 'format.js';
import {download} from 'server.js';

const EXPECTATIONS_ON_A_PAGE = 20;

function playCommand(listen) {
  const address = listen.replace(/^(0\.0\.0\.0|\[::\])(?=:)/, () => location.hostname);
  const word = /^[\w@:./-]+$/.test(address) ? address : `'${address.replace(/'/g, "'\\''")}'`;
  return `gatord-sim play --connect ${word} --duration 10s`;
}

export function withoutAgent({list, isLive}) {
  const {agent} = chosen();
  const isToCome = isLive && Number.isInteger(Number(agent)) && Number(agent) > list.latest_agent;
  if (agent && !isToCome) {
    const wasThere = isLive && Number(agent) >= 1;
    return h('h2', wasThere ? `The server no longer keeps agent ${agent}` : `There is no agent ${agent}`);
  }
  return [
    h('h2', agent ? `Agent ${agent} has not connected yet` : 'Waiting for an agent'),
    h(
      'div.card',
      h('p', `The server listens on ${list.listen.join(', ')}. To see a simulated agent, run this on its machine:`),
      h('pre', h('code', playCommand(list.listen[0]))),
    ),
  ];
}

function recordingLink(agent) {
  const path = `agents/${agent.id}/recording`;
  const name = agent.recording.split('/').pop() + (agent.protocol === 'pipe' ? '' : '.tar');
  const onclick = event => {
    event.preventDefault();
    download(path, name).catch(error => alert(`The download failed: ${error.message}`));
  };
  return h(
    'p',
    h('a', {href: `api/v1/${path}`, download: name, onclick}, 'Download the recording'),
    agent.connected && h('span.soft', ' as far as it is written'),
  );
}

function tiles(agent) {
  const time = agent.timeline.inference_time;
  const hasTimes = time.count > 0 && !agent.gaps.some(gap => gap.figures === 'inference times');
  const pooled = agent.timeline.networks.filter(network => network.inferences).length > 1 ? ', all networks' : '';
  const inferences = [
    ['Inferences', number(time.count)],
    ...(hasTimes
      ? [
          [`Inference p50${pooled}`, duration(time.p50_ns)],
          [`Inference p99${pooled}`, duration(time.p99_ns)],
        ]
      : []),
  ];
  const values = ['Counter values', number(agent.capture_count)];
  const figures = {
    pipe: [['Captures', number(agent.capture_count)], ...inferences],
    annotate: [
      ['Threads', number(agent.threads || 0)],
      ['Spans', number(sum(agent.spans || [], span => span.count))],
      ['Markers', number(sum(agent.markers || [], marker => marker.count))],
      values,
    ],
    profiler: inferences,
    apc: [values],
  }[agent.protocol];
  return h(
    'div.tiles',
    [...figures, ['Errors', number(agent.errors)], ['Warnings', number(agent.warnings)]].map(([title, value]) =>
      h('div.card', {key: title}, h('span.soft', title), h('strong', value)),
    ),
  );
}

export function overview(agent, {list, isLive}) {
  const {metadata, session} = agent;
  const failedSession = (list.failed_sessions || []).find(one => one.session === session);
  const links = [...labelTexts(agent).map(text => findLink(text)), session && findLink(`session ${session}`, session)];
  return [
    h('h2', `Agent ${agent.id}: ${metadata.process_name} `, agent.verdict === 'failed' && badge('error', 'failed')),
    h(
      'p.soft',
      listed([
        isLive && (agent.connected ? 'connected' : 'left'),
        metadata.info,
        metadata.software_version,
        agent.release && `Arm NN release ${agent.release}`,
        metadata.hardware_version,
        ['pipe', 'annotate'].includes(agent.protocol) && `pid ${metadata.pid}`,
        agent.source,
      ]),
    ),
    h('p.soft', joined(links)),
    failedSession && h('p', badge('error', 'Its session failed'), ` ${failedSession.reason}`),
    agent.reasons
      .filter(reason => reason.state === 'failed' && reason.code !== 'expectation')
      .map(reason => h('p', reasonText(reason))),
    (agent.remarks || []).map(remark => h('p', remark)),
    isLive && agent.recording && recordingLink(agent),
    tiles(agent),
  ];
}

const result = (kind, word, title, ...lines) =>
  h(
    'div.result',
    {key: title},
    h('h3', badge(kind, word), ' ', title),
    lines.map(line => line && h('p.soft', line)),
  );

// Failures have pages of their own, so no page is without them.
export function expectations(agent) {
  const row = (kind, word, line, ...more) => [kind, word, `Line ${line.line}: ${line.text}`, ...more];
  const failures = agent.expectations
    .filter(line => !line.passed)
    .map(line => row('error', 'failed', line, `Expected: ${line.expected}`, `Seen: ${line.seen}`));
  const others = [
    ...agent.pending.map(line => row('', 'pending', line)),
    ...agent.unreached.map(line => row('warning', 'never reached', line)),
    ...agent.expectations.filter(line => line.passed).map(line => row('good', 'met', line, `Seen: ${line.seen}`)),
  ];
  const card = (key, noun, rows, ...remarks) => {
    const {shown, links} = paged(rows, EXPECTATIONS_ON_A_PAGE, key, noun);
    return rows.length > 0 && h('div.card', {key}, links, ...shown.map(parts => result(...parts)), remarks);
  };
  const unlisted = agent.pending_count - agent.pending.length;
  return (
    failures.length + others.length > 0 && [
      h('h2', 'Expectations'),
      card('failures', 'Failures', failures),
      card(
        'lines',
        'Lines',
        others,
        unlisted > 0 && h('p.soft', `${number(unlisted)} more are pending, and are not listed.`),
        agent.pending_count > 0 && h('p.soft', 'An EXPECT is judged when the agent leaves.'),
      ),
    ]
  );
}

function gatordVerdict({gatord, connected}) {
  if (!gatord.accepts)
    return result(
      'error',
      'drop',
      'gatord would drop this agent',
      `At byte ${number(gatord.offset)}: ${gatord.reason}`,
    );
  const title = `gatord would accept this agent${connected ? ' so far' : ''}`;
  return gatord.losses.length === 0
    ? result('good', 'accept', title)
    : result(
        'warning',
        'loss',
        `${title}, but lose data`,
        ...gatord.losses.map(loss => `${loss.code}: ${loss.message}`),
      );
}

export function findings(agent) {
  return [
    h('h2', 'Findings'),
    h(
      'div.card',
      agent.gatord && !agent.captured && gatordVerdict(agent),
      agent.findings.map(finding =>
        result(
          finding.severity,
          finding.severity,
          finding.code,
          finding.message + (finding.count > 1 ? ` (${number(finding.count)} times in all)` : ''),
          finding.advice,
        ),
      ),
      agent.gaps.map(gap => result('warning', 'gap', `Do not trust ${gap.subject}`, gap.reason)),
      agent.findings_dropped > 0 &&
        h('p.soft', `and ${number(agent.findings_dropped)} more, past the limit (--max-findings)`),
      agent.findings.length === 0 && h('p.soft', 'No errors, warnings or notes.'),
    ),
  ];
}
