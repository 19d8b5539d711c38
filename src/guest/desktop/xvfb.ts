import { type ChildProcess, spawn } from 'node:child_process';
import { mkdir, rm, statfs } from 'node:fs/promises';
import { ComputerError } from '../../protocol/errors.js';
import type { Size } from '../../protocol/fields.js';
import { displaySocket } from '../x/connection.js';

const HEADER_BYTES_MAX = 8192;
const COMPLAINT_CHARACTERS_MAX = 1000;

export interface Xvfb {
  process: ChildProcess;
  framebufferPath: string;
}

/** Resolves once the server accepts connections. */
export async function startXvfb(number: number, { width, height }: Size): Promise<Xvfb> {
  const directory = `/dev/shm/computerd-display-${number}`;
  // A server that was killed leaves these behind.
  await Promise.all(
    [directory, displaySocket(number), `/tmp/.X${number}-lock`].map((path) =>
      rm(path, { recursive: true, force: true }),
    ),
  );
  await Promise.all([directory, '/tmp/.X11-unix'].map((path) => mkdir(path, { recursive: true })));

  const { bavail, bsize } = await statfs(directory);
  if (bavail * bsize < width * height * 4 + HEADER_BYTES_MAX) {
    throw new ComputerError('limit-exceeded', "The Computer's /dev/shm has no room for another display.", {
      hint: 'Free a desktop with `desktop.close`, or raise `resources.shmMiB`.',
    });
  }

  const args = [
    [`:${number}`, '-screen', '0', `${width}x${height}x24`, '-dpi', '96'],
    ['-fbdir', directory, '-nocursor'],
    // With an abstract socket, clients could bypass the filter during a takeover.
    ['-nolisten', 'tcp', '-nolisten', 'local'],
    ['-noreset', '-s', '0', '-displayfd', '1'],
  ].flat();
  const server = spawn('/usr/bin/Xvfb', args, { argv0: 'Xvfb', stdio: ['ignore', 'pipe', 'pipe'], detached: true });
  let complaint = '';
  server.stderr?.on('data', (data: Buffer) => {
    complaint = (complaint + data.toString()).slice(-COMPLAINT_CHARACTERS_MAX);
  });
  await new Promise((resolve, reject) => {
    const fail = (why: string, hint?: string) =>
      reject(new ComputerError('provider-failure', `Xvfb did not start: ${why}`, { hint }));
    server.stdout?.once('data', resolve);
    server.on('error', (error) => fail(error.message, "The Computer's image needs the package xvfb."));
    server.on('close', (code, signal) => fail(`it ended with ${signal ?? code}. ${complaint.trim()}`));
  });
  return { process: server, framebufferPath: `${directory}/Xvfb_screen0` };
}
