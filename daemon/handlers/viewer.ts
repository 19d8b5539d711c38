import type { Principal } from '../../src/access/tokens.js';
import type { Link } from '../../src/access/viewer-links.js';
import { isOfLink, isOwnLease } from '../../src/access/viewer-rules.js';
import { Condition, delay, onAbort } from '../../src/base/async.js';
import { MINUTE_MS, SECOND_MS } from '../../src/base/units.js';
import { admit } from '../../src/computers/admission.js';
import type { Computer } from '../../src/computers/computer.js';
import { computerIdOf } from '../../src/computers/ids.js';
import { releaseLeases } from '../../src/computers/takeover.js';
import { downloadsOf } from '../../src/computers/tenants.js';
import { heldBy } from '../../src/fence/lease-rules.js';
import { deliver, type Operation } from '../../src/fence/operation.js';
import { ComputerError } from '../../src/protocol/errors.js';
import type { ComputerState } from '../../src/protocol/methods/computer.js';
import type { Presence, ViewerLink } from '../../src/protocol/methods/viewer.js';
import type { Parsed } from '../../src/protocol/methods.js';
import type { Services } from '../wiring/types.js';
import type { HandlersFor } from './types.js';

const RETRY_MS = 250;

/** No event fires as a link nears its expiry, so `changesOf` also polls at this interval. */
const REREAD_MS = SECOND_MS;

/** A person is told this long before their link expires. */
const EXPIRY_WARNING_MS = 5 * MINUTE_MS;

type Visit = { computer: Computer; principal: Principal };

const PROGRESS: Record<ComputerState, string> = {
  unprovisioned: 'Making the Computer.',
  destroyed: 'Making the Computer anew.',
  hibernated: 'Waking the Computer.',
  paused: 'Waking the Computer.',
  lost: 'Recovering the Computer.',
  stopping: 'Waiting for the Computer to stop.',
  starting: 'Starting the Computer.',
  updating: 'Waiting for the Computer to be updated.',
  running: 'Opening the desktop.',
};

export function viewerHandlers({
  links,
  computers,
  events,
  hooks,
}: Pick<Services, 'links' | 'computers' | 'events' | 'hooks'>): HandlersFor<'viewer' | 'presence'> {
  return {
    'viewer.open': (call, params) => openLink(links, call, params),
    'viewer.renew': ({ principal }, { ttlMs, ...naming }) => links.renew(principal, naming, ttlMs),
    async 'viewer.revoke'({ principal }, naming) {
      await endLeasesOf(links.revoke(principal, naming), computers);
      return {};
    },

    async 'presence.connect'(call, params) {
      const { computer, sink } = call;
      const over = new AbortController();
      const states = changesOf(events, computer, () => computer.lifecycle.state, over.signal);
      const reportNext = async () => {
        const { value: state }: IteratorResult<ComputerState, ComputerState> = await states.next();
        await deliver(sink, { state, message: PROGRESS[state] });
      };
      const reportRest = async () => {
        for (;;) await reportNext();
      };
      // The first progress item is the Computer's state before this call wakes it.
      if (params.progress) await reportNext();
      const reporting = params.progress && reportRest().catch(() => {});
      const failure = await bringUp(hooks, call, params).finally(() => over.abort());
      await reporting;
      const link = openLink(links, call, params);
      return { ...link, message: failure ?? link.message };
    },

    async 'presence.watch'(call, { botId }) {
      const { computer, principal, operation, sink } = call;
      try {
        for await (const presence of changesOf(
          events,
          computer,
          () => presenceOf(links, call, botId),
          operation.signal,
        ))
          await deliver(sink, presence);
        return {};
      } finally {
        // Renewing here gives a viewer whose connection dropped the lease's whole TTL to come back.
        for (const lease of computer.leases.covering(botId))
          if (isOwnLease(principal, lease) && !principal.ended.aborted) computer.leases.renew(lease.id, undefined);
      }
    },
  };
}

