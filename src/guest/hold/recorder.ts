import type { Recorded } from 'x11';
import { Condition } from '../../base/async.js';
import type { XConnection } from '../x/connection.js';
import { blankRequest, NO_OPERATION, requestsIn } from '../x/requests.js';
import { ClientHistory } from './client-history.js';
import {
  DESKTOP,
  EXTENSIONS,
  effectOf,
  type Numbering,
  type RequestEffect,
  tellingRequests,
} from './request-effects.js';

const only = (opcode: number) => ({ first: opcode, last: opcode });

/**
 * Records what each X client does to other clients' windows, from the server's start. The server cannot be asked later
 * who listens for keys, and having a window does not prove that a client is an application.
 */
export class Recorder {
  /** By client. */
  readonly history = new Map<number, ClientHistory>();
  /** `isSuspicious` means that the client may have begun to interfere with a person. */
  onEffect: (client: number, isSuspicious: boolean) => void = () => {};
  onGone: (client: number) => void = () => {};
  readonly #x: XConnection;
  readonly #marked = new Condition();
  #marksSent = 0;
  #marksSeen = 0;

  private constructor(
    x: XConnection,
    readonly numbering: Numbering,
  ) {
    this.#x = x;
  }

  /** `feed` is a second connection. The recording takes it over, so it can be used for nothing else. */
  static async start(x: XConnection, feed: XConnection): Promise<Recorder> {
    const numbers = await Promise.all(
      EXTENSIONS.map(async (name) => [name, await x.ask((done) => x.client.QueryExtension(name, done))]),
    );
    const recorder = new Recorder(x, Object.fromEntries(numbers));
    const { record } = feed.extensions;
    const ranges = tellingRequests(recorder.numbering).map(({ major, minor }) =>
      minor === undefined ? { coreRequests: only(major) } : { extRequests: { major: only(major), minor: only(minor) } },
    );
    const context = feed.client.AllocID();
    record.CreateContext(context, 0, [record.CS.FutureClients], [...ranges, { clientDied: true }]);
    record.RegisterClients(context, 0, [x.display.resource_base], [{ coreRequests: only(NO_OPERATION) }]);
    await feed.ask<void>((done) => {
      const onData = (recorded: Recorded) => {
        // The x11 package would keep every reply in memory until the recording ends.
        pending?.splice(3);
        if (recorded.category === record.Category.StartOfData) done(null);
        else if (recorded.category === record.Category.ClientDied) recorder.#forget(recorded.xidBase);
        else recorder.#read(recorded);
      };
      record.EnableContext(context, onData, done);
      const pending = feed.client.replies[feed.client.seq_num];
    });
    return recorder;
  }

  /** Resolves when every request that the server has handled so far is in the history. */
  async caughtUp(): Promise<void> {
    const mark = ++this.#marksSent;
    this.#x.send(blankRequest(NO_OPERATION, 0, 1));
    // The server flushes what it has recorded only when it has something else to write.
    await this.#x.sync();
    await this.#marked.until(() => this.#marksSeen >= mark, this.#x.closed);
  }

  /** Whether the server would grant the request. Only one client at a time can be the window manager. */
  isPossible(effect: RequestEffect): boolean {
    if (effect.kind !== 'manage') return true;
    return effect.window === this.#x.root && ![...this.history.values()].some(({ isManager }) => isManager);
  }

  #forget(client: number): void {
    this.history.delete(client);
    this.onGone(client);
  }

  #read({ xidBase: client, clientSwapped, data }: Recorded): void {
    if (client === this.#x.display.resource_base) {
      this.#marksSeen += data.length / 4;
      this.#marked.notify();
      return;
    }
    const history = this.history.get(client) ?? new ClientHistory(client, (window) => this.#x.ownerOf(window));
    this.history.set(client, history);
    // No toolkit uses big-endian with a local server. Such a client is not parsed, and counts as a key listener.
    const effects = clientSwapped
      ? [{ kind: 'listen', name: 'swapped', window: DESKTOP, isOn: true } as const]
      : [...requestsIn(data)].flatMap((request) => effectOf(request, this.numbering) ?? []);
    const now = performance.now();
    const suspicious = effects.filter((effect) => this.isPossible(effect) && history.note(effect, now));
    this.onEffect(client, suspicious.length > 0);
  }
}
