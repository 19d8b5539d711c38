import { useState } from 'preact/hooks';
import type { ProcessInfo } from '../../../protocol/methods/process.js';
import { usePolled } from '../../shared/store.js';
import { Confirm, type Question } from '../confirm.js';
import { idsOf } from '../fleet.js';
import { nameOf, timeOf } from '../words.js';
import { Choice, Problem, pill, Section, type TabProps } from './section.js';

function markOf({ alive, paused, status, exitCode, signal }: ProcessInfo) {
  if (alive) return paused ? pill('idle', 'paused') : pill('good', 'running');
  return status === 'unknown'
    ? pill('idle', 'gone')
    : pill(exitCode === 0 ? 'idle' : 'bad', signal ?? `exit ${exitCode}`);
}

function OfBot({ fleet, computer, botId }: TabProps & { botId: string }) {
  const { line } = fleet;
  const ids = { ...idsOf(computer), botId };
  const [question, ask] = useState<Question>();
  const [logged, setLogged] = useState<string>();
  const list = usePolled(() => line.call('process.list', ids), []);
  const log = usePolled(
    async () => (logged === undefined ? undefined : line.call('process.inspect', { ...ids, processId: logged })),
    [logged],
  );
  const stop = (processId: string) => {
    const doing = `Stop ${processId} on ${nameOf(computer)}`;
    const perform = () => void fleet.attempt(doing, line.call('process.stop', { ...ids, processId }));
    ask({ action: 'Stop', title: `${doing}?`, warnings: ['It ends, with all that it has started.'], perform });
  };
  const rowOf = (process: ProcessInfo) => {
    const { processId, startedAt, restart, alive, hint } = process;
    return {
      key: processId,
      name: processId,
      text: [`Started ${timeOf(startedAt)}`, restart && 'restarts by itself', hint].filter(Boolean).join(' · '),
      end: (
        <>
          <button
            type="button"
            class="quiet link"
            aria-label={`Output of ${processId}`}
            aria-pressed={logged === processId}
            onClick={() => setLogged(logged === processId ? undefined : processId)}
          >
            Output
          </button>
          {alive && (
            <button type="button" class="quiet link" aria-label={`Stop ${processId}`} onClick={() => stop(processId)}>
              Stop
            </button>
          )}
          {markOf(process)}
        </>
      ),
    };
  };
  return (
    <Section title={`Background processes of ${botId}`} of={list} rows={({ processes }) => processes.map(rowOf)}>
      <Problem error={log.error} />
      {logged !== undefined && log.value?.processId === logged && (
        <pre>{log.value.logTail || 'It has printed nothing.'}</pre>
      )}
      {question && <Confirm question={question} onClose={() => ask(undefined)} />}
    </Section>
  );
}

export function Processes(props: TabProps) {
  const botIds = props.computer.tenants.map(({ botId }) => botId);
  const [botId = botIds[0], choose] = useState<string>();
  if (botId === undefined) return <p class="empty muted">No Bot has used this Computer.</p>;
  return (
    <>
      <Choice label="Bot" names={botIds} chosen={botId} onChoose={choose} />
      <OfBot key={botId} {...props} botId={botId} />
    </>
  );
}
