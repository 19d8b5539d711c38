import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { ComputerOverview } from '../../protocol/methods/computer.js';
import { Icon, type IconName } from '../shared/icon.js';
import { Link } from './address.js';
import { Confirm, type Question } from './confirm.js';
import type { Fleet } from './fleet.js';
import { Name } from './name.js';
import { beforeReleasing, beforeStopping, holding } from './questions.js';
import { Thumbnail } from './thumbnail.js';
import { conditionOf, isOutOfReach, nameOf, PROBLEMS, SYNC, timeOf } from './words.js';

async function view(fleet: Fleet, computer: ComputerOverview, botId: string): Promise<void> {
  // The tab is opened synchronously in the click, since a popup blocker would refuse it after the `await`.
  const tab = window.open();
  // A new tab starts with a copy of this tab's sessionStorage, which holds the admin's token.
  tab?.sessionStorage.clear();
  const link = await fleet.attempt(`View ${botId} on ${nameOf(computer)}`, fleet.linkTo(computer, botId));
  if (!link) return tab?.close();
  const address = new URL(`view${new URL(link.url).hash}`, location.href);
  if (tab) Object.assign(tab, { opener: null }).location.replace(address);
  else location.assign(address);
}

function Banner({
  tone = '',
  icon = 'alert',
  action,
  children,
}: {
  tone?: string;
  icon?: IconName;
  action?: ComponentChildren;
  children: ComponentChildren;
}) {
  return (
    <p class={`banner ${tone}`}>
      <Icon name={icon} />
      <span>{children}</span>
      {action}
    </p>
  );
}

/** On the Computer's own page, it has no link to that page. */
export function Card({
  fleet,
  computer,
  isOnOwnPage,
}: {
  fleet: Fleet;
  computer: ComputerOverview;
  isOnOwnPage?: boolean;
}) {
  const { state, backendGeneration, tenants, leases, helpRequests, activeRuns, sync, problems } = computer;
  const [question, ask] = useState<Question>();
  const [name, warnings] = [nameOf(computer), fleet.state.status?.warnings];
  const [tone, label] = conditionOf(computer, warnings);
  const hasContainer = ['running', 'paused'].includes(state);
  const link = (text: string, onClick: () => void, label = text) => (
    <button type="button" class="quiet link" aria-label={label} onClick={onClick}>
      {text}
    </button>
  );
  const address = { user: computer.userId, fork: computer.forkId };

  return (
    <article class="card" aria-label={name}>
      <header>
        <h2>
          <Name text={name} />
        </h2>
        <span class={`pill ${tone}`}>{label}</span>
      </header>
      <p class="muted facts">
        <span>Generation {backendGeneration}</span>
        <span class={['failing', 'unstored'].includes(sync.status) ? 'bad' : ''}>{SYNC[sync.status]}</span>
        {activeRuns > 0 && <span>{activeRuns === 1 ? '1 active run' : `${activeRuns} active runs`}</span>}
      </p>
      {helpRequests.map(({ id, botId, reason }) => (
        <Banner key={id} action={link('View', () => view(fleet, computer, botId), `Help ${botId}`)}>
          <strong>
            <bdi>{botId}</bdi> asks for help:
          </strong>{' '}
          <bdi>{reason}</bdi>
        </Banner>
      ))}
      {leases.map((lease) => (
        <Banner
          key={lease.id}
          tone="own"
          icon="lock"
          action={link('Release', () => ask(beforeReleasing(fleet, computer, lease)))}
        >
          <strong>
            <bdi>{lease.ownerId}</bdi>
          </strong>{' '}
          ({lease.holder}) holds <bdi>{holding(lease)}</bdi>.
        </Banner>
      ))}
      {isOutOfReach(computer, warnings) && (
        <Banner tone="bad">Its engine does not answer. It was {state} when last seen.</Banner>
      )}
      {problems.map(({ name, message, hint, at }) => (
        <Banner key={name} tone={name === 'crash' && state !== 'lost' ? '' : 'bad'}>
          <strong>{PROBLEMS[name]}</strong> <bdi>{message}</bdi> {hint} {at && <time class="muted">{timeOf(at)}</time>}
        </Banner>
      ))}
      <ul class={hasContainer ? 'tenants' : 'tenants asleep'}>
        {tenants.map((tenant) => (
          <li key={tenant.botId}>
            {hasContainer && <Thumbnail fleet={fleet} computer={computer} tenant={tenant} />}
            <Name text={tenant.botId} />
            {link('View', () => view(fleet, computer, tenant.botId), `View ${tenant.botId}`)}
          </li>
        ))}
      </ul>
      <footer>
        {(['Rebind', 'Hibernate'] as const).map((action) => (
          <button
            key={action}
            type="button"
            disabled={action === 'Hibernate' && !hasContainer}
            onClick={() => ask(beforeStopping(fleet, computer, action))}
          >
            {action}
          </button>
        ))}
        {!isOnOwnPage && <Link to={address}>Details</Link>}
      </footer>
      {question && <Confirm question={question} onClose={() => ask(undefined)} />}
    </article>
  );
}
