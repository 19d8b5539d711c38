import { abortable, onAbort } from '../base/async.js';
import { botKeyOf } from '../computers/ids.js';
import type { Backend } from '../computers/link/backend.js';
import type { DesktopCall } from '../computers/link/calls.js';
import type { ComputerRecord } from '../computers/record.js';
import { deliver, type ItemSink } from '../fence/operation.js';
import type { Parsed, Result } from '../protocol/methods.js';
import type { FenceToken } from '../wire/control.js';
import { BackendBrowsers } from './backend-browsers.js';
import { copyLogins, type LoginKeeper, type LoginServices, purgeLogins } from './logins.js';

/** The browser methods. */
export class Browsers {
  readonly #services: LoginServices;
  readonly #attached = new Map<Backend, BackendBrowsers>();
  /** Each Computer's latest LoginKeeper, which may still be saving after its backend has gone. */
  readonly #latest = new Map<string, LoginKeeper>();

  constructor(services: LoginServices) {
    this.#services = services;
  }

  /** Serves a backend that has just been bound, until its link ends. */
  attach(backend: Backend): void {
    const { computerId, link } = backend;
    const browsers = new BackendBrowsers(this.#services, backend);
    const { logins } = browsers;
    this.#attached.set(backend, browsers);
    this.#latest.set(computerId, logins);
    onAbort(link.ended, async () => {
      this.#attached.delete(backend);
      await logins.settled();
      if (this.#latest.get(computerId) === logins) this.#latest.delete(computerId);
    });
  }

  /** Resolves once the store has all the logins that the guest knew at this call. */
  async saveLogins(backend: Backend): Promise<void> {
    await (await this.#of(backend)).logins.save();
  }

  /** Why the last try to store the logins failed, if it did. */
  loginProblemOf(backend: Backend): unknown {
    return this.#attached.get(backend)?.logins.problem;
  }

  async perform(call: DesktopCall, params: Parsed<'browser.perform'>): Promise<Result<'browser.perform'>> {
    const { drivers } = await this.#ready(call);
    return abortable(drivers.of(call.desktop).perform(call, params), call.operation.signal);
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
    await this.saveLogins(backend);
    return { sharedLogins: result.shared };
  }

  /**
   * `admit` is called after the last wait. It returns every Bot's fence token, or throws if a lease forbids the call.
   */
  async clearLogins(backend: Backend, botId: string | undefined, admit: () => FenceToken[]): Promise<void> {
    const { logins } = await this.#of(backend);
    await logins.ready();
    await backend.link.call('logins.clear', { key: botId && botKeyOf(botId), fenceTokens: admit() });
    await logins.save();
  }

  copyLoginsTo(fork: ComputerRecord): Promise<void> {
    return copyLogins(this.#services, fork);
  }

  async purge(record: ComputerRecord): Promise<void> {
    await this.#latest.get(record.id)?.settled();
    await purgeLogins(this.#services, record);
  }

  async #ready({ backend, operation }: DesktopCall): Promise<BackendBrowsers> {
    operation.step = "restoring the User's logins";
    const browsers = await this.#of(backend);
    await abortable(browsers.logins.ready(), operation.signal);
    return browsers;
  }

  /** Once the link has ended, this fails as a call to the guest would. */
  async #of(backend: Backend): Promise<BackendBrowsers> {
    return this.#attached.get(backend) ?? Promise.reject(await backend.link.whyEnded());
  }
}
