import type { Duplex } from 'node:stream';
import { Condition, onAbort } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import type { Channel } from '../../wire/channel.js';
import { streamOf, type TunnelRequest, tunnelAnswer } from '../../wire/gateway.js';
import { LaneReader } from '../../wire/lanes.js';

/** A connection waits this long for a tunnel, which is enough for a daemon to restart. */
const WAIT_MS_MAX = 15 * SECOND_MS;

const NO_TUNNEL = "computerd's daemon is not running, or this Computer opens connections too quickly.";

/** The tunnels that the daemon has offered, and that no connection has taken yet. */
export class Tunnels {
  readonly #offered = new Set<Channel>();
  readonly #changed = new Condition();
  /** Of the connections that are open. */
  readonly #readers = new Map<number, LaneReader>();
  #lastId = 0;

  offer(channel: Channel): void {
    this.#offered.add(channel);
    onAbort(channel.signal, () => this.#offered.delete(channel));
    this.#changed.notify();
  }

  /** Rejects with a message for the program if there is no connection. `sink` is the socket that it will be piped to. */
  async open(request: TunnelRequest, sink?: Duplex): Promise<Duplex> {
    const channel = await this.#take();
    const [id, reader] = [++this.#lastId, new LaneReader(sink)];
    this.#readers.set(id, reader);
    onAbort(channel.signal, () => this.#readers.delete(id));
    await channel.send(Buffer.from(JSON.stringify({ ...request, id })));
    const { failure } = tunnelAnswer.parse(JSON.parse((await channel.receive()).toString()));
    if (failure === undefined) return streamOf(channel, { reader });
    channel.close();
    throw new Error(failure);
  }

  async openLane(id: number, token: string): Promise<void> {
    const reader = this.#readers.get(id);
    await reader?.connect(token);
    if (this.#readers.has(id)) return;
    reader?.close();
    throw new ComputerError('not-found', 'That connection has ended.');
  }

  async #take(): Promise<Channel> {
    let taken: Channel | undefined;
    const tryToTake = () => {
      [taken] = this.#offered;
      return taken !== undefined && this.#offered.delete(taken);
    };
    if (!tryToTake()) await this.#changed.until(tryToTake, AbortSignal.timeout(WAIT_MS_MAX)).catch(() => {});
    if (taken) return taken;
    throw new Error(NO_TUNNEL);
  }
}
