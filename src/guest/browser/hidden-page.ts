import { Mutex, onAbort } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import type { Pipe } from './pipe.js';

/** The page costs a renderer's memory, so it is closed after this long without use. */
const IDLE_MS = 30 * SECOND_MS;

const STEP_MS_MAX = 5 * SECOND_MS;

const BLANK = { responseCode: 200, responseHeaders: [{ name: 'content-type', value: 'text/html' }], body: '' };

/** A page with no tab, in which the guest runs its own code under any origin. No request reaches the network. */
export class HiddenPage {
  readonly #pipe: Pipe;
  readonly #mutex = new Mutex();
  #page?: { targetId: string; sessionId: string; origin?: string };
  #timer?: NodeJS.Timeout;

  constructor(pipe: Pipe) {
    this.#pipe = pipe;
    pipe.on<{ requestId: string }>('Fetch.requestPaused', ({ requestId }, sessionId) =>
      sessionId ? pipe.send('Fetch.fulfillRequest', { requestId, ...BLANK }, { sessionId }) : undefined,
    );
    onAbort(pipe.closed, () => clearTimeout(this.#timer));
  }

  /** `code` is the source of a function, which gets `argument` and may be asynchronous. */
  run<Result>(origin: string, code: string, argument?: unknown, timeoutMs = STEP_MS_MAX): Promise<Result> {
    return this.#mutex.run(async () => {
      clearTimeout(this.#timer);
      try {
        const options = { sessionId: await this.#enter(origin), timeoutMs };
        const guard = `if (location.origin !== ${JSON.stringify(origin)}) throw new Error('wrong origin');`;
        const expression = `{${guard} (${code})(${JSON.stringify(argument)})}`;
        const { result, exceptionDetails } = await this.#pipe.send<{
          result: { value: Result; description?: string };
          exceptionDetails?: object;
        }>('Runtime.evaluate', { expression, returnByValue: true, awaitPromise: true }, options);
        if (exceptionDetails) throw new Error(result.description);
        this.#timer = setTimeout(() => this.#close(), IDLE_MS);
        return result.value;
      } catch (error) {
        this.#close();
        throw error;
      }
    });
  }

  async #enter(origin: string): Promise<string> {
    const pipe = this.#pipe;
    if (!this.#page) {
      const { targetId } = await pipe.send<{ targetId: string }>('Target.createTarget', {
        url: 'about:blank',
        hidden: true,
        background: true,
      });
      const { sessionId } = await pipe.send<{ sessionId: string }>('Target.attachToTarget', {
        targetId,
        flatten: true,
      });
      this.#page = { targetId, sessionId };
      await Promise.all([
        pipe.send('Network.enable', {}, { sessionId }),
        pipe.send('Network.setBypassServiceWorker', { bypass: true }, { sessionId }),
        pipe.send('Fetch.enable', {}, { sessionId }),
      ]);
    }
    const page = this.#page;
    if (page.origin !== origin)
      await pipe.send('Page.navigate', { url: `${origin}/` }, { ...page, timeoutMs: STEP_MS_MAX });
    page.origin = origin;
    return page.sessionId;
  }

  #close(): void {
    if (this.#page) this.#pipe.send('Target.closeTarget', { targetId: this.#page.targetId }).catch(() => {});
    this.#page = undefined;
  }
}
