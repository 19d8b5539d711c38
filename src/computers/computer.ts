import { Mutex } from '../base/async.js';
import type { Announce } from '../events/event-log.js';
import { Fence } from '../fence/fence.js';
import { HelpRequests } from '../fence/help-requests.js';
import { Leases } from '../fence/leases.js';
import type { ComputerDescription, LineageEntry } from '../protocol/methods/computer.js';
import type { Revision } from '../protocol/revision.js';
import { History } from '../state/history.js';
import { Activity } from './activity.js';
import { Attachments } from './attachments.js';
import type { Context } from './context.js';
import { Upkeep } from './fleet/upkeep.js';
import { Crashes } from './lifecycle/crashes.js';
import { Lifecycle } from './lifecycle/lifecycle.js';
import type { Parts } from './lifecycle/parts.js';
import { VolumeSets } from './lifecycle/volume-sets.js';
import { networkTermsOf } from './network.js';
import { Installs } from './recipes/installs.js';
import { Provisioner } from './recipes/provisioner.js';
import { type ComputerRecord, requireAssignment } from './record.js';
import { enforceLeases } from './takeover.js';
import { Tenants } from './tenants.js';

/** The collaborators that make up one Computer. */
export interface Computer extends Parts {
  lifecycle: Lifecycle;
  help: HelpRequests;
  provisioner: Provisioner;
  installs: Installs;
  attachments: Attachments;
  upkeep: Upkeep;
  /** Held by the daemon's own work on the volumes, so that no checkpoint captures such work half done. */
  volumeMutex: Mutex;
  /** Whether anything keeps the Computer awake. With `botId`, only that Bot's activity counts. */
  isBusy(botId?: string): boolean;
}

const LINEAGE_KEPT_MAX = 1000;

export function assembleComputer(
  context: Context,
  record: ComputerRecord,
  primary: ComputerRecord,
  onEvent: () => void,
): Computer {
  const { state, events } = context;
  const fence = new Fence();
  const publish = events.announcerFor(record.userId, record.forkId);
  const announce: Announce = (...event) => {
    onEvent();
    publish(...event);
  };
  const tenants = new Tenants(state, record.id);
  const tenantIds = () => tenants.list().map(({ botId }) => botId);
  const leases = new Leases({ state, computerId: record.id, fence, announce, tenantIds });
  const volumeSets = new VolumeSets(context, record, primary);
  const lineage = new History<LineageEntry>(state, record.id, 'lineage', LINEAGE_KEPT_MAX);
  const activity = new Activity(record.status.name === 'paused' ? record.status.usedAt : undefined);
  const parts = {
    record,
    primary,
    fence,
    leases,
    announce,
    volumeSets,
    lineage,
    tenants,
    activity,
    crashes: new Crashes(),
  };
  const lifecycle = new Lifecycle(context, parts);
  // Only an expiry is enforced here. Any other change comes from a call, which tells the guest itself. An unreachable
  // guest is told when it is adopted.
  leases.onChange(({ how }) => how === 'expired' && enforceLeases({ lifecycle, leases }).catch(() => {}));
  leases.onChange((change) => context.hooks.leasesChanged(parts, change));
  const installs = new Installs(volumeSets);
  const [help, provisioner, volumeMutex] = [
    new HelpRequests(state, record.id, leases, announce),
    new Provisioner(context, parts, installs),
    new Mutex(),
  ];
  const isBusy = (botId?: string) =>
    activity.isInUse(botId) ||
    leases.covering(botId).length > 0 ||
    help.list().some((request) => request.botId === (botId ?? request.botId)) ||
    (botId === undefined && volumeMutex.isBusy) ||
    context.hooks.keepsAwake(record, botId);
  return {
    ...parts,
    lifecycle,
    help,
    provisioner,
    installs,
    volumeMutex,
    isBusy,
    upkeep: new Upkeep(),
    attachments: new Attachments(state, record),
  };
}

/** The revision, as far as it is known without asking the Computer. */
export function knownRevision({ record, lifecycle, leases }: Computer, botId: string | undefined): Partial<Revision> {
  const { backendGeneration } = record;
  if (botId === undefined) return { backendGeneration };
  const desktop = lifecycle.linked?.desktops.running(botId);
  return {
    backendGeneration,
    controlEpoch: leases.epochOf(botId),
    displayId: desktop?.displayId,
    snapshotId: desktop?.seen.snapshotId,
  };
}

/** The assignment as callers see it. A fork shows the generation of the User's own Computer. */
export function assignmentOf(computer: Computer): ComputerDescription['assignment'] {
  const { providerId, generation } = requireAssignment(computer);
  return { providerId, generation: computer.primary.assignment?.generation ?? generation };
}

export function describeComputer(computer: Computer): ComputerDescription {
  const { record, lifecycle, tenants, leases, help } = computer;
  return {
    computerId: record.id,
    userId: record.userId,
    forkId: record.forkId,
    state: lifecycle.state,
    assignment: assignmentOf(computer),
    backendGeneration: record.backendGeneration,
    containerId: lifecycle.guest?.containerId,
    lastLoss: record.lastLoss,
    checkpointFailure: record.checkpointFailure,
    recipe: {
      ...computer.provisioner.describe(requireAssignment(computer), lifecycle.guest),
      ...(record.forkId && { network: networkTermsOf(computer).network }),
    },
    connectivity: lifecycle.guest?.connectivity,
    tenants: tenants.list().map(({ botId, directory, display }) => ({
      botId,
      directory,
      display,
      desktopRunning: lifecycle.linked?.desktops.running(botId) !== undefined,
    })),
    leases: leases.covering(),
    helpRequests: help.list(),
  };
}
