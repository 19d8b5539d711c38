import { abortable, onAbort } from '../base/async.js';
import type { DesktopCall } from '../computers/admission.js';
import { botKeyOf } from '../computers/ids.js';
import type { Backend } from '../computers/link/backend.js';
import type { Desktop } from '../computers/link/desktops.js';
import type { ComputerRecord } from '../computers/record.js';
import { deliver, type ItemSink } from '../fence/operation.js';
import type { Parsed, Result } from '../protocol/methods.js';
import type { FenceToken } from '../wire/control.js';
import { Driver } from './driver.js';
import { copyLogins, LoginKeeper, type LoginServices, purgeLogins } from './logins.js';
import { WorkerProcess } from './worker-process.js';

/** The browser methods, and what they keep for each backend and desktop. */
export class Browsers {
  readonly #services: LoginServices;
  readonly #keepers = new WeakMap<Backend, LoginKeeper>();
  /** The latest of each Computer's, which may still be saving after its backend has gone. */
  readonly #latest = new Map<string, LoginKeeper>();
  readonly #workers = new WeakMap<Backend, WorkerProcess>();
  readonly #drivers = new WeakMap<Desktop, Driver>();

  constructor(services: LoginServices) {
    this.#services = services;
  }

  loginsOf(backend: Backend): LoginKeeper {
    const known = this.#keepers.get(backend);
    if (known) return known;
    const { computerId, link } = backend;
    const keeper = new LoginKeeper(this.#services, backend);
    this.#keepers.set(backend, keeper);
    this.#latest.set(computerId, keeper);
    onAbort(link.ended, async () => {
      this.#workers.get(backend)?.close();
      await keeper.settled();
      if (this.#latest.get(computerId) === keeper) this.#latest.delete(computerId);
    });
    return keeper;
  }

  async perform(call: DesktopCall, params: Parsed<'browser.perform'>): Promise<Result<'browser.perform'>> {
    const { desktop, backend, operation } = call;
    await this.#ready(call);
    const driver = this.#drivers.get(desktop) ?? new Driver(() => this.#workerOf(backend));
    this.#drivers.set(desktop, driver);
    return abortable(driver.perform(call, params), operation.signal);
  }

  async devtools(
    call: DesktopCall,
    upload: AsyncIterable<Uint8Array> | undefined,
    sink: ItemSink<{ bytes: Uint8Array }>,
  ) {
    const { desktop, fenceToken, operation } = call;
    await this.#ready(call);
    const onItem = (bytes: Uint8Array) => deliver(sink, { bytes });
    return desktop.link.call(
      'browser.attach',
      { displayId: desktop.displayId, fenceToken },
      { signal: operation.signal, upload, onItem },
    );
  }

  async configure(call: DesktopCall, shared: boolean | undefined): Promise<Result<'browser.configure'>> {
    const { backend, fenceToken, operation } = call;
    await this.#ready(call);
    const result = await backend.link.call('logins.share', { fenceToken, shared }, { signal: operation.signal });
    await this.loginsOf(backend).save();
    return { sharedLogins: result.shared };
  }

  /** `admit` is asked after the last wait, and throws if it may no longer be done. */
  async clearLogins(backend: Backend, botId: string | undefined, admit: () => FenceToken[]): Promise<void> {
    const keeper = this.loginsOf(backend);
    await keeper.ready();
    await backend.link.call('logins.clear', { key: botId && botKeyOf(botId), fenceTokens: admit() });
    await keeper.save();
  }

  copyLoginsTo(fork: ComputerRecord): Promise<void> {
    return copyLogins(this.#services, fork);
  }

  async purge(record: ComputerRecord): Promise<void> {
    await this.#latest.get(record.id)?.settled();
    await purgeLogins(this.#services, record);
  }

  #ready({ backend, operation }: DesktopCall): Promise<void> {
    operation.step = "restoring the User's logins";
    return abortable(this.loginsOf(backend).ready(), operation.signal);
  }

  #workerOf(backend: Backend): WorkerProcess {
    let worker = this.#workers.get(backend);
    backend.link.ended.throwIfAborted();
    if (!worker || worker.ended.aborted)
      worker = new WorkerProcess(this.#services.log.child({ computerId: backend.computerId }));
    this.#workers.set(backend, worker);
    return worker;
  }
}
