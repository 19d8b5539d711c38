import type { FunctionComponent } from 'preact';
import { usePolled } from '../../shared/store.js';
import { type Address, Link } from '../address.js';
import { Card } from '../card.js';
import type { Fleet } from '../fleet.js';
import { Usage } from '../usage.js';
import { Files } from './files.js';
import { Network } from './network.js';
import { Processes } from './processes.js';
import { Replay } from './replay.js';
import { Problem, type TabProps } from './section.js';
import { History, State } from './state.js';
import { Terminal } from './terminal.js';

function StateAndCard(props: TabProps) {
  return (
    <div class="beside">
      <Card {...props} isOnOwnPage />
      <State {...props} />
    </div>
  );
}

const TABS: Record<string, FunctionComponent<TabProps>> = {
  State: StateAndCard,
  History,
  Files,
  Processes,
  Terminal,
  Network,
  Replay,
  Usage: ({ fleet, computer }) => <Usage fleet={fleet} userId={computer.userId} />,
};

export function ComputerPage({ fleet, address }: { fleet: Fleet; address: Address }) {
  const { user = '', fork } = address;
  const isThis = ({ userId, forkId }: { userId: string; forkId?: string }) => userId === user && forkId === fork;
  const { value, error } = usePolled(
    () => fleet.line.call('computer.list', { userIds: [user] }),
    [fleet.state.line, fleet.state.computers?.find(isThis)],
  );
  const computer = value?.computers.find(isThis);
  const [name, Tab] = Object.entries(TABS).find(([one]) => one.toLowerCase() === address.tab) ?? [
    'State',
    StateAndCard,
  ];
  return (
    <>
      <h2 class="trail">
        <Link to={{}}>Computers</Link> / <bdi>{[user, fork ?? []].flat().join(' · ')}</bdi>
      </h2>
      <nav class="tabs" aria-label="This Computer">
        {Object.keys(TABS).map((one) => (
          <Link key={one} to={{ ...address, tab: one.toLowerCase() }} isCurrent={one === name}>
            {one}
          </Link>
        ))}
      </nav>
      {computer && <Tab fleet={fleet} computer={computer} />}
      {value && !computer && <p class="empty muted">There is no such Computer, or it has been purged.</p>}
      {!value && fleet.state.line === 'connected' && <Problem error={error} />}
    </>
  );
}
