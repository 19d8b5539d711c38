import { useState } from 'preact/hooks';
import type { ComputerOverview } from '../../protocol/methods/computer.js';
import { Dialog } from '../shared/dialog.js';
import { Icon } from '../shared/icon.js';
import { Details } from './details.js';
import { type Fleet, idsOf } from './fleet.js';
import { Thumbnail } from './thumbnail.js';
import { nameOf, SYNC, TONES } from './words.js';

const ACTIONS = {
  Rebind: {
    method: 'computer.rebind',
    warning: 'Its container is replaced. Work in flight is void, and its windows close. Its files stay.',
  },
  Hibernate: {
    method: 'computer.hibernate',
    warning: 'Its processes end, and its files are stored. Any use wakes it.',
  },
} as const;

type Action = keyof typeof ACTIONS;

export function Card({ fleet, computer }: { fleet: Fleet; computer: ComputerOverview }) {
  const { state, backendGeneration, tenants, leases, helpRequests, activeRuns, sync, lastLoss } = computer;
  const [open, setOpen] = useState<Action | 'Details'>();
  const [name, close] = [nameOf(computer), () => setOpen(undefined)];
  const hasContainer = ['running', 'paused'].includes(state);

  const view = async (botId: string) => {
    // The tab is opened synchronously in the click, since a popup blocker would refuse it after the `await`.
    const tab = window.open();
    // A new tab starts with a copy of this tab's sessionStorage, which holds the admin's token.
    tab?.sessionStorage.clear();
    const link = await fleet.attempt(fleet.linkTo(computer, botId));
    if (!link) return tab?.close();
    const address = new URL(`view${new URL(link.url).hash}`, location.href);
    if (tab) Object.assign(tab, { opener: null }).location.replace(address);
    else location.assign(address);
  };
  const perform = (action: Action) => {
    close();
    void fleet.attempt(fleet.line.call(ACTIONS[action].method, idsOf(computer)));
  };

  return (
    <article class="card" aria-label={name}>
      <header>
        <h2 title={name}>
          <bdi>{name}</bdi>
        </h2>
        <span class={`pill ${TONES[state]}`}>{state}</span>
      </header>
      <p class="muted facts">
        <span>Generation {backendGeneration}</span>
        <span class={['failing', 'unstored'].includes(sync.status) ? 'bad' : ''}>{SYNC[sync.status]}</span>
        {activeRuns > 0 && <span>{activeRuns === 1 ? '1 active run' : `${activeRuns} active runs`}</span>}
      </p>
      {helpRequests.map(({ id, botId, reason }) => (
        <p key={id} class="banner">
          <Icon name="alert" />
          <span>
            <strong>
              <bdi>{botId}</bdi> asks for help:
            </strong>{' '}
            <bdi>{reason}</bdi>
          </span>
        </p>
      ))}
      {leases.map(({ id, ownerId, holder, botId }) => (
        <p key={id} class="banner own">
          <Icon name="lock" />
          <span>
            <strong>
              <bdi>{ownerId}</bdi>
            </strong>{' '}
            ({holder}) holds <bdi>{botId ?? 'every desktop'}</bdi>.
          </span>
          <button
            type="button"
            class="quiet link"
            onClick={() =>
              fleet.attempt(fleet.line.call('control.release', { ...idsOf(computer), leaseId: id, force: true }))
            }
          >
            Release
          </button>
        </p>
      ))}
      {state === 'lost' && lastLoss && <p class="banner bad">{lastLoss.detail}</p>}
      <ul class={hasContainer ? 'tenants' : 'tenants asleep'}>
        {tenants.map((tenant) => (
          <li key={tenant.botId}>
            {hasContainer && <Thumbnail fleet={fleet} computer={computer} tenant={tenant} />}
            <bdi title={tenant.botId}>{tenant.botId}</bdi>
            <button
              type="button"
              class="quiet link"
              aria-label={`View ${tenant.botId}`}
              onClick={() => view(tenant.botId)}
            >
              View
            </button>
          </li>
        ))}
      </ul>
      <footer>
        {(['Details', 'Rebind', 'Hibernate'] as const).map((action) => (
          <button
            key={action}
            type="button"
            disabled={action === 'Hibernate' && !hasContainer}
            onClick={() => setOpen(action)}
          >
            {action}
          </button>
        ))}
      </footer>
      {open === 'Details' && <Details fleet={fleet} computer={computer} onClose={close} />}
      {open && open !== 'Details' && (
        <Dialog title={`${open} ${name}?`} onClose={close}>
          <p>{ACTIONS[open].warning}</p>
          <footer>
            <button type="button" autofocus onClick={close}>
              Cancel
            </button>
            <button type="button" class="primary" onClick={() => perform(open)}>
              {open}
            </button>
          </footer>
        </Dialog>
      )}
    </article>
  );
}
