import { type ChildProcess, spawn } from 'node:child_process';
import { onAbort } from '../../base/async.js';
import { MINUTE_MS, SECOND_MS } from '../../base/units.js';

/** A program that keeps dying is started again after twice as long each time. */
const PAUSE_MS = { least: SECOND_MS, most: MINUTE_MS };

/** Read anew at each start. */
export interface Surroundings {
  cwd: string;
  env: NodeJS.ProcessEnv;
}

/** A program that runs for as long as its desktop does. One that the image lacks is tried only once. */
export class KeptProgram {
  /** Why it could not be started. */
  failure?: Error;
  #process?: ChildProcess;
  #pauseMs = PAUSE_MS.least;

  constructor(argv: [string, ...string[]], surroundings: Surroundings, closed: AbortSignal, variables = {}) {
    const [executable, ...args] = argv;
    const start = () => {
      if (closed.aborted) return;
      const startedAt = performance.now();
      const { cwd, env } = surroundings;
      this.#process = spawn(executable, args, { cwd, env: { ...env, ...variables }, stdio: 'ignore', detached: true });
      this.#process.on('error', (error) => {
        this.failure = error;
      });
      this.#process.on('exit', (_, signal) => {
        const ranMs = performance.now() - startedAt;
        this.#pauseMs = signal || ranMs > this.#pauseMs ? PAUSE_MS.least : Math.min(2 * this.#pauseMs, PAUSE_MS.most);
        setTimeout(start, Math.max(0, this.#pauseMs - ranMs));
      });
    };
    onAbort(closed, () => this.#process?.kill('SIGKILL'));
    start();
  }

  get pid(): number | undefined {
    return this.#process?.pid;
  }
}
