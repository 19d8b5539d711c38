import { randomBytes } from 'node:crypto';
import type { Command } from 'commander';
import type { Client } from '../../src/client/index.js';
import { ComputerError, ignoring } from '../../src/protocol/errors.js';
import { type TenantFlags, tenantCommand } from './arguments.js';
import { withClient } from './connect.js';
import { printable, report } from './output.js';

type ShellFlags = TenantFlags & { terminal?: string; run?: string; cwd?: string };

/** Ctrl+], as in telnet. */
const DETACH = 0x1d;
const END_OF_INPUT = 0x04;

/** Undoes what a full-screen program may have left on: its own screen, the mouse, pasting, and a hidden cursor. */
const RESTORE = '\x1b[?1047l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?2004l\x1b[?1l\x1b[?25h\x1b[0m';

export function addShellCommand(program: Command): void {
  tenantCommand(program, 'shell')
    .description('open an interactive shell as a Bot, and exit as it does; Ctrl+] leaves it running')
    .option('--terminal <id>', 'join this terminal, or start it under this name')
    .option('--cwd <dir>', 'absolute, or relative to where it would start')
    .option('--run <id>', "start in this run's directory")
    .action((userId: string, flags: ShellFlags) => withClient(flags, (client) => shell(client, userId, flags)));
}

async function shell(client: Client, userId: string, flags: ShellFlags): Promise<void> {
  const { stdin, stdout } = process;
  const terminalId = flags.terminal ?? `shell-${randomBytes(3).toString('hex')}`;
  const ids = { userId, botId: flags.bot, forkId: flags.fork, terminalId };
  const size = () => ({ cols: Math.min(stdout.columns, 1000), rows: Math.min(stdout.rows, 500) });
  const hasSize = stdout.isTTY && stdout.columns > 1 && stdout.rows > 0;
  const resize = () => client.terminal.resize({ ...ids, ...size() });
  const opened = await client.terminal
    .open({ ...ids, ...(hasSize && size()), cwd: flags.cwd, runId: flags.run })
    .catch((error: unknown) =>
      error instanceof ComputerError && !error.reason ? ignoring('conflict')(error) : Promise.reject(error),
    );
  if (!opened && hasSize) await resize();
  stdout.on('resize', () => resize().catch(() => {}));

  const left = new AbortController();
  let isDetached = false;
  async function* upload() {
    for await (const bytes of stdin as AsyncIterable<Buffer>) {
      const end = stdin.isTTY ? bytes.indexOf(DETACH) : -1;
      yield end < 0 ? bytes : bytes.subarray(0, end);
      isDetached = end >= 0;
      if (isDetached) return left.abort();
    }
    yield Uint8Array.of(END_OF_INPUT);
  }
  for (const signal of ['SIGHUP', 'SIGTERM', 'SIGINT']) process.on(signal, () => left.abort());
  if (stdin.isTTY) stdin.setRawMode(true);
  try {
    for await (const { bytes } of client.terminal.attach(ids, { upload: upload(), signal: left.signal }))
      if (!flags.json) await new Promise((resolve) => stdout.write(bytes, resolve));
  } catch (error) {
    if (!left.signal.aborted) throw error;
  } finally {
    if (stdout.isTTY) stdout.write(RESTORE);
    if (stdin.isTTY && !stdin.destroyed) stdin.setRawMode(false);
  }

  // A terminal that has no name of the caller's would be left behind for ever.
  const isKept = isDetached || flags.terminal !== undefined;
  const result = await (isKept ? client.terminal.read(ids) : client.terminal.close(ids));
  if (flags.json) report(flags, result, '');
  if (isDetached) console.error(`\ncomputerd: join it again with --terminal ${printable(terminalId)}.`);
  process.exitCode = result.exitCode ?? 0;
}
