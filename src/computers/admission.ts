import { abortable } from '../base/async.js';
import { checkAssignment, checkRevision } from '../fence/fence.js';
import type { Operation } from '../fence/operation.js';
import { ComputerError, ignoring } from '../protocol/errors.js';
import type { GitAccess } from '../protocol/git.js';
import {
  type Expectation,
  invalidated,
  type Revision,
  type WatchedField,
  watchedFields,
} from '../protocol/revision.js';
import { targetOf } from '../wire/calls.js';
import { differs } from '../wire/targets.js';
import { type Computer, knownRevision } from './computer.js';
import type { Hooks } from './context.js';
import type { Backend } from './link/backend.js';
import type { TenantCall } from './link/calls.js';
import type { Desktop, Desktops } from './link/desktops.js';
import { generationOf } from './record.js';
import type { Tenant } from './tenants.js';

/** A call gives up if its backend or display is replaced this many times before it has even been admitted. */
const ATTEMPTS_MAX = 5;

/** No display has this id. So a call that pins a display is refused while its Bot has none. */
const NO_DISPLAY = 'none';

/** A `wanted` desktop is started only if there is room for it. With `none`, no desktop is started. */
export type DesktopNeed = 'required' | 'wanted' | 'none';

/** What a call depends on, and the terms that its caller set. */
export interface Terms {
  botId?: string;
  /** The id of the caller's token. */
  callerId?: string;
  dependsOn: readonly WatchedField[];
  expect?: Expectation;
  leaseId?: string;
  /**
   * For a retry: when the first try was sent. The daemon may never have received that try, so the retry is checked
   * against all changes since this time.
   */
  firstSentAt?: number;
  /** The handler checks `expect.target`. */
  checksTarget?: boolean;
  /** For the recipe's checkouts, if they are still to be made. */
  git?: GitAccess;
  /** The call goes ahead even if the recipe cannot be applied. So does any call under a human's lease. */
  mends?: boolean;
  /** The call may wake the Computer, but not make a destroyed one anew. */
  onlyLooks?: boolean;
}

/** Checks the terms against what is known of the Computer without asking it. */
export function checkTerms(computer: Computer, terms: Terms, observed?: Partial<Revision>): void {
  const { botId, dependsOn, expect, leaseId, firstSentAt } = terms;
  checkAssignment(expect, generationOf(computer.primary));
  if (botId !== undefined && dependsOn.includes('controlEpoch')) computer.leases.permit(botId, leaseId);
  checkRevision(expect, { ...knownRevision(computer, botId), ...observed });
  // `firstSentAt` is a `performance.now()` time, so a negative value is from before this daemon started.
  if (firstSentAt !== undefined && firstSentAt < 0 && dependsOn.length > 0) {
    throw new ComputerError(
      'provider-unavailable',
      'The daemon was restarted before this call arrived. It did not run.',
    );
  }
  const changed = firstSentAt !== undefined && computer.fence.changedSince(firstSentAt, dependsOn, botId);
  if (changed) throw invalidated(changed);
}

function requireSteady({ lifecycle }: Computer): void {
  if (lifecycle.state === 'updating') throw new ComputerError('updating', 'The Computer is being rebuilt.');
}

function requireExisting({ lifecycle: { state } }: Computer): void {
  if (state === 'destroyed')
    throw new ComputerError('not-found', 'The Computer was destroyed.', { reason: 'destroyed' });
  // The stop may be that of a destroy.
  if (state === 'stopping') throw new ComputerError('updating', 'The Computer is stopping.');
}

async function desktopFor(need: DesktopNeed, desktops: Desktops, botId: string): Promise<Desktop | undefined> {
  if (need === 'none') return desktops.running(botId);
  const opening = desktops.open(botId);
  return need === 'required' ? opening : opening.catch(ignoring('limit-exceeded'));
}

