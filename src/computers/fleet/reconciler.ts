import type { Logger } from 'pino';
import { Condition, delay, inParallel } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { ignoring } from '../../protocol/errors.js';
import type { Provider } from '../../providers/provider.js';
import type { Computer } from '../computer.js';
import type { Computers } from './computers.js';

const RETRY_MS = SECOND_MS;
const CONVERGE_WIDTH = 8;

/** A Computer that has been purged or discarded since the pass began refuses commands with one of these. */
const GONE = ['aborted', 'not-found'] as const;

/**
 * Keeps the records and one provider's containers in step until `signal` aborts. An event only triggers a pass, which
 * compares the records with the containers. So the first pass is also crash recovery, and any pass makes up for a
 * missed event.
 */
export async function reconcile(
  provider: Provider,
  computers: Computers,
  log: Logger,
  signal: AbortSignal,
): Promise<void> {
  const changed = new Condition();
  let due = false;
  const schedule = () => {
    due = true;
    changed.notify();
  };

  const watch = async () => {
    for (;;) {
      // An unreachable engine is reported by the health probes.
      await provider.watch(schedule, signal).catch(() => {});
      await delay(RETRY_MS, signal);
    }
  };
  const passes = async () => {
    for (let failures = 0; ; ) {
      await changed.until(() => due, signal);
      due = false;
      try {
        await pass(provider, computers);
        failures = 0;
      } catch (err) {
        if (failures++ === 0 && !signal.aborted) log.warn({ err, providerId: provider.id }, 'reconciliation failed');
        await delay(RETRY_MS, signal);
        due = true;
      }
    }
  };
  await Promise.allSettled([watch(), passes()]);
}

async function pass(provider: Provider, computers: Computers): Promise<void> {
  // The volume sets that have a container, by their Computer. Under `undefined` are those that no record names.
  const found = new Map<Computer | undefined, string[]>();
  for (const [volumeSetId, owner] of computers.ownersOf(provider.id, await provider.list()))
    found.set(owner, [...(found.get(owner) ?? []), volumeSetId]);
  const expected = computers
    .loaded()
    .filter(({ record, lifecycle }) =>
      record.volumeSets.some(
        ({ providerId, use }) => providerId === provider.id && (lifecycle.hasContainer || use === 'standby'),
      ),
    );
  // The owner is checked again: since the listing, a Computer whose record was lost may have recovered this volume set
  // and started a container on it.
  const removeIfOwnerless = async (volumeSetId: string) => {
    if (computers.pool.holds(volumeSetId)) return;
    if (computers.ownersOf(provider.id, [volumeSetId]).every(([, owner]) => !owner)) await provider.remove(volumeSetId);
  };
  const converge = async (computer: Computer | undefined) => {
    const containers = found.get(computer) ?? [];
    if (!computer) return inParallel(containers, CONVERGE_WIDTH, removeIfOwnerless);
    await computer.volumeSets.sweep(provider, containers);
    if (computer.lifecycle.linked?.providerId !== provider.id)
      await computer.lifecycle.converge(provider).catch(ignoring(...GONE));
  };
  const failures: unknown[] = [];
  await inParallel(new Set([...found.keys(), ...expected]), CONVERGE_WIDTH, (computer) =>
    converge(computer).catch((error: unknown) => void failures.push(error)),
  );
  if (failures.length > 0) throw failures[0];
}
