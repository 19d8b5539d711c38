import { spawn } from 'node:child_process';
import { lstatSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import type { Duplex } from 'node:stream';
import { fileURLToPath } from 'node:url';
import type { Logger } from 'pino';
import { abortable, onAbort } from '../base/async.js';
import { MINUTE_MS, SECOND_MS } from '../base/units.js';
import { ComputerError } from '../protocol/errors.js';
import { type Channel, ChannelClosed } from '../wire/channel.js';
import { Multiplexer } from '../wire/multiplexer.js';
import { type ActRequest, type HaltRequest, type LookRequest, type Outcome, type Request, reply } from './messages.js';

const HEAP_MIB_MAX = 512;

/** A worker that has had no request for this long ends. The browsers go on. */
const IDLE_MS = 10 * MINUTE_MS;

/** With these, glibc gives back what compiling Playwright has needed, which is a third of the worker's memory. */
const MALLOC_VARIABLES = { MALLOC_ARENA_MAX: '1', MALLOC_MMAP_THRESHOLD_: '32768', MALLOC_TRIM_THRESHOLD_: '65536' };

const SILENCE_MS_MAX = 5 * SECOND_MS;
const LAST_WORDS_CHARACTERS_MAX = 2000;

const PACKAGE = fileURLToPath(new URL('../../..', import.meta.url));
const MAIN = fileURLToPath(new URL('worker/main.js', import.meta.url));

/** Node's flags for a process that can read only its own code, and can neither write a file nor start a program. */
export function confinement(): string[] {
  const entryOf = (name: string, importer = import.meta.url) => createRequire(importer).resolve(name);
  // Some versions of Node also ask permission for each place in which they look for a package.
  const above = (path: string) => path.split('/').map((_, index, parts) => `${parts.slice(0, index + 1).join('/')}/`);
  // Node follows a link only if all that is behind it may be read.
  const placeIn = (modules: string, name: string) =>
    lstatSync(modules, { throwIfNoEntry: false })?.isSymbolicLink() ? modules : join(modules, name);
  const placesOf = (name: string, importer?: string) => [
    ...above(importer ? join(importer, '../..') : PACKAGE).map((directory) =>
      placeIn(join(directory, 'node_modules'), name),
    ),
    // Each of these packages has its entry file in its top directory.
    dirname(entryOf(name, importer)),
  ];
  const readable = new Set([
    join(PACKAGE, 'dist'),
    join(PACKAGE, 'package.json'),
    ...['playwright-core', 'p-limit', 'p-map'].flatMap((name) => placesOf(name)),
    ...placesOf('yocto-queue', entryOf('p-limit')),
  ]);
  return [
    process.allowedNodeEnvironmentFlags.has('--permission') ? '--permission' : '--experimental-permission',
    ...[...readable].map((path) => `--allow-fs-read=${path}`),
    // From Node 25 on, even using the inherited socket needs the network permission.
    ...(process.allowedNodeEnvironmentFlags.has('--allow-net') ? ['--allow-net'] : []),
    `--max-old-space-size=${HEAP_MIB_MAX}`,
    // There is a worker for each Computer, and it mostly waits.
    ...['--optimize-for-size', '--max-semi-space-size=1'],
    '--no-warnings',
  ];
}

/**
 * Runs Playwright for one Computer. Playwright asserts on unexpected replies, and a guest may send anything. So
 * Playwright gets a confined process of its own, whose crash fails only browser calls.
 */
export class WorkerProcess {
  readonly #link: Multiplexer;
  readonly #idle: NodeJS.Timeout;

  constructor(log: Logger) {
    // The worker gets none of the daemon's environment, which may hold the store's credentials.
    const child = spawn(process.execPath, [...confinement(), MAIN], {
      env: MALLOC_VARIABLES,
      stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
      detached: true,
    });
    this.#link = new Multiplexer(child.stdio[3] as Duplex);
    this.#idle = setTimeout(this.close, IDLE_MS).unref();
    let lastWords = '';
    child.stderr?.on('data', (data: Buffer) => {
      lastWords = (lastWords + data.toString()).slice(-LAST_WORDS_CHARACTERS_MAX);
    });
    child.on('error', this.close).on('close', () => {
      if (lastWords) log.warn({ lastWords }, 'browser worker failed');
      this.close();
    });
    onAbort(this.ended, () => {
      clearTimeout(this.#idle);
      child.kill('SIGKILL');
    });
  }

  get ended(): AbortSignal {
    return this.#link.ended;
  }

  readonly close = (): void => this.#link.close();

  /** Other Bots share the worker, so it is killed only if it fails to answer a dummy request, even with an error. */
  async closeIfStuck(): Promise<void> {
    const patience = AbortSignal.timeout(SILENCE_MS_MAX);
    await this.request(
      { type: 'act', connectionId: 0, tabId: '', action: { type: 'console' }, maxCharacters: 0 },
      patience,
    ).catch(() => {});
    if (patience.aborted) this.close();
  }

  open(request: Request): Channel {
    this.#idle.refresh();
    const channel = this.#link.open();
    channel.send(Buffer.from(JSON.stringify(request))).catch(() => {});
    return channel;
  }

  async request(request: ActRequest | LookRequest | HaltRequest, signal: AbortSignal): Promise<Outcome> {
    const channel = this.open(request);
    try {
      const { outcome = {}, error } = reply.parse(JSON.parse((await abortable(channel.receive(), signal)).toString()));
      if (error) throw ComputerError.fromBody(error);
      return outcome;
    } catch (error) {
      if (!(error instanceof ChannelClosed)) throw error;
      throw new ComputerError('provider-failure', "The daemon's browser worker has ended.", {
        reason: 'browser_worker_ended',
        hint: "The next action starts another. The page may be too large for it. The daemon's log has the cause.",
      });
    } finally {
      channel.close();
    }
  }
}
