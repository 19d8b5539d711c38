import { Mutex } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import { TERMINALS_MAX } from '../../protocol/limits.js';
import type { CallParams } from '../../wire/calls.js';
import type { Turn } from '../gate.js';
import type { Suspensions } from '../processes/suspensions.js';
import { membersOf, signalAll } from '../processes/tree.js';
import { Terminal } from './terminal.js';

const CLOSING_GRACE_MS = 2 * SECOND_MS;

type Named = Pick<CallParams<'terminal.close'>, 'fenceToken' | 'terminalId'>;

const nameOf = ({ fenceToken, terminalId }: Named) => `${fenceToken.key}/${terminalId}`;

/** Each Bot's terminals. They outlive the daemon, and end with the backend. */
export class Terminals {
  readonly #byName = new Map<string, Terminal>();
  readonly #opening = new Mutex();
  readonly #suspensions: Suspensions;

  constructor(suspensions: Suspensions) {
    this.#suspensions = suspensions;
  }

  list(key: string): Terminal[] {
    return [...this.#byName].flatMap(([name, terminal]) => (name.startsWith(`${key}/`) ? terminal : []));
  }

  get(named: Named): Terminal {
    const terminal = this.#byName.get(nameOf(named));
    if (terminal) return terminal;
    throw new ComputerError('not-found', 'This Bot has no terminal with that id.', {
      hint: 'Terminals end at a rebind or a hibernation. `terminal.list` shows those that there are.',
    });
  }

  open(params: CallParams<'terminal.open'>, turn: Turn): Promise<Terminal> {
    const name = nameOf(params);
    return this.#opening.run(async () => {
      this.#makeRoom(name);
      const terminal = await Terminal.open(params, turn);
      this.#byName.delete(name);
      this.#byName.set(name, terminal);
      return terminal;
    });
  }

  /** An interactive shell ignores SIGTERM, and ends on SIGHUP. */
  hangUpAll(): void {
    for (const { hasExited, job } of this.#byName.values()) if (!hasExited) signalAll([job.pid], 'SIGHUP');
  }

  async close(named: Named, { signal }: Turn): Promise<void> {
    const terminal = this.get(named);
    // Once the leader has exited, its pid may be reused as the id of an unrelated session.
    const members = membersOf(terminal.hasExited ? { ...terminal.job, pid: -1 } : terminal.job);
    signalAll(members(), 'SIGHUP');
    await this.#suspensions.terminate(members, CLOSING_GRACE_MS, signal);
    await terminal.ended;
    if (this.#byName.get(nameOf(named)) === terminal) this.#byName.delete(nameOf(named));
  }

  #makeRoom(name: string): void {
    const known = this.#byName.get(name);
    if (known && !known.hasExited)
      throw new ComputerError('conflict', 'A terminal with this id is still running.', {
        hint: 'Use it, close it, or choose another id.',
      });
    if (known || this.#byName.size < TERMINALS_MAX) return;
    const [oldest] = [...this.#byName].find(([, { hasExited }]) => hasExited) ?? [];
    if (oldest === undefined)
      throw new ComputerError('limit-exceeded', `This Computer already runs ${TERMINALS_MAX} terminals.`);
    this.#byName.delete(oldest);
  }
}
