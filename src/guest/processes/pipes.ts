/**
 * Real pipes for a command's output. Node would give the command sockets, on which `> /dev/stderr` fails, and which
 * cannot be read to the end synchronously when the command exits.
 */
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { closeSync, constants, openSync, readSync, unlinkSync } from 'node:fs';
import { Socket } from 'node:net';
import { promisify } from 'node:util';
import { KiB, MiB } from '../../base/units.js';
import { RUN_DIRECTORY } from '../../wire/guest.js';
import { noteDeaths } from './exit-status.js';

/** Node cannot make a pipe, so FIFOs are made this many at a time to spread the cost of running `mkfifo`. */
const FIFO_BATCH = 128;

/** The largest buffer that an unprivileged process can give a pipe. */
const PIPE_BYTES_MAX = MiB;

const fifos: string[] = [];
let making: Promise<void> | undefined;

async function takeFifo(): Promise<string> {
  for (;;) {
    const path = fifos.pop();
    if (path) return path;
    making ??= makeFifos().finally(() => {
      making = undefined;
    });
    await making;
  }
}

async function makeFifos(): Promise<void> {
  const paths = Array.from({ length: FIFO_BATCH }, () => `${RUN_DIRECTORY}/pipe-${randomUUID()}`);
  await promisify(execFile)('mkfifo', paths);
  fifos.push(...paths);
}

export interface OutputPipe {
  /** The descriptor for the child. Call `handedOver` once the spawn has succeeded or failed. */
  writeEnd: number;
  handedOver(): void;
  /** Synchronously delivers all that has been written so far. Returns `ended` once no writer is left. */
  flush(): 'open' | 'ended';
}

/** The pipe is read until its last writer has gone, so a process that was left in the background can still print. */
export async function openOutputPipe(onData: (data: Buffer) => void, onClose = () => {}): Promise<OutputPipe> {
  const path = await takeFifo();
  const readEnd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  const writeEnd = openSync(path, constants.O_WRONLY);
  unlinkSync(path);
  const reader = new Socket({ fd: readEnd, readable: true, writable: false });
  reader
    .on('data', onData)
    .on('end', noteDeaths)
    .on('close', onClose)
    .on('error', () => {});
  return {
    writeEnd,
    handedOver: () => closeSync(writeEnd),
    flush() {
      for (let flushed = 0; !reader.destroyed && flushed < PIPE_BYTES_MAX; ) {
        const data = readAvailable(readEnd);
        if (!data?.length) return data ? 'ended' : 'open';
        flushed += data.length;
        onData(data);
      }
      return reader.destroyed ? 'ended' : 'open';
    },
  };
}

/** An empty buffer at EOF, and undefined if no data is available now. */
function readAvailable(file: number): Buffer | undefined {
  const buffer = Buffer.allocUnsafe(64 * KiB);
  try {
    return buffer.subarray(0, readSync(file, buffer));
  } catch {
    return undefined;
  }
}
