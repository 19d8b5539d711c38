import type { Suspensions } from '../processes/suspensions.js';
import { factsOf, lineageOf, signalAll } from '../processes/tree.js';
import type { XConnection } from '../x/connection.js';
import { connectedPids, isViewable, managedWindows, pidOf } from '../x/windows.js';
import { DESKTOP } from './deeds.js';
import type { Filter } from './filter.js';
import type { FocusKeeper } from './focus-keeper.js';
import type { Recorder } from './recorder.js';
import { rule, type XClient } from './rulings.js';

/** Marks the resources that the server keeps on a client's behalf, by which it cannot be disconnected. */
const SERVER_BIT = 0x40000000;

export interface ToolsOptions {
  x: XConnection;
  recorder: Recorder;
  filter: Filter;
  suspensions: Suspensions;
  /** Whether the guest has started the process as a Bot's browser. */
  isBrowser(pid: number): boolean;
}

/** Keeps the X clients that are no applications out of a person's way. */
export class Tools {
  readonly #options: ToolsOptions;
  /** Those that were stopped or disconnected. */
  readonly #silenced = new Set<number>();
  readonly #hidden: number[] = [];
  /** Each client's process, at the last count. */
  #pids = new Map<number, number | undefined>();

  constructor(options: ToolsOptions) {
    this.#options = options;
  }

  isSilenced(window: number): boolean {
    return this.#silenced.has(this.#options.x.ownerOf(window));
  }

  /** The caller has the server to itself, so that no client is stopped in the middle of a grab. */
  async silence(keeper: FocusKeeper): Promise<void> {
    const { x, suspensions } = this.#options;
    const clients = await this.#census();
    for (const client of clients) {
      const ruling = rule(client, clients, (window) => x.ownerOf(window));
      const { id, pid } = client;
      if (ruling !== 'run') this.#silenced.add(id);
      if (ruling === 'disconnect') await this.#disconnect(id);
      else if (ruling === 'run') await this.#breakKeyboardGrab(client, keeper);
      // What the User has stopped is not ours to continue.
      else if (ruling === 'suspend' && pid && (!factsOf(pid)?.isStopped || suspensions.has(pid)))
        suspensions.hold(this, () => [pid]);
    }
  }

  /** A stopped client's last requests may still have been on their way. While one has the server, no request could end it. */
  endIfBlocking(client: number): void {
    const pid = this.#pids.get(client);
    if (pid && this.#silenced.has(client) && this.#options.recorder.conduct.get(client)?.grabs.has('server'))
      signalAll([pid], 'SIGKILL');
  }

  release(): void {
    for (const window of this.#hidden.splice(0)) this.#options.x.client.MapWindow(window);
    this.#silenced.clear();
    this.#options.suspensions.release(this);
  }

  /** A prompt that grabs the keyboard needs no focus to take the person's keys. The grab ends when its window is hidden. */
  async #breakKeyboardGrab({ id, pid, conduct, isTrusted }: XClient, keeper: FocusKeeper): Promise<void> {
    const { x } = this.#options;
    const window = conduct?.grabs.get('keyboard');
    if (!window || isTrusted || pid === (await keeper.focusedPid())) return;
    if (x.ownerOf(window) !== id) return this.#disconnect(id);
    if ((await keeper.welcomes(window)) || !(await isViewable(x, window))) return;
    x.client.UnmapWindow(window);
    this.#hidden.push(window);
  }

  /** X ends a connection only by a resource of its client's. One that has none goes with its process. */
  async #disconnect(client: number): Promise<void> {
    const { x, filter } = this.#options;
    const resources = await x.askAbout<{ resource: number }[]>((done) =>
      x.extensions.res.QueryResourceBytes(client, [{ resource: 0, type: 0 }], done),
    );
    const own = resources?.find(({ resource }) => !(resource & SERVER_BIT) && x.ownerOf(resource) === client);
    const pid = this.#pids.get(client);
    if (own) x.client.KillClient(own.resource);
    else if (filter.carries(client)) filter.disconnect(client);
    else if (pid && pid !== process.pid) signalAll([pid], 'SIGKILL');
  }

  async #census(): Promise<XClient[]> {
    const { x, recorder, filter, isBrowser } = this.#options;
    const [pids, windows] = await Promise.all([connectedPids(x), this.#windows()]);
    this.#pids = pids;
    const withWindows = new Map(
      await Promise.all(windows.map(async (window) => [x.ownerOf(window), await pidOf(x, window)] as const)),
    );
    const programs = new Set(withWindows.values());
    return [...pids].flatMap(([id, connected]) => {
      if (id === DESKTOP) return [];
      const isFiltered = filter.carries(id);
      const lineage = lineageOf((isFiltered ? withWindows.get(id) : connected) ?? 0);
      // A shell in a terminal leads a session of its own, so what it runs is no helper of the terminal's.
      const kin = lineage.filter(({ session }) => session === lineage[0]?.session).map(({ pid }) => pid);
      const conduct = recorder.conduct.get(id);
      return {
        id,
        pid: lineage[0]?.pid,
        application: kin.find((pid) => programs.has(pid)) ?? (withWindows.has(id) ? id : undefined),
        isTrusted: conduct?.isManager || (!isFiltered && connected === process.pid) || kin.some(isBrowser),
        isFiltered,
        conduct,
      };
    });
  }

  /** Those on the screen or minimised, without the window manager's own. */
  async #windows(): Promise<number[]> {
    const { x } = this.#options;
    const [managed, { children }] = await Promise.all([
      managedWindows(x),
      x.ask<{ children: number[] }>((done) => x.client.QueryTree(x.root, done)),
    ]);
    const others = children.filter((window) => !this.#options.recorder.conduct.get(x.ownerOf(window))?.isManager);
    const shown = await Promise.all(others.map((window) => isViewable(x, window)));
    return [...managed, ...others.filter((_, index) => shown[index])];
  }
}
