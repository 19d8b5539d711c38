/** Finds in `/proc` the writes in progress that a file's timestamps do not show. */
import { type BigIntStats, constants, readdirSync, readlinkSync, statSync } from 'node:fs';
import { HOME, WORKSPACE } from '../../wire/guest.js';
import { decodeName } from '../../wire/names.js';
import { readProc, userProcesses } from '../processes/tree.js';
import { takeTurns } from './inspect.js';

const SHARED_MAPPING = new RegExp(`^\\S+ .w.s \\S+ \\S+ (\\d+) +((?:${HOME}|${WORKSPACE})/.*)$`, 'gm');
const ACCESS_MODE = 0o3;
const STANDARD_ERROR = 2;

/** A file that someone is rewriting in place counts as whole once it has been left alone for this long. */
const REWRITE_QUIET_MS = 300;

/** A process that has a file open or mapped for writing. */
export interface Writer {
  pid: number;
  /** Absolute. */
  path: string;
  inode: bigint;
  /** A write through a mapping may leave every timestamp unchanged. */
  how: 'mapped' | 'appending' | 'positioned';
  /** Where its next write goes, unless that names a position. */
  position: bigint;
  /** The file is its standard output or error. */
  isOutput?: boolean;
  hasLock?: boolean;
}

function mappingsOf(pid: number): Writer[] {
  const maps = readProc(pid, 'maps');
  if (!maps.includes(HOME) && !maps.includes(WORKSPACE)) return [];
  return [...maps.matchAll(SHARED_MAPPING)].map(([, inode = '', name = '']) => {
    const path = decodeName(Buffer.from(name, 'latin1'));
    return { pid, path, inode: BigInt(inode), how: 'mapped', position: 0n };
  });
}

/** What a link in `/proc/PID` points to. Empty if the process has ended or hides its files. */
export function linkOf(pid: number, name: string): string {
  try {
    return decodeName(readlinkSync(`/proc/${pid}/${name}`, 'buffer'));
  } catch {
    return '';
  }
}

function* descriptorsOf(pid: number, directory: string): Generator<Writer> {
  try {
    for (const descriptor of readdirSync(`/proc/${pid}/fd`)) {
      const path = linkOf(pid, `fd/${descriptor}`);
      if (!path.startsWith(`${directory}/`)) continue;
      const info = readProc(pid, `fdinfo/${descriptor}`);
      const [, position = '0', octal = '0'] = /^pos:\s*(\d+)\nflags:\s*(\d+)/.exec(info) ?? [];
      const flags = Number.parseInt(octal, 8);
      const stats = statSync(`/proc/${pid}/fd/${descriptor}`, { bigint: true, throwIfNoEntry: false });
      if (!(flags & ACCESS_MODE) || !stats?.isFile() || stats.nlink === 0n) continue;
      yield {
        pid,
        path,
        inode: stats.ino,
        how: flags & constants.O_APPEND ? 'appending' : 'positioned',
        position: BigInt(position),
        isOutput: Number(descriptor) <= STANDARD_ERROR,
        hasLock: /^lock:/m.test(info),
      };
    }
  } catch {
    // The process has ended, or hides its files.
  }
}

/** The inodes that are mapped for writing. */
export async function mappedInodes(): Promise<Set<bigint>> {
  const inodes = new Set<bigint>();
  for (const { pid } of userProcesses()) {
    for (const { inode } of mappingsOf(pid)) inodes.add(inode);
    await takeTurns();
  }
  return inodes;
}

/** Who was writing to the files below a directory at one moment. */
export class Writers {
  readonly #byInode = new Map<bigint, Writer[]>();

  private constructor(readonly all: Writer[]) {
    for (const writer of all) this.#byInode.set(writer.inode, [...(this.#byInode.get(writer.inode) ?? []), writer]);
  }

  static async below(directory: string): Promise<Writers> {
    const found: Writer[][] = [];
    for (const { pid } of userProcesses()) {
      found.push([...mappingsOf(pid), ...descriptorsOf(pid, directory)]);
      await takeTurns();
    }
    return new Writers(found.flat());
  }

  of({ ino }: BigIntStats): Writer[] {
    return this.#byInode.get(ino) ?? [];
  }

  isMapped(stats: BigIntStats): boolean {
    return this.of(stats).some(({ how }) => how === 'mapped');
  }

  /** Whether the file is open for writing, and only in a way that cannot change the bytes that it has. */
  isAppendedTo(stats: BigIntStats): boolean {
    return this.of(stats).length > 0 && this.of(stats).every(({ how }) => how === 'appending');
  }

  /** Whether no writer stands before the end that the file had at the time of `stats`. */
  areAtEnd(stats: BigIntStats): boolean {
    return this.of(stats).every(({ how, position }) => how === 'appending' || position >= stats.size);
  }

  /** Whether a writer has only just got partway through rewriting the file from its start. */
  isMidway(stats: BigIntStats): boolean {
    const isInside = ({ how, position }: Writer) => how === 'positioned' && position > 0 && position < stats.size;
    return isFresh(stats) && this.of(stats).some(isInside);
  }
}

export function isFresh(stats: BigIntStats): boolean {
  return stats.isFile() && Date.now() - Number(stats.ctimeMs) < REWRITE_QUIET_MS;
}
