/** Pseudo-terminals without a native module. Perl, which every Debian has, makes the two calls that Node cannot. */
import { execFile, spawn } from 'node:child_process';
import { closeSync, constants, openSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { ComputerError, messageOf } from '../../protocol/errors.js';

/** TIOCSPTLCK unlocks the terminal's other end, and TIOCGPTN gives its number. */
const UNLOCK = `open(my $master, '+<&=3') or die; my $word = pack('i', 0);
  ioctl($master, 0x40045431, $word) and ioctl($master, 0x80045430, $word) or die; print unpack('i', $word)`;

export interface Pty {
  /** The guest's end, which never blocks. */
  master: number;
  /** The program's end. */
  slave: number;
  path: string;
}

/** Resolves to what `stty` has printed. */
export async function configure({ path }: Pick<Pty, 'path'>, settings: string[]): Promise<string> {
  return (await promisify(execFile)('/usr/bin/stty', ['-F', path, ...settings])).stdout;
}

/** Whether the kernel collects the input in lines, and not the program. */
export async function isEditingLines(pty: Pty): Promise<boolean> {
  return /\sicanon\s/.test(await configure(pty, ['-a']));
}

/** `settings` are those of `stty`. */
export async function openPty(settings: string[]): Promise<Pty> {
  const { O_RDWR, O_NOCTTY, O_NONBLOCK } = constants;
  const opened: number[] = [];
  try {
    const master = openSync('/dev/ptmx', O_RDWR | O_NOCTTY | O_NONBLOCK);
    opened.push(master);
    const perl = spawn('/usr/bin/perl', ['-e', UNLOCK], { env: {}, stdio: ['ignore', 'pipe', 'ignore', master] });
    const path = `/dev/pts/${await text(perl.on('error', () => {}).stdout as Readable)}`;
    const slave = openSync(path, O_RDWR | O_NOCTTY);
    opened.push(slave);
    await configure({ path }, settings);
    return { master, slave, path };
  } catch (cause) {
    for (const file of opened) closeSync(file);
    throw new ComputerError('limit-exceeded', `The Computer cannot open another terminal: ${messageOf(cause)}`, {
      cause,
    });
  }
}
