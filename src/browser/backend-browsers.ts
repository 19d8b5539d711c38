import type { Logger } from 'pino';
import { onAbort } from '../base/async.js';
import type { Backend } from '../computers/link/backend.js';
import { PerDesktop } from '../computers/link/per-desktop.js';
import { Driver } from './driver.js';
import { LoginKeeper, type LoginServices } from './logins.js';
import { WorkerProcess } from './worker-process.js';

/** What the daemon keeps for the browsers of one backend. It ends with the backend's link. */
export class BackendBrowsers {
  readonly logins: LoginKeeper;
  readonly drivers = new PerDesktop(() => new Driver(() => this.#runningWorker()));
  readonly #ended: AbortSignal;
  readonly #log: Logger;
  #worker?: WorkerProcess;

  constructor(services: LoginServices, backend: Backend) {
    this.logins = new LoginKeeper(services, backend);
    this.#ended = backend.link.ended;
    this.#log = services.log.child({ computerId: backend.computerId });
    onAbort(this.#ended, () => this.#worker?.close());
  }

  #runningWorker(): WorkerProcess {
    this.#ended.throwIfAborted();
    if (!this.#worker || this.#worker.ended.aborted) this.#worker = new WorkerProcess(this.#log);
    return this.#worker;
  }
}