/** Releases the leases of a revoked link, whose holder can no longer hand them back. */
export async function endLeasesOf(link: Link, computers: Services['computers']): Promise<void> {
  const computer = computers.byId(computerIdOf(link.userId ?? '', link.forkId));
  if (!computer) return;
  for (const { id: leaseId } of computer.leases.covering().filter((lease) => isOfLink(link, lease)))
    await releaseLeases(computer, { leaseId, force: true });
}

/** Yields the value of `read` now, and again whenever the value changes. */
async function* changesOf<T>(
  events: Services['events'],
  computer: Computer,
  read: () => T,
  signal: AbortSignal,
): AsyncGenerator<T> {
  const heard = new Condition();
  let count = 0;
  const note = () => {
    count++;
    heard.notify();
  };
  const listen = async () => {
    for await (const _ of events.watch({ userId: computer.record.userId }, signal)) note();
  };
  const reread = setInterval(note, REREAD_MS);
  onAbort(signal, () => clearInterval(reread));
  // If the event stream fails, polling still finds the changes.
  listen().catch(() => {});
  for (let [last, seen] = ['', 0]; ; ) {
    await heard.until(() => count > seen, signal);
    seen = count;
    const now = read();
    if (JSON.stringify(now) === last) continue;
    last = JSON.stringify(now);
    yield now;
  }
}

function presenceOf(links: Services['links'], { computer, principal }: Visit, botId: string): Presence {
  const { record, lifecycle, leases, help, lineage } = computer;
  const { userId, forkId, backendGeneration } = record;
  const { viewer } = principal;
  const [lease] = leases.covering(botId);
  const resumption = lease && links.resumption(principal, lease);
  const [latest] = lineage.recent(1);
  const downloads = principal.scopes.includes('files') ? downloadsOf(botId) : undefined;
  const expiresAt = viewer && links.expiryOf(principal);
  const endsSoonAt = expiresAt && Date.parse(expiresAt) - Date.now() <= EXPIRY_WARNING_MS ? expiresAt : undefined;
  return {
    ...{ userId, botId, forkId, backendGeneration, state: lifecycle.state },
    reason: latest?.backendGeneration === backendGeneration ? latest.reason : undefined,
    link: viewer && { control: viewer.control, scope: viewer.scope, endsSoonAt, downloads },
    lease: lease && {
      ...{ id: lease.id, ownerId: lease.ownerId, holder: lease.holder, isOwn: isOwnLease(principal, lease) },
      canResume: resumption === 'link-ended' || undefined,
      canMove: resumption === 'other-device' || undefined,
    },
    helpRequests: help.list().filter((request) => request.botId === botId),
  };
}

function openLink(links: Services['links'], { computer, principal }: Visit, params: Parsed<'viewer.open'>): ViewerLink {
  const [lease] = computer.leases.covering(params.botId);
  const isInTheWay = lease && !links.resumption({ ...params, viewer: params }, lease);
  return { ...links.open(principal, params), message: isInTheWay ? heldBy(lease).message : undefined };
}

/**
 * Starts the desktop even if it is leased. If a retryable error outlasts `waitMs`, resolves to that error's message.
 */
async function bringUp(
  hooks: Services['hooks'],
  { computer, operation }: { computer: Computer; operation: Operation },
  { botId, waitMs }: { botId: string; waitMs: number },
): Promise<string | undefined> {
  const endUse = computer.activity.begin(botId);
  try {
    for (const deadline = Date.now() + waitMs; ; await delay(RETRY_MS, operation.signal)) {
      const outcome = await admit(computer, hooks, operation, { botId, dependsOn: [] }, 'required').catch(
        ComputerError.from,
      );
      if (!(outcome instanceof ComputerError)) return void outcome.release();
      if (!outcome.retryable) throw outcome;
      if (Date.now() >= deadline) return outcome.message;
    }
  } finally {
    endUse();
  }
}