/** Readies a tenant for a command that no caller has asked for. Unlike a call, that wakes nothing and is no use. */
export async function readyFor(computer: Computer, hooks: Hooks, backend: Backend, botId: string) {
  const { provisioner, leases, lifecycle } = computer;
  await provisioner.requireApplied(backend);
  const tenant = backend.desktops.tenantOf(botId);
  await desktopFor('wanted', backend.desktops, botId);
  await hooks.prepare(backend, tenant);
  if (lifecycle.backend !== backend) throw new ComputerError('updating', 'The Computer is starting or stopping.');
  requireSteady(computer);
  leases.permit(botId, undefined);
  return { tenant, fenceToken: { key: tenant.key, epoch: leases.epochOf(botId) } };
}

/** Wakes the Computer, readies the tenant, and then admits the operation under the revision of that moment. */
export async function admit(
  computer: Computer,
  hooks: Hooks,
  operation: Operation,
  terms: Terms & { botId: string },
  need: DesktopNeed,
): Promise<{ call: TenantCall; release(): void }> {
  const { lifecycle, fence, leases, record, provisioner } = computer;
  const { botId, dependsOn, expect, leaseId } = terms;
  const step = <T>(name: string, work: Promise<T>) => {
    operation.step = name;
    return abortable(work, operation.signal);
  };

  for (let attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
    // Checking first keeps a call that will be refused from waking the Computer. The target and the snapshot are
    // checked later, since a change of any other field is reported ahead of them.
    const wakingRebinds = lifecycle.guest ? {} : { backendGeneration: record.backendGeneration + 1 };
    checkTerms(computer, terms, { ...wakingRebinds, snapshotId: undefined });
    requireSteady(computer);
    if (terms.onlyLooks) requireExisting(computer);
    const backend = await step('waking the Computer', lifecycle.wake());
    let tenant: Tenant;
    let desktop: Desktop | undefined;
    let target: Revision['target'];
    try {
      const mends = terms.mends || leases.find(leaseId)?.holder === 'human';
      await step('applying the recipe', mends ? provisioner.tried(backend) : provisioner.ensure(backend, terms.git));
      tenant = backend.desktops.tenantOf(botId);
      desktop = await step('starting the desktop', desktopFor(need, backend.desktops, botId));
      await step("restoring the Bot's files", hooks.prepare(backend, tenant));
      // A change of the target is reported ahead of one of the snapshot.
      if (desktop && expect?.target && (!terms.checksTarget || differs(expect.snapshotId, desktop.seen.snapshotId))) {
        target = targetOf(
          await step('finding the focus', backend.link.call('window.focused', { displayId: desktop.displayId })),
        );
      }
    } catch (error) {
      if (operation.signal.aborted || lifecycle.backend === backend) throw error;
      continue;
    }

    // Storing an expiry voids the Bot's admitted calls. This call gets the epoch after the expiry, so the expiry is
    // stored before the call is admitted.
    leases.expire();
    // Nothing yields from here to the admission, so no change can slip in between.
    if (lifecycle.backend !== backend || backend.desktops.running(botId) !== desktop) continue;
    requireSteady(computer);
    checkTerms(computer, terms, { target, displayId: desktop?.displayId ?? NO_DISPLAY });
    const controlEpoch = leases.epochOf(botId);
    const watched = watchedFields.filter((field) => dependsOn.includes(field) || expect?.[field] !== undefined);
    const call = {
      operation,
      backend,
      tenant,
      desktop,
      revision: {
        backendGeneration: backend.generation,
        controlEpoch,
        ...(desktop && { displayId: desktop.displayId }),
      },
      expect,
      callerId: terms.callerId,
      fenceToken: { key: tenant.key, epoch: controlEpoch },
      byHuman: leases.find(leaseId)?.holder === 'human',
    };
    return { call, release: fence.admit({ operation, botId, dependsOn: watched }) };
  }
  throw new ComputerError('updating', 'The Computer was replaced again and again while this call waited for it.');
}
