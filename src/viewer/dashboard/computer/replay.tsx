import { useCallback, useRef, useState } from 'preact/hooks';
import { ignoring } from '../../../protocol/errors.js';
import type { Step } from '../../../protocol/methods/timeline.js';
import { Player } from '../../replay/player.js';
import { usePolled } from '../../shared/store.js';
import { idsOf } from '../fleet.js';
import { Choice, Problem, type TabProps } from './section.js';

const STEPS_MAX = 20_000;

/** The newest steps are read again at each poll, since they may get their outcome and their frame later. */
const RECENT_STEPS = 100;

const ALL = 'All Bots';

function OfBots({ fleet: { line }, computer, botId }: TabProps & { botId?: string }) {
  const ids = idsOf(computer);
  const known = useRef<Step[]>([]);
  const read = async () => {
    const fresh: Step[] = [];
    const newestId = known.current.at(-1)?.id ?? 0;
    for (let cursor: number | undefined; ; ) {
      const limit = cursor === undefined ? RECENT_STEPS : undefined;
      const page = await line.call('timeline.list', { ...ids, botId, cursor, limit, newestFirst: true });
      fresh.push(...page.steps);
      cursor = page.cursor;
      if (cursor !== undefined && cursor > newestId && fresh.length < STEPS_MAX) continue;
      const older = known.current.filter(({ id }) => id < (cursor ?? 0));
      known.current = [...older, ...fresh.reverse()].slice(-STEPS_MAX);
      return { steps: known.current, recording: page.recording };
    }
  };
  const { value, error } = usePolled(read, []);
  const source = useCallback(
    (id: number, since?: number) => line.call('timeline.frame', { ...ids, id, since }).catch(ignoring('not-found')),
    [],
  );
  const { steps = [], recording } = value ?? {};
  return (
    <>
      <Problem error={error} />
      <Player steps={steps} source={source} />
      {steps.length === STEPS_MAX && (
        <p class="muted">
          These are the newest steps. <kbd>computerd timeline export</kbd> takes any period.
        </p>
      )}
      {recording && steps.length === 0 && <p class="empty muted">No step has been recorded yet.</p>}
      {recording === false && (
        <p class="empty muted">
          Recording is off. Turn it on with <kbd>"recording": true</kbd> in the User's recipe.
        </p>
      )}
    </>
  );
}

export function Replay(props: TabProps) {
  const botIds = props.computer.tenants.map(({ botId }) => botId);
  const [chosen, choose] = useState(ALL);
  return (
    <>
      <Choice label="Bot" names={botIds.length > 1 ? [ALL, ...botIds] : []} chosen={chosen} onChoose={choose} />
      <OfBots key={chosen} {...props} botId={chosen === ALL ? undefined : chosen} />
    </>
  );
}
