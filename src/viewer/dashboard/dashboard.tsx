import { useEffect, useState } from 'preact/hooks';
import type { ComputerOverview } from '../../protocol/methods/computer.js';
import { Icon } from '../shared/icon.js';
import { useStore } from '../shared/store.js';
import { Card } from './card.js';
import type { Fleet } from './fleet.js';
import { nameOf } from './words.js';

const PAGE_CARDS = 48;

/** Computers that ask for help sort first, then those that have a container, are in transition or are lost. */
function rankOf({ helpRequests, state, containerId }: ComputerOverview): number {
  return helpRequests.length > 0
    ? 0
    : containerId !== undefined || ['starting', 'stopping', 'lost'].includes(state)
      ? 1
      : 2;
}

function matches(computer: ComputerOverview, filter: string): boolean {
  const words = [nameOf(computer), computer.state, ...computer.tenants.map(({ botId }) => botId)];
  return words.some((word) => word.toLowerCase().includes(filter.trim().toLowerCase()));
}

export function Dashboard({ fleet, onSignOut }: { fleet: Fleet; onSignOut(why?: string): void }) {
  const { line, refusal, status, computers, problem } = useStore(fleet);
  const [filter, setFilter] = useState('');
  const [shownMax, setShownMax] = useState(PAGE_CARDS);
  useEffect(() => refusal && onSignOut(refusal.message), [refusal]);

  const all = computers ?? [];
  const found = all
    .filter((computer) => matches(computer, filter))
    .sort((a, b) => rankOf(a) - rankOf(b) || nameOf(a).localeCompare(nameOf(b)));
  const count = (wanted: string) => all.filter(({ state }) => state === wanted).length;
  const figures = {
    Running: count('running'),
    Paused: count('paused'),
    Hibernated: count('hibernated'),
    'Asking for help': all.flatMap(({ helpRequests }) => helpRequests).length,
  };
  const [tone, label] =
    line === 'disconnected'
      ? ['bad', 'Disconnected']
      : !status
        ? ['busy', 'Connecting']
        : status.ready
          ? ['good', 'Ready']
          : ['bad', 'Not ready'];

  return (
    <>
      <header class="bar">
        <img class="logo" src="assets/icon.svg" alt="" />
        <h1>
          computerd <small>{status?.version}</small>
        </h1>
        <span class={`pill ${tone}`} role="status">
          {label}
        </span>
        <button type="button" class="quiet" onClick={() => onSignOut()}>
          Sign out
        </button>
      </header>
      <main class="fleet">
        <dl class="figures">
          {Object.entries(figures).map(([name, figure]) => (
            <div key={name}>
              <dt class="muted">{name}</dt>
              <dd>{figure}</dd>
            </div>
          ))}
        </dl>
        {status?.warnings.map(({ name, message, hint, blocking }) => (
          <p key={name + message} class={blocking ? 'banner bad' : 'banner'}>
            <Icon name="alert" />
            <span>
              <strong>{name}</strong> {message} {hint}
            </span>
          </p>
        ))}
        <input
          type="search"
          aria-label="Filter"
          placeholder="Filter by User, Bot or state"
          onInput={({ currentTarget }) => setFilter(currentTarget.value)}
        />
        <div class="cards">
          {found.slice(0, shownMax).map((computer) => (
            <Card key={computer.computerId} fleet={fleet} computer={computer} />
          ))}
        </div>
        {found.length > shownMax && (
          <button type="button" onClick={() => setShownMax(shownMax + PAGE_CARDS)}>
            Show more of the other {found.length - shownMax}
          </button>
        )}
        {computers && found.length === 0 && (
          <p class="empty muted">
            {all.length > 0 ? 'No Computer matches.' : 'No Computers yet. A User gets one at their first call.'}
          </p>
        )}
      </main>
      <div role="alert">
        {problem && (
          <p class="toast">
            {problem}
            <button
              type="button"
              class="quiet square"
              aria-label="Dismiss"
              onClick={() => fleet.set({ problem: undefined })}
            >
              <Icon name="close" />
            </button>
          </p>
        )}
      </div>
    </>
  );
}
