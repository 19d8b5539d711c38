import type { DesktopCall } from '../computers/link/calls.js';
import { ComputerError } from '../protocol/errors.js';
import type { Channel } from '../wire/channel.js';
import type { FenceToken } from '../wire/control.js';
import type { ActRequest, LookRequest, Outcome } from './messages.js';
import type { WorkerProcess } from './worker-process.js';

let lastId = 0;

/** Passes one DevTools connection between the worker and the guest, unparsed, while its fence token is valid. */
export class Relay {
  readonly worker: WorkerProcess;
  /** Why the guest ended the connection, if it did. */
  endedBy?: ComputerError;
  readonly #connectionId = ++lastId;
  readonly #channel: Channel;
  readonly #epoch: number;

  constructor(worker: WorkerProcess, { desktop: { link, displayId }, fenceToken }: DesktopCall) {
    this.worker = worker;
    this.#epoch = fenceToken.epoch;
    const channel = worker.open({ type: 'connect', connectionId: this.#connectionId });
    this.#channel = channel;
    async function* upload() {
      for (;;) yield await channel.receive();
    }
    const onItem = (bytes: Uint8Array) => channel.send(bytes);
    void link
      .call('browser.attach', { displayId, fenceToken }, { upload: upload(), onItem, signal: channel.signal })
      .catch((error: unknown) => {
        if (!channel.signal.aborted) this.endedBy = ComputerError.from(error);
      })
      .finally(() => channel.close());
  }

  serves({ epoch }: FenceToken): boolean {
    if (epoch !== this.#epoch) this.#channel.close();
    return !this.#channel.signal.aborted;
  }

  async halt(tabId: string, signal: AbortSignal): Promise<void> {
    await this.worker.request({ type: 'halt', tabId, connectionId: this.#connectionId }, signal);
  }

  async request(
    request: Omit<ActRequest, 'connectionId'> | Omit<LookRequest, 'connectionId'>,
    signal: AbortSignal,
  ): Promise<Outcome> {
    const outcome = await this.worker.request({ ...request, connectionId: this.#connectionId }, signal);
    // Playwright reports a lost connection as a closed page. An action may well close its page, so the worker sees no
    // error.
    if (this.#channel.signal.aborted)
      throw new ComputerError('provider-failure', 'The connection to the browser has ended.');
    return outcome;
  }
}
