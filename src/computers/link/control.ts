import type { Leases } from '../../fence/leases.js';
import type { Lease } from '../../protocol/methods/control.js';
import type { Control } from '../../wire/control.js';
import { botKeyOf } from '../ids.js';

/** The leases, as the guest must know them. */
export function controlOf(leases: Leases): Control {
  const ledger = leases.current();
  const botsUnder = (matches: (lease: Lease) => boolean) => {
    const botIds = ledger.leases.filter(matches).map(({ botId }) => botId);
    return botIds.every((botId) => botId !== undefined) ? botIds.map(botKeyOf) : 'all';
  };
  return {
    sharedEpoch: ledger.sharedEpoch,
    epochs: Object.fromEntries(ledger.epochs.map(([botId, epoch]) => [botKeyOf(botId), epoch])),
    held: botsUnder(({ holder }) => holder === 'human'),
    suspended: botsUnder(({ suspendProcesses }) => suspendProcesses),
  };
}
