import type { Suspensions } from '../processes/suspensions.js';
import { lineageOf, signalAll } from '../processes/tree.js';
import { connectedPids, isViewable } from '../x/windows.js';
import { rule, type XClient } from './decisions.js';
import type { FocusKeeper } from './focus-keeper.js';
import { type ListClientsOptions, listClients } from './list-clients.js';

/** Set in the ids of resources that the server creates on a client's behalf. KillClient does not work with those. */
const SERVER_BIT = 0x40000000;

type Options = ListClientsOptions & { suspensions: Suspensions };

/** Suspends or disconnects the X clients that are not applications, so that they cannot interfere with a person. */
export class Tools {
  readonly #options: Options;
  /** By client. Each entry also serves as the `holder` in `Suspensions`. */
  readonly #suspended = new Map<number, { pid: number }>();
  readonly #hidden: number[] = [];
  #inUse: XClient[] = [];

  constructor(options: Options) {
    this.#options = options;
  }

  /** Whether the program that the person is using has grabbed the pointer. */
  get isPointerGrabbed(): boolean {
    return this.#inUse.some(({ id }) => this.#options.recorder.history.get(id)?.grabs.has('pointer'));
  }

  /**
   * Resolves to the clients that are now suspended or disconnected, and to whether any client was spared only because
   * it is starting. The caller must have grabbed the server, so that no client is stopped during its own server grab.
   * The `spared` clients are left running, whatever they are.
   */
  async silence(keeper: FocusKeeper, spared: number[]): Promise<{ silenced: number[]; isProvisional: boolean }> {
    const clients = await listClients(this.#options, { inUse: keeper.inUse, chosen: await keeper.chosenPids() });
    this.#inUse = clients.filter(({ isInUse }) => isInUse);
    const silenced: number[] = [];
    for (const client of clients) {
      const decision = spared.includes(client.id)
        ? 'run'
        : rule(client, clients, (window) => this.#options.x.ownerOf(window));
      if (decision !== 'run') silenced.push(client.id);
      if (decision === 'suspend') this.#suspend(client);
      else if (decision === 'disconnect') await this.#disconnect(client.id);
      else await this.#breakKeyboardGrab(client, keeper);
      if (decision !== 'suspend') this.#resume(client.id);
    }
    return { silenced, isProvisional: clients.some(({ id, isStarting }) => isStarting && !silenced.includes(id)) };
  }

  /**
   * Called when a client has sent requests. If the client should be suspended, then either something has continued it
   * or its last requests were still in flight, so it is stopped again. If it has grabbed the server, no X request could
   * disconnect it, so it is killed.
   */
  keepStill(client: number): void {
    const suspended = this.#suspended.get(client);
    const hasServer = this.#options.recorder.history.get(client)?.grabs.has('server');
    if (suspended) signalAll([suspended.pid], hasServer ? 'SIGKILL' : 'SIGSTOP');
  }

  /** The client has gone, and the server will reuse its id. */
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
    // A process that the User has stopped is left alone, so that the hand-back does not continue it.
    if (!own || (own.isStopped && !suspensions.has(pid))) return;
    // When a foreground job stops, its shell takes the terminal back and would run what the person types. So the job's
    // ancestors in that session are stopped too.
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

  /** A prompt that grabs the keyboard gets the person's keys without the focus. Unmapping its window ends the grab. */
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

  /** X can disconnect a client only through one of the client's resources. If it has none, its process is killed. */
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
