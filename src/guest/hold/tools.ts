import type { Suspensions } from '../processes/suspensions.js';
import { lineageOf, signalAll } from '../processes/tree.js';
import { connectedPids, isViewable } from '../x/windows.js';
import { rule, type XClient } from './decisions.js';
import type { FocusKeeper } from './focus-keeper.js';
import { type ListClientsOptions, listClients } from './list-clients.js';

/** Marks the resources that the server keeps on a client's behalf, by which it cannot be disconnected. */
const SERVER_BIT = 0x40000000;

type Options = ListClientsOptions & { suspensions: Suspensions };

/** Keeps the X clients that are no applications out of a person's way. */
export class Tools {
  readonly #options: Options;
  /** By client. Each entry is also the holder of its suspension. */
  readonly #suspended = new Map<number, { pid: number }>();
  readonly #hidden: number[] = [];
  #inUse: XClient[] = [];

  constructor(options: Options) {
    this.#options = options;
  }

  /** By the program that the person is using. */
  get isPointerGrabbed(): boolean {
    return this.#inUse.some(({ id }) => this.#options.recorder.history.get(id)?.grabs.has('pointer'));
  }

  /**
   * Resolves to the clients that no longer answer, and whether one was spared only because it is starting. The caller has
   * the server to itself, so that no client is stopped in the middle of a grab.
   */
  async silence(keeper: FocusKeeper): Promise<{ silenced: number[]; isProvisional: boolean }> {
    const clients = await listClients(this.#options, { inUse: keeper.inUse, chosen: await keeper.chosenPids() });
    this.#inUse = clients.filter(({ isInUse }) => isInUse);
    const silenced: number[] = [];
    for (const client of clients) {
      const decision = rule(client, clients, (window) => this.#options.x.ownerOf(window));
      if (decision !== 'run') silenced.push(client.id);
      if (decision === 'suspend') this.#suspend(client);
      else if (decision === 'disconnect') await this.#disconnect(client.id);
      else await this.#breakKeyboardGrab(client, keeper);
      if (decision !== 'suspend') this.#resume(client.id);
    }
    return { silenced, isProvisional: clients.some(({ id, isStarting }) => isStarting && !silenced.includes(id)) };
  }

  /**
   * For a client that has been heard from. If it is suspended, something has continued it, or its last requests were still
   * on their way. While it has the server, no request could end it.
   */
  keepStill(client: number): void {
    const suspended = this.#suspended.get(client);
    const hasServer = this.#options.recorder.history.get(client)?.grabs.has('server');
    if (suspended) signalAll([suspended.pid], hasServer ? 'SIGKILL' : 'SIGSTOP');
  }

  /** The client has gone, and the next will get its id. */
  forget(client: number): void {
    this.#resume(client);
  }

  release(): void {
    for (const window of this.#hidden.splice(0)) this.#options.x.client.MapWindow(window);
    for (const client of this.#suspended.keys()) this.#resume(client);
  }

  #suspend({ id, pid = 0 }: XClient): void {
    const { suspensions } = this.#options;
    const lineage = lineageOf(pid);
    const [own] = lineage;
    // What the User has stopped is not ours to continue.
    if (!own || (own.isStopped && !suspensions.has(pid))) return;
    // A shell takes its terminal back from a job that stops, and would then run what the person types.
    const stopped = own.group === own.foreground ? lineage.filter(({ session }) => session === own.session) : [own];
    const holder = this.#suspended.get(id) ?? { pid };
    this.#suspended.set(id, holder);
    suspensions.bar(holder, pid);
    suspensions.hold(holder, () => stopped.map((one) => one.pid).reverse());
  }

  #resume(client: number): void {
    this.#options.suspensions.release(this.#suspended.get(client));
    this.#suspended.delete(client);
  }

  /** A prompt that grabs the keyboard needs no focus to take the person's keys. The grab ends when its window is hidden. */
  async #breakKeyboardGrab({ id, pid, history, isTrusted, isInUse }: XClient, keeper: FocusKeeper): Promise<void> {
    const { x } = this.#options;
    const window = history?.grabs.get('keyboard');
    if (!window || isTrusted || isInUse || pid === (await keeper.focusedPid())) return;
    if (x.ownerOf(window) !== id) return this.#disconnect(id);
    if ((await keeper.welcomes(window)) || !(await isViewable(x, window))) return;
    x.client.UnmapWindow(window);
    this.#hidden.push(window);
    history?.grabs.delete('keyboard');
  }

  /** X ends a connection only by a resource of its client's. One that has none goes with its process. */
  async #disconnect(client: number): Promise<void> {
    const { x, filter } = this.#options;
    const resources = await x.askAbout<{ resource: number }[]>((done) =>
      x.extensions.res.QueryResourceBytes(client, [{ resource: 0, type: 0 }], done),
    );
    const own = resources?.find(({ resource }) => !(resource & SERVER_BIT) && x.ownerOf(resource) === client);
    if (own) return x.client.KillClient(own.resource);
    if (filter.carries(client)) return filter.disconnect(client);
    const pid = (await connectedPids(x, client)).get(client);
    if (pid && pid !== process.pid) signalAll([pid], 'SIGKILL');
  }
}
