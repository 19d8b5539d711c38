/**
 * Real pipes for a command's output. Node would give the command sockets, on which `> /dev/stderr` fails, and which
 * cannot be read to the end synchronously when the command exits.
 */
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { closeSync, constants, openSync, readSync, unlinkSync } from 'node:fs';
import { Socket } from 'node:net';
import { ReadStream } from 'node:tty';
import { promisify } from 'node:util';
import { KiB, MiB } from '../../base/units.js';
import { codeOf, ignoring } from '../../protocol/errors.js';
import { RUN_DIRECTORY } from '../../wire/guest.js';
import { openPty } from './pty.js';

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
  await promisify(execFile)('/usr/bin/mkfifo', paths);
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
  const reader = new Socket({ fd: readEnd, readable: true, writable: false }).on('close', onClose);
  return { writeEnd, handedOver: () => closeSync(writeEnd), flush: readAll(reader, readEnd, onData) };
}

/**
 * Like `openOutputPipe`, but programs take it for a terminal, and so print each line at once. All Computers of a host share
 * its supply of terminals, so a pipe has to do when that has run out.
 */
export async function openPromptOutput(onData: (data: Buffer) => void, onClose: () => void): Promise<OutputPipe> {
  const pty = await openPty(['-opost']).catch(ignoring('limit-exceeded'));
  if (!pty) return openOutputPipe(onData, onClose);
  const { master, slave } = pty;
  const reader = new ReadStream(master).on('close', onClose);
  return { writeEnd: slave, handedOver: () => closeSync(slave), flush: readAll(reader, master, onData) };
}

/** Starts reading, and returns the `flush` of an `OutputPipe`. */
export function readAll(reader: Socket, file: number, onData: (data: Buffer) => void): OutputPipe['flush'] {
  const flush = () => {
    for (let flushed = 0; !reader.destroyed && flushed < PIPE_BYTES_MAX; ) {
      const data = readAvailable(file);
      if (!data?.length) return data ? 'ended' : 'open';
      flushed += data.length;
      onData(data);
    }
    return reader.destroyed ? 'ended' : 'open';
  };
  reader
    .on('data', onData)
    // Node takes a terminal's hang-up for its end, although more may be waiting to be read.
    .prependListener('end', flush)
    .on('error', () => {});
  return flush;
}

/** An empty buffer at EOF, and undefined if no data is available now. A terminal's EOF is the error EIO. */
function readAvailable(file: number): Buffer | undefined {
  const buffer = Buffer.allocUnsafe(64 * KiB);
  try {
    return buffer.subarray(0, readSync(file, buffer));
  } catch (error) {
    return codeOf(error) === 'EIO' ? Buffer.alloc(0) : undefined;
  }
}
