import { closeSync, writeSync } from 'node:fs';
import { ReadStream } from 'node:tty';
import { KiB } from '../../base/units.js';
import { ComputerError, codeOf } from '../../protocol/errors.js';
import type { TerminalInfo } from '../../protocol/methods/terminal.js';
import type { CallParams } from '../../wire/calls.js';
import type { Exit } from '../../wire/processes.js';
import type { Turn } from '../gate.js';
import { readAll } from '../processes/pipes.js';
import { configure, openPty, type Pty } from '../processes/pty.js';
import { startLastingJob } from '../processes/spawn.js';
import { factsOf, type Job, readProc, userProcesses } from '../processes/tree.js';
import { Input } from './input.js';
import { Screen, type Size } from './screen.js';

/** The program waits while the emulator is this far behind. */
const UNDRAWN_BYTES_MAX = 128 * KiB;

const settingsOf = ({ cols, rows }: Size) => ['cols', `${cols}`, 'rows', `${rows}`];

type Started = Awaited<ReturnType<typeof startLastingJob>>;

/** One program on a pseudo-terminal. What it showed last can still be read after it has ended. */
export class Terminal {
  readonly screen: Screen;
  readonly job: Job;
  /** Resolves when the program has exited, and its last output is on the screen. */
  readonly ended: Promise<void>;
  /** Those who are attached. They answer the program's questions in the emulator's place. */
  readonly viewers = new Set<(data: Buffer) => void>();
  /** When the last byte went in or came out. */
  activeAt = performance.now();
  readonly #facts: Pick<TerminalInfo, 'terminalId' | 'pid' | 'cwd' | 'startedAt'>;
  readonly #pty: Pty;
  readonly #reader: ReadStream;
  readonly #input: Input;
  #exit?: Exit;
  #undrawnBytes = 0;

  private constructor(terminalId: string, pty: Pty, screen: Screen, { exit, cwd, ...job }: Started) {
    this.#facts = { terminalId, pid: job.pid, cwd, startedAt: new Date().toISOString() };
    [this.#pty, this.screen, this.job] = [pty, screen, job];
    this.#reader = new ReadStream(pty.master);
    this.#input = new Input(pty, (bytes) => {
      this.#requireRunning();
      return this.#writeSome(bytes);
    });
    const flush = readAll(this.#reader, pty.master, (data) => this.#show(data));
    this.ended = exit.then(async (how) => {
      this.#reader.read();
      flush();
      this.#reader.destroy();
      closeSync(pty.slave);
      await screen.whenDrawn(() => {
        this.#exit = how;
      });
    });
  }

  static async open(params: CallParams<'terminal.open'>, { guard }: Turn): Promise<Terminal> {
    const { terminalId, cols, rows } = params;
    let terminal: Terminal | undefined;
    const screen = await Screen.create({ cols, rows }, (text) => {
      if (terminal?.viewers.size === 0) terminal.#writeSome(Buffer.from(text));
    });
    const pty = await openPty([...settingsOf(params), 'iutf8']);
    try {
      // Bash makes the terminal on its stdin the controlling one of its new session.
      const env = { TERM: 'xterm-256color', ...params.env };
      terminal = new Terminal(
        terminalId,
        pty,
        screen,
        await startLastingJob(guard, { ...params, env }, [pty.slave, pty.slave, pty.slave]),
      );
      return terminal;
    } catch (error) {
      for (const file of [pty.master, pty.slave]) closeSync(file);
      throw error;
    }
  }

  get hasExited(): boolean {
    return this.#exit !== undefined;
  }

  get info(): TerminalInfo {
    const group = this.#foregroundGroup;
    const foreground = (group && readProc(group, 'comm').trim()) || undefined;
    return {
      ...this.#facts,
      ...this.screen.size,
      ...this.#exit,
      status: this.#exit ? 'exited' : 'running',
      foreground,
    };
  }

  /** Whether a program in the foreground is computing, and so may yet print. */
  get isWorking(): boolean {
    const foreground = this.#foregroundGroup;
    return userProcesses().some(({ group, state }) => group === foreground && 'RD'.includes(state));
  }

  /** Waits while the program does not read. */
  write(bytes: Uint8Array, turn: Turn): Promise<void> {
    return this.#input.write(bytes, turn);
  }

  async resize(size: Size): Promise<void> {
    this.#requireRunning();
    await this.screen.whenDrawn(() => this.screen.resize(size));
    await configure(this.#pty, settingsOf(size));
  }

  get #foregroundGroup(): number | undefined {
    return this.#reader.destroyed ? undefined : factsOf(this.job.pid)?.foreground;
  }

  #requireRunning(): void {
    if (!this.#reader.destroyed) return;
    throw new ComputerError('conflict', "This terminal's program has exited.", {
      hint: '`terminal.read` still shows its screen, and `terminal.open` starts another.',
    });
  }

  /** Returns how many bytes the terminal had room for. */
  #writeSome(bytes: Uint8Array): number {
    if (this.#reader.destroyed) return 0;
    try {
      this.activeAt = performance.now();
      return writeSync(this.#pty.master, bytes);
    } catch (error) {
      if (codeOf(error) === 'EAGAIN' || codeOf(error) === 'EIO') return 0;
      throw error;
    }
  }

  #show(data: Buffer): void {
    for (const show of this.viewers) show(data);
    this.activeAt = performance.now();
    this.#undrawnBytes += data.length;
    if (this.#undrawnBytes > UNDRAWN_BYTES_MAX) this.#reader.pause();
    this.screen.write(data, () => {
      this.#undrawnBytes -= data.length;
      if (this.#undrawnBytes === 0) this.#reader.resume();
    });
  }
}
