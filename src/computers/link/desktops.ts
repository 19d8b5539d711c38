import { onAbort } from '../../base/async.js';
import type { Fence } from '../../fence/fence.js';
import { ComputerError, ignoring } from '../../protocol/errors.js';
import type { Size } from '../../protocol/fields.js';
import type { Revision } from '../../protocol/revision.js';
import type { CallResult } from '../../wire/calls.js';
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
  /** Aborts when the desktop closes or its link ends. */
  readonly ended: AbortSignal;
  /** The Bot's last target and capture on this desktop. Both are unknown after a restart of the daemon. */
  seen: Pick<Revision, 'target' | 'snapshotId'>;
  readonly dialogCounts: DialogCounts;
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
  /** By `displayId`. */
  readonly #lifetimes = new Map<string, AbortController>();
  readonly #starting = new Map<string, Promise<Desktop>>();
  readonly #closing = new Map<string, Promise<unknown>>();
  readonly #tenants = new Map<string, Tenant>();

  constructor(options: DesktopsOptions, adopted: CallResult<'bind'>['desktops']) {
    this.#options = options;
    for (const tenant of options.tenants.list()) {
      const found = adopted.find(({ key }) => key === tenant.key);
      if (!found) continue;
      this.#tenants.set(tenant.botId, tenant);
      // What the Bot saw before is forgotten, so it must look again at a dialog that has come up by itself.
      this.#add(tenant, found.displayId, found.size).dialogCounts.note(undefined, 0);
    }
  }

  running(botId: string): Desktop | undefined {
    return this.#running.get(botId);
  }

  list(): Desktop[] {
    return [...this.#running.values()];
  }

  /** The size of any desktop that starts on this backend. */
  get size(): Size {
    return this.#options.size;
  }

  /**
   * The Bot's directory and display number, with or without a desktop. Only the first call on a backend writes to
   * SQLite.
   */
  tenantOf(botId: string): Tenant {
    const tenant = this.#tenants.get(botId) ?? this.#options.tenants.ensure(botId);
    this.#tenants.set(botId, tenant);
    return tenant;
  }

  /**
   * A closing desktop still holds its display number and counts against the limit, so this may wait until it has
   * closed.
   */
  async open(botId: string): Promise<Desktop> {
    const { desktopsMax } = this.#options;
    for (;;) {
      const known = this.#running.get(botId) ?? this.#starting.get(botId);
      if (known) return known;
      const taken = new Set([...this.#running.keys(), ...this.#starting.keys(), ...this.#closing.keys()]);
      if (!taken.has(botId) && taken.size < desktopsMax) break;
      if (this.#closing.size === 0) throw tooMany(desktopsMax);
      await Promise.race(this.#closing.values()).catch(() => {});
    }
    const starting = this.#start(botId).finally(() => this.#starting.delete(botId));
    this.#starting.set(botId, starting);
    return starting;
  }

  /** Resolves when the desktop has gone, also if an earlier call began to close it. */
  async close(botId: string): Promise<void> {
    const desktop = this.#running.get(botId);
    if (desktop) {
      const { link, displayId } = desktop;
      const closing = link.call('desktop.close', { displayId }).catch(ignoring('revision-invalidated'));
      this.#closing.set(
        botId,
        closing.finally(() => this.#closing.delete(botId)),
      );
      this.forget(displayId);
    }
    await this.#closing.get(botId);
  }

  /** Drops a desktop whose X server has ended or is closing, and voids the calls on it. */
  forget(displayId: string): void {
    for (const [botId, desktop] of this.#running) {
      if (desktop.displayId !== displayId) continue;
      this.#options.fence.invalidate('displayId', botId);
      this.#running.delete(botId);
    }
    this.#lifetimes.get(displayId)?.abort();
    this.#lifetimes.delete(displayId);
  }

  async #start(botId: string): Promise<Desktop> {
    const { link, size } = this.#options;
    const tenant = this.tenantOf(botId);
    const { key, displayNumber: number, directory } = tenant;
    const { displayId } = await link.call('desktop.open', { key, number, size, directory });
    return this.#add(tenant, displayId, size);
  }

  #add(tenant: Tenant, displayId: string, size: Size): Desktop {
    const { link, backendGeneration } = this.#options;
    const lifetime = new AbortController();
    const ended = lifetime.signal;
    this.#lifetimes.set(displayId, lifetime);
    const stopListening = onAbort(link.ended, () => lifetime.abort());
    onAbort(ended, stopListening);
    const desktop = {
      tenant,
      displayId,
      size,
      backendGeneration,
      link,
      ended,
      seen: {},
      dialogCounts: new DialogCounts(),
    };
    this.#running.set(tenant.botId, desktop);
    return desktop;
  }
}

function tooMany(desktopsMax: number): ComputerError {
  return new ComputerError(
    'limit-exceeded',
    `Other Bots have all the desktops that this Computer may run, which is ${desktopsMax}.`,
    {
      reason: 'desktops',
      hint: "Free one with `desktop.close`, or raise `computer.desktopsMax` in the daemon's configuration.",
    },
  );
}
