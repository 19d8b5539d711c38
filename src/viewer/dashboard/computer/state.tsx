import { SECOND_MS } from '../../../base/units.js';
import type { ComputerOverview } from '../../../protocol/methods/computer.js';
import type { Run } from '../../../protocol/methods/run.js';
import { usePolled } from '../../shared/store.js';
import { idsOf } from '../fleet.js';
import { STARTS, SYNC, timeOf } from '../words.js';
import { pill, type Row, Section, type TabProps } from './section.js';

const ROWS_MAX = 100;
const SLOW_POLL_MS = 10 * SECOND_MS;

const RUN_TONES = { active: 'good', failed: 'bad', finished: 'idle', cancelled: 'idle' };

function factsOf({ assignment, recipe, sync, state, connectivity }: ComputerOverview): Row[] {
  const { revision, matches, image = 'the default image', network } = recipe;
  const reach =
    typeof network === 'object'
      ? network.allow.join(', ') || 'nothing'
      : network === 'none'
        ? 'nothing'
        : 'any public host';
  return [
    { name: 'State', text: state },
    { name: 'Provider', text: assignment.providerId },
    {
      name: 'Recipe',
      text: `Revision ${revision}, on ${image}${matches === false ? '. It is not fully applied.' : ''}`,
    },
    { name: 'Files', text: SYNC[sync.status] },
    { name: 'Network', text: `It may reach ${reach}${connectivity === 'gateway' ? ', through the gateway' : ''}` },
  ];
}

function rowOf({ runId, label, botId, mode, status, startedAt, reason }: Run): Row {
  const text = `${botId}, ${mode}, ${timeOf(startedAt)}${reason ? `: ${reason}` : ''}`;
  return { key: runId, name: label ?? runId, text, end: pill(RUN_TONES[status], status) };
}

export function State({ fleet: { line }, computer }: TabProps) {
  const { state, problems } = computer;
  const doctor = usePolled(
    () => line.call('computer.doctor', idsOf(computer)),
    [state, JSON.stringify(problems)],
    SLOW_POLL_MS,
  );
  return (
    <div class="sections">
      <Section title="Computer" of={{ value: computer }} rows={factsOf} />
      <Section
        title="Doctor"
        of={doctor}
        rows={({ checks }) =>
          checks.map(({ name, status, detail }) => ({
            name,
            text: detail,
            end: pill(status === 'pass' ? 'good' : 'bad', status),
          }))
        }
      />
    </div>
  );
}

export function History({ fleet: { line }, computer }: TabProps) {
  const [ids, changing] = [{ ...idsOf(computer), limit: ROWS_MAX }, [computer.state, computer.activeRuns]];
  const active = usePolled(() => line.call('run.list', { ...ids, status: 'active' }), changing, SLOW_POLL_MS);
  const history = usePolled(() => line.call('computer.get', ids), changing, SLOW_POLL_MS);
  const unlisted = computer.activeRuns - ROWS_MAX;
  return (
    <div class="sections">
      <Section title="Active runs" of={active} rows={({ runs }) => runs.map(rowOf)}>
        {unlisted > 0 && <p class="muted">And {unlisted} older ones.</p>}
      </Section>
      <Section
        title="Ended runs"
        of={history}
        rows={({ runs }) => runs.filter(({ status }) => status !== 'active').map(rowOf)}
      />
      <Section
        title="Generations"
        of={history}
        rows={({ lineage }) =>
          lineage.map(({ backendGeneration, reason, at }) => ({
            name: `${backendGeneration}. ${STARTS[reason]}`,
            text: timeOf(at),
          }))
        }
      />
      <Section
        title="Last loss"
        of={history}
        rows={({ lastLoss }) => (lastLoss ? [{ name: timeOf(lastLoss.at), text: lastLoss.detail }] : [])}
      />
      <Section
        title="Reprovisions"
        of={history}
        rows={({ reprovisions }) =>
          reprovisions.map(({ startedAt, status, error }) => ({
            name: timeOf(startedAt),
            text: error?.message,
            end: pill(error ? 'bad' : 'idle', status),
          }))
        }
      />
      <Section
        title="Checkpoints"
        of={history}
        rows={({ checkpoints = [] }) =>
          checkpoints.map(({ checkpointId, createdAt, reason }) => ({
            name: timeOf(createdAt),
            text: `${checkpointId}, ${reason}`,
          }))
        }
      />
    </div>
  );
}
