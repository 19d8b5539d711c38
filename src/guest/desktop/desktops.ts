import { onAbort } from '../../base/async.js';
import { invalidated } from '../../protocol/revision.js';
import type { CallParams, GuestEvent } from '../../wire/calls.js';
import { type Desktop, type DesktopDependencies, startDesktop } from './desktop.js';

/** The running desktops, at most one for each Bot. */
export class Desktops {
  readonly #byKey = new Map<string, Promise<Desktop>>();
  readonly #byId = new Map<string, Desktop>();
  readonly #closing = new Set<Desktop>();
  readonly #report: (event: GuestEvent) => void;
  readonly #surroundings: DesktopDependencies;

  constructor(report: (event: GuestEvent) => void, surroundings: DesktopDependencies) {
    this.#report = report;
    this.#surroundings = surroundings;
  }

  open(params: CallParams<'desktop.open'>): Promise<Desktop> {
    const previous = this.#byKey.get(params.key)?.catch(() => undefined);
    const opened = Promise.resolve(previous).then(async (desktop) => {
      if (desktop && this.#isOpen(desktop)) return desktop;
      await desktop?.exited;
      return this.#register(await startDesktop(params, this.#surroundings));
    });
    this.#byKey.set(params.key, opened);
    return opened;
  }

  /** The desktop gets no new work from now on, but its X server keeps running until `prepare` has ended. */
  async close(displayId: string, prepare: (desktop: Desktop) => Promise<void>): Promise<void> {
    const desktop = this.get(displayId);
    this.#closing.add(desktop);
    await prepare(desktop).finally(desktop.close);
    await desktop.exited;
  }

  get(displayId: string): Desktop {
    const desktop = this.#byId.get(displayId);
    if (!desktop || !this.#isOpen(desktop)) throw invalidated('displayId');
    return desktop;
  }

  /** All desktops, including those that are closing. */
  list(): Desktop[] {
    return [...this.#byId.values()];
  }

  /** The desktops that may be given work. */
  listOpen(): Desktop[] {
    return this.list().filter((desktop) => this.#isOpen(desktop));
  }

  #isOpen(desktop: Desktop): boolean {
    return !desktop.closed.aborted && !this.#closing.has(desktop);
  }

  #register(desktop: Desktop): Desktop {
    const { displayId } = desktop;
    this.#byId.set(displayId, desktop);
    onAbort(desktop.closed, () => {
      this.#byId.delete(displayId);
      this.#closing.delete(desktop);
      this.#report({ type: 'desktop-closed', displayId });
    });
    return desktop;
  }
}
