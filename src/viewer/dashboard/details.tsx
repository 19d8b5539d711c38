import { useState } from 'preact/hooks';
import { messageOf } from '../../protocol/errors.js';
import type { ComputerOverview } from '../../protocol/methods/computer.js';
import type { Result } from '../../protocol/methods.js';
import { Dialog } from '../shared/dialog.js';
import { useWhile } from '../shared/store.js';
import { type Fleet, idsOf } from './fleet.js';
import { nameOf, SYNC, timeOf } from './words.js';

const ROWS_MAX = 10;

type Row = [name: string, text: string, mark?: [tone: string, label: string]];

/** `rows` is a message while the rows are loading, or if loading has failed. */
function Section({ title, rows }: { title: string; rows: Row[] | string }) {
  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      {typeof rows === 'string' || rows.length === 0 ? (
        <p class="muted">{rows.length > 0 ? rows : 'None.'}</p>
      ) : (
        <ul class="rows">
          {rows.map(([name, text, mark]) => (
            <li key={name + text}>
              <bdi>{name}</bdi>
              <bdi class="muted">{text}</bdi>
              {mark && <span class={`pill ${mark[0]}`}>{mark[1]}</span>}
            </li>
          ))}
        </ul>
      )}
    </section>
  );
}

export function Details({ fleet, computer, onClose }: { fleet: Fleet; computer: ComputerOverview; onClose(): void }) {
  const { state, activeRuns, sync, assignment, recipe } = computer;
  const [report, setReport] = useState<Result<'computer.doctor'> | string>('Checking…');
  const [history, setHistory] = useState<Result<'computer.get'> | string>('Loading…');
  useWhile(() => fleet.line.call('computer.doctor', idsOf(computer)).catch(messageOf).then(setReport), [state]);
  useWhile(
    () =>
      fleet.line
        .call('computer.get', { ...idsOf(computer), limit: ROWS_MAX })
        .catch(messageOf)
        .then(setHistory),
    [state, activeRuns],
  );
  const rowsOf = <Found,>(found: Found | string, rows: (found: Found) => Row[]) =>
    typeof found === 'string' ? found : rows(found);
  const facts: Row[] = [
    ['Provider', assignment.providerId],
    ['Recipe', `Revision ${recipe.revision}${recipe.matches === false ? ', which the backend does not match' : ''}`],
    ['Files', [SYNC[sync.status], sync.detail ?? []].flat().join(': ')],
    ['Checkpoints', computer.checkpointFailure ? `Failing: ${computer.checkpointFailure}` : 'Automatic'],
  ];
  return (
    <Dialog title={nameOf(computer)} onClose={onClose}>
      <Section title="Computer" rows={facts} />
      <Section
        title="Runs"
        rows={rowsOf(history, ({ runs }) =>
          runs.map(({ runId, label, botId, mode, status, startedAt }) => [
            label ?? runId,
            `${botId}, ${mode}, ${timeOf(startedAt)}`,
            [{ active: 'good', failed: 'bad', finished: 'idle', cancelled: 'idle' }[status], status],
          ]),
        )}
      />
      <Section
        title="Doctor"
        rows={rowsOf(report, ({ checks }) =>
          checks.map(({ name, status, detail }) => [name, detail, [status === 'pass' ? 'good' : 'bad', status]]),
        )}
      />
      <Section
        title="Generations"
        rows={rowsOf(history, ({ lineage }) =>
          lineage.map(({ backendGeneration, reason, at }) => [`${backendGeneration}, ${reason}`, timeOf(at)]),
        )}
      />
    </Dialog>
  );
}
