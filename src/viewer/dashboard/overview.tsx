import { useMemo, useState } from 'preact/hooks';
import type { ComputerOverview } from '../../protocol/methods/computer.js';
import type { Warning } from '../../protocol/methods/daemon.js';
import { Card } from './card.js';
import { type Fleet, isAwake } from './fleet.js';
import { conditionOf, nameOf, needsAttention } from './words.js';

const PAGE_CARDS = 48;

const GROUPS: Record<string, (computer: ComputerOverview, warnings?: Warning[]) => boolean> = {
  'Need attention': needsAttention,
  Running: (computer, warnings) => conditionOf(computer, warnings)[1] === 'running',
  Paused: (computer, warnings) => conditionOf(computer, warnings)[1] === 'paused',
  Hibernated: ({ state }) => state === 'hibernated',
};

const { compare } = new Intl.Collator(undefined, { numeric: true });

/** Requests for help come first, then other trouble, and then the Computers that are awake. */
function sorted(computers: ComputerOverview[], warnings?: Warning[]): ComputerOverview[] {
  const rankOf = (computer: ComputerOverview) =>
    [computer.helpRequests.length > 0, needsAttention(computer, warnings), isAwake(computer), true].indexOf(true);
  return computers
    .map((computer) => ({ computer, rank: rankOf(computer), name: nameOf(computer) }))
    .sort((one, other) => one.rank - other.rank || compare(one.name, other.name))
    .map(({ computer }) => computer);
}

function matches(computer: ComputerOverview, wanted: string, warnings?: Warning[]): boolean {
  const { state, tenants, problems } = computer;
  const words = [
    nameOf(computer),
    state,
    conditionOf(computer, warnings)[1],
    ...tenants.map(({ botId }) => botId),
    ...problems.map(({ message }) => message),
  ];
  return words.some((word) => word.toLowerCase().includes(wanted));
}

/** It stays in the page while a Computer's own is shown, so that going back keeps the filter. */
export function Overview({ fleet, isShown }: { fleet: Fleet; isShown: boolean }) {
  const { computers = [], status, isWhole } = fleet.state;
  const { warnings } = status ?? {};
  const [filter, setFilter] = useState('');
  const [group, setGroup] = useState<string>();
  const [shownMax, setShownMax] = useState(PAGE_CARDS);
  const all = useMemo(() => (isShown ? sorted(computers, warnings) : []), [computers, warnings, isShown]);
  if (!isShown) return null;
  const wanted = filter.trim().toLowerCase();
  const found = all.filter(
    (one) => (GROUPS[group ?? '']?.(one, warnings) ?? true) && (!wanted || matches(one, wanted, warnings)),
  );
  const none = all.length > 0 ? 'No Computer matches.' : 'No Computers yet. A User gets one at their first call.';
  return (
    <>
      <div class="figures">
        {Object.entries(GROUPS).map(([name, has]) => (
          <button
            key={name}
            type="button"
            aria-pressed={name === group}
            onClick={() => setGroup(name === group ? undefined : name)}
          >
            <span class="muted">{name}</span>{' '}
            <strong>{all.filter((one) => has(one, warnings)).length.toLocaleString()}</strong>
          </button>
        ))}
      </div>
      <input
        type="search"
        aria-label="Filter"
        placeholder="Filter by User, Bot, state or problem"
        value={filter}
        onInput={({ currentTarget }) => setFilter(currentTarget.value)}
      />
      <div class="cards">
        {found.slice(0, shownMax).map((computer) => (
          <Card key={computer.computerId} fleet={fleet} computer={computer} />
        ))}
      </div>
      {found.length > shownMax && (
        <button type="button" onClick={() => setShownMax(shownMax + PAGE_CARDS)}>
          Show more of the other {(found.length - shownMax).toLocaleString()}
        </button>
      )}
      {(!isWhole || found.length === 0) && <p class="empty muted">{isWhole ? none : 'Listing the Computers…'}</p>}
    </>
  );
}
