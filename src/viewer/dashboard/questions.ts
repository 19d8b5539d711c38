/** What an operator is asked before an action that ends someone's work. Each question is about what was shown then. */
import type { ComputerOverview } from '../../protocol/methods/computer.js';
import type { Lease } from '../../protocol/methods/control.js';
import type { Question } from './confirm.js';
import { type Fleet, idsOf } from './fleet.js';
import { nameOf } from './words.js';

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

export const holding = ({ botId }: Lease) => (botId === undefined ? 'every desktop' : `the desktop of ${botId}`);

export function beforeStopping(fleet: Fleet, computer: ComputerOverview, action: keyof typeof ACTIONS): Question {
  const { method, warning } = ACTIONS[action];
  const doing = `${action} ${nameOf(computer)}`;
  const holders = computer.leases.map(
    (lease) => `${lease.ownerId} is in control of ${holding(lease)}, and will lose what is open there.`,
  );
  return {
    ...{ action, title: `${doing}?`, warnings: [...holders, warning] },
    perform: () => void fleet.attempt(doing, fleet.line.call(method, idsOf(computer))),
  };
}

export function beforeReleasing(fleet: Fleet, computer: ComputerOverview, lease: Lease): Question {
  const doing = `Release the lease of ${lease.ownerId} on ${nameOf(computer)}`;
  const params = { ...idsOf(computer), leaseId: lease.id, force: true };
  return {
    ...{ action: 'Release', title: `${doing}?` },
    warnings: [
      `They lose control of ${holding(lease)} at once, and the Bot sees whatever they have left on the screen.`,
    ],
    perform: () => void fleet.attempt(doing, fleet.line.call('control.release', params)),
  };
}
