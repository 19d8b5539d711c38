import { onAbort } from '../../base/async.js';
import { invalidated } from '../../protocol/revision.js';
import type { CallParams, GuestEvent } from '../../wire/calls.js';
import type { HoldDependencies } from '../hold/hold.js';
import { type Desktop, startDesktop } from './desktop.js';

/** The running desktops, at most one for each Bot. */
export class Desktops {
  readonly #byKey = new Map<string, Promise<Desktop>>();
  readonly #byId = new Map<string, Desktop>();
  readonly #report: (event: GuestEvent) => void;
  readonly #surroundings: HoldDependencies;

  constructor(report: (event: GuestEvent) => void, surroundings: HoldDependencies) {
    this.#report = report;
    this.#surroundings = surroundings;
  }

  open(params: CallParams<'desktop.open'>): Promise<Desktop> {
    const previous = this.#byKey.get(params.key)?.catch(() => undefined);
    const opened = Promise.resolve(previous).then(async (desktop) => {
      if (desktop && !desktop.closed.aborted) return desktop;
      await desktop?.exited;
      return this.#register(await startDesktop(params, this.#surroundings));
    });
    this.#byKey.set(params.key, opened);
    return opened;
  }

  get(displayId: string): Desktop {
    const desktop = this.#byId.get(displayId);
    if (!desktop) throw invalidated('displayId');
    return desktop;
  }

  list(): Desktop[] {
    return [...this.#byId.values()];
  }

  #register(desktop: Desktop): Desktop {
    const { displayId } = desktop;
    this.#byId.set(displayId, desktop);
    onAbort(desktop.closed, () => {
      this.#byId.delete(displayId);
      this.#report({ type: 'desktop-closed', displayId });
    });
    return desktop;
  }
}
