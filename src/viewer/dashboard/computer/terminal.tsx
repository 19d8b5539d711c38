import { useRef, useState } from 'preact/hooks';
import { ComputerError } from '../../../protocol/errors.js';
import { useWhile } from '../../shared/store.js';
import { idsOf } from '../fleet.js';
import { Choice, Problem, type TabProps } from './section.js';

export function Terminal({ fleet, computer }: TabProps) {
  const botIds = computer.tenants.map(({ botId }) => botId);
  const [botId = botIds[0] ?? 'main', choose] = useState<string>();
  const [{ isOpen, error }, setShell] = useState<{ isOpen?: boolean; error?: ComputerError }>({});
  const holder = useRef<HTMLDivElement>(null);
  useWhile(
    async (signal) => {
      const element = holder.current;
      if (!element) return;
      const running = import('./shell.js').then(({ runShell }) =>
        runShell(fleet.line, { ...idsOf(computer), botId }, element, signal),
      );
      const error = await running.then(() => undefined, ComputerError.from);
      if (!signal.aborted) setShell({ error });
    },
    [isOpen, botId],
  );
  return (
    <>
      <Choice label="Bot" names={botIds} chosen={botId} onChoose={choose} />
      <Problem error={error} />
      {isOpen ? (
        <div class="shell">
          <div ref={holder} />
        </div>
      ) : (
        <div class="card offer">
          <p>
            A shell in the directory of <bdi>{botId}</bdi>. It wakes the Computer, and keeps it awake while you are
            here.
          </p>
          <button type="button" class="primary" onClick={() => setShell({ isOpen: true })}>
            Open a terminal
          </button>
        </div>
      )}
    </>
  );
}
