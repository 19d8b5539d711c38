import type { Fence } from '../../fence/fence.js';
import { ComputerError, ignoring } from '../../protocol/errors.js';
import type { Size } from '../../protocol/fields.js';
import type { Revision, Target } from '../../protocol/revision.js';
import type { CallName, CallParams, CallResult } from '../../wire/calls.js';
import type { DesktopCall } from '../admission.js';
import type { Tenant, Tenants } from '../tenants.js';
import { DialogCounts } from './dialog-counts.js';
import type { GuestLink } from './guest-link.js';

/** One run of one Bot's X server, as reached over one link. */
export interface Desktop {
  readonly tenant: Tenant;
  readonly displayId: string;
  readonly size: Size;
  readonly backendGeneration: number;
  readonly link: GuestLink;
  /** What the Bot last saw or chose here. After a daemon restart it is unknown. */
  seen: Pick<Revision, 'target' | 'snapshotId'>;
  readonly dialogCounts: DialogCounts;
}

/** One call to the guest about this desktop's display, which ends with the operation. */
export function askDesktop<Name extends CallName>(
  { desktop, operation }: Pick<DesktopCall, 'desktop' | 'operation'>,
  name: Name,
  params: Omit<CallParams<Name>, 'displayId'>,
): Promise<CallResult<Name>> {
  const all = { ...params, displayId: desktop.displayId } as CallParams<Name>;
  return desktop.link.call(name, all, { signal: operation.signal });
}

/** Makes the focused window the Bot's target, and returns the revision that results. A void call pins nothing. */
export function pinTarget(
  call: DesktopCall,
  target: Target | undefined,
  snapshotId = call.desktop.seen.snapshotId,
): Revision {
  call.operation.signal.throwIfAborted();
  if (!call.byHuman) call.desktop.seen = { target, snapshotId };
  // An empty desktop has no focus to steal, so it refuses no keys. A caller who pins it does mean "still no window".
  return { ...call.revision, target: target ?? { windowId: 0 }, snapshotId: call.byHuman ? undefined : snapshotId };
}

interface DesktopsOptions {
  link: GuestLink;
  backendGeneration: number;
  fence: Fence;
  tenants: Tenants;
  size: Size;
  desktopsMax: number;
}

/** The desktops of one backend. Each starts on first use, and again after it has died. */
export class Desktops {
  readonly #options: DesktopsOptions;
  readonly #running = new Map<string, Desktop>();
  readonly #starting = new Map<string, Promise<Desktop>>();

  constructor(options: DesktopsOptions, adopted: CallResult<'bind'>['desktops']) {
    this.#options = options;
    for (const tenant of options.tenants.list()) {
      const found = adopted.find(({ key }) => key === tenant.key);
      if (found) this.#add(tenant, found.displayId, found.size);
    }
  }

  running(botId: string): Desktop | undefined {
    return this.#running.get(botId);
  }

  list(): Desktop[] {
    return [...this.#running.values()];
  }

  async open(botId: string): Promise<Desktop> {
    const known = this.#running.get(botId) ?? this.#starting.get(botId);
    if (known) return known;
    const { desktopsMax } = this.#options;
    if (new Set([...this.#running.keys(), ...this.#starting.keys()]).size >= desktopsMax) {
      throw new ComputerError(
        'limit-exceeded',
        `This Computer already runs ${desktopsMax} desktops, which is its limit.`,
        {
          hint: "Free one with `desktop.close`, or raise `computer.desktopsMax` in the daemon's configuration.",
        },
      );
    }
    const starting = this.#start(botId).finally(() => this.#starting.delete(botId));
    this.#starting.set(botId, starting);
    return starting;
  }

  async close(botId: string): Promise<void> {
    const desktop = this.#running.get(botId);
    if (!desktop) return;
    this.forget(desktop.displayId);
    await desktop.link.call('desktop.close', { displayId: desktop.displayId }).catch(ignoring('revision-invalidated'));
  }

  /** The X server has ended. */
  forget(displayId: string): void {
    for (const [botId, desktop] of this.#running) {
      if (desktop.displayId !== displayId) continue;
      this.#options.fence.invalidate('displayId', botId);
      this.#running.delete(botId);
    }
  }

  async #start(botId: string): Promise<Desktop> {
    const { link, tenants, size } = this.#options;
    const tenant = tenants.ensure(botId);
    const { key, displayNumber: number, directory } = tenant;
    const { displayId } = await link.call('desktop.open', { key, number, size, directory });
    return this.#add(tenant, displayId, size);
  }

  #add(tenant: Tenant, displayId: string, size: Size): Desktop {
    const { link, backendGeneration } = this.#options;
    const desktop = { tenant, displayId, size, backendGeneration, link, seen: {}, dialogCounts: new DialogCounts() };
    this.#running.set(tenant.botId, desktop);
    return desktop;
  }
}
