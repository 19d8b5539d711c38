import { randomUUID } from 'node:crypto';
import type { GuestLink } from '../computers/link/guest-link.js';
import { hasSent, type OpenLane } from '../wire/lanes.js';
import type { Account } from './accounts.js';

/** Opens one guest's lanes. All are dialled at one path, so a connection that finds that in use tries again later. */
export class LaneOpener {
  readonly #link: GuestLink;
  readonly #account: Account;
  #isDialling = false;

  constructor(link: GuestLink, account: Account) {
    this.#link = link;
    this.#account = account;
  }

  /** For the tunnel that the guest calls `id`. */
  async open(id: number): ReturnType<OpenLane> {
    const free = this.#isDialling || this.#link.ended.aborted ? undefined : this.#account.lanes.tryTake();
    if (!free) return undefined;
    this.#isDialling = true;
    const opened = await this.#dial(id);
    this.#isDialling = false;
    if (opened.socket?.destroyed === false) opened.socket.once('close', free);
    else free();
    return opened;
  }

  /** The answer is awaited for as long as it takes, since it decides what the tunnel's next empty message means. */
  async #dial(id: number) {
    const [link, token] = [this.#link, randomUUID()];
    let isAnswered = Promise.resolve(false);
    const ask = async () => {
      if (link.isResting) throw new Error('A call would wake the Computer.');
      const asking = link.call('gateway.lane', { id, token });
      isAnswered = asking.then(
        () => true,
        () => false,
      );
      await asking;
    };
    const socket = await link.connectAgain?.(ask).catch(() => undefined);
    const isGuests = socket !== undefined && (await hasSent(socket, token));
    if (!isGuests) socket?.destroy();
    return { socket: isGuests ? socket : undefined, isAnswered: await isAnswered };
  }
}
