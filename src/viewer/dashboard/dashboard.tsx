import { useEffect } from 'preact/hooks';
import type { ComputerError } from '../../protocol/errors.js';
import { Icon } from '../shared/icon.js';
import { useStore } from '../shared/store.js';
import { Link, place } from './address.js';
import { ComputerPage } from './computer/page.js';
import type { Fleet, FleetState } from './fleet.js';
import { Overview } from './overview.js';
import { Usage } from './usage.js';

function readinessOf({ line, status }: FleetState): [tone: string, label: string] {
  if (line === 'disconnected') return ['bad', 'Disconnected'];
  if (line === 'stalled') return ['bad', 'No answer'];
  if (!status) return ['busy', 'Connecting'];
  return status.ready ? ['good', 'Ready'] : ['bad', 'Not ready'];
}

export function Dashboard({ fleet, onSignOut }: { fleet: Fleet; onSignOut(refusal?: ComputerError): void }) {
  const state = useStore(fleet);
  const { address } = useStore(place);
  const { refusal, status, computers = [], failures, isDeaf } = state;
  const isOnUsage = address.user === undefined && address.tab === 'usage';
  const [tone, label] = readinessOf(state);
  const asking = computers.reduce((count, { helpRequests }) => count + helpRequests.length, 0);
  useEffect(() => refusal && onSignOut(refusal), [refusal]);
  useEffect(() => {
    document.title = [asking > 0 && `(${asking}) Help wanted`, address.user, 'computerd'].filter(Boolean).join(' · ');
  }, [asking, address]);

  return (
    <>
      <header class="bar">
        <img class="logo" src="assets/icon.svg" alt="" />
        <h1>
          <Link to={{}}>computerd</Link> <small>{status?.version}</small>
        </h1>
        <Link to={{ tab: 'usage' }} isCurrent={isOnUsage}>
          Usage
        </Link>
        <span class={`pill ${tone}`} role="status">
          {label}
        </span>
        <button type="button" class="quiet" onClick={() => onSignOut()}>
          Sign out
        </button>
      </header>
      <main class="fleet">
        {status?.warnings.map(({ name, message, hint, blocking }) => (
          <p key={name + message} class={blocking ? 'banner bad' : 'banner'}>
            <Icon name="alert" />
            <span>
              <strong>{name}</strong> {message} {hint}
            </span>
          </p>
        ))}
        {isDeaf && (
          <p class="banner">
            <Icon name="lock" />
            <span>
              This token has only some scopes, so changes show late, and some parts will name a scope that they need.{' '}
              <kbd>computerd dashboard</kbd> prints a link with all.
            </span>
          </p>
        )}
        <Overview fleet={fleet} isShown={address.user === undefined && !isOnUsage} />
        {isOnUsage && <Usage fleet={fleet} />}
        {address.user !== undefined && (
          <ComputerPage key={`${address.fork} ${address.user}`} fleet={fleet} address={address} />
        )}
      </main>
      <div class="failures" role="alert">
        {failures.map(({ id, doing, error }) => (
          <p key={id} class="toast">
            <span>
              <strong>
                <bdi>{doing}</bdi> failed.
              </strong>{' '}
              {error.message} {error.hint}
            </span>
            <button
              type="button"
              class="quiet square"
              aria-label="Dismiss"
              onClick={() => fleet.set({ failures: failures.filter((other) => other.id !== id) })}
            >
              <Icon name="close" />
            </button>
          </p>
        ))}
      </div>
    </>
  );
}
