/**
 * Starts commands from a small process that stays. Forking the guest itself would take milliseconds, and make it fault in
 * each page that it writes to afterwards. The launcher is part of the guest: if it dies, so does the guest.
 */
import { spawn } from 'node:child_process';
import { constants } from 'node:os';
import { createInterface } from 'node:readline';
import { getSystemErrorName } from 'node:util';
import { LAUNCHER_SCRIPT } from './launcher-script.js';
import { ownPids } from './tree.js';

export interface Launch {
  argv: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  stdio: (number | 'ignore')[];
}

interface Launched {
  pid: number;
  /** As `waitpid` gives it. */
  status: Promise<number>;
}

const starting: { resolve(launched: Launched): void; reject(error: Error): void }[] = [];
const running = new Map<number, (status: number) => void>();

function receive(line: string): void {
  const [word, first, second] = line.split(' ');
  const number = Number(first);
  if (word === 'started') {
    starting.shift()?.resolve({ pid: number, status: new Promise((resolve) => running.set(number, resolve)) });
  } else if (word === 'failed') {
    const code = getSystemErrorName(-number);
    starting.shift()?.reject(Object.assign(new Error(code), { code }));
  } else {
    running.get(number)?.(Number(second));
    running.delete(number);
  }
}

const launcher = spawn('/usr/bin/perl', ['-e', LAUNCHER_SCRIPT], {
  cwd: '/',
  env: {},
  stdio: ['pipe', 'pipe', 'inherit'],
  detached: true,
});
if (launcher.pid) ownPids.add(launcher.pid);
launcher.on('exit', (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code || 1));
launcher.stdin.on('error', () => {});
createInterface(launcher.stdout).on('line', receive);
// A command may stop its parent, or every process.
for (const signal of ['SIGCHLD', 'SIGCONT']) process.on(signal, () => launcher.kill('SIGCONT'));

/**
 * Starts a command in its own session, as the kernel's first choice when memory runs out. It has its copies of `stdio` by the
 * time that this resolves.
 */
export function launch({ argv, cwd, env, stdio }: Launch): Promise<Launched> {
  const files = stdio.map((file) => (file === 'ignore' ? '/dev/null' : `/proc/${process.pid}/fd/${file}`));
  const variables = Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
  const fields = [cwd, ...files, String(variables.length), ...variables, ...argv];
  if (fields.some((field) => field.includes('\0'))) throw new Error('It has a zero byte.');
  const request = Buffer.from(`size${fields.join('\0')}\0`);
  request.writeUInt32BE(request.length - 4);
  launcher.stdin.write(request);
  return new Promise((resolve, reject) => starting.push({ resolve, reject }));
}
