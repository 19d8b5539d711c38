/** Reads which paths git tracks. Running git for that could execute programs that the repository's config names. */
import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { LRUCache } from 'lru-cache';
import { KiB, MiB } from '../../base/units.js';
import { parentOf } from '../../wire/files.js';
import { decodeName, onDisk } from '../../wire/names.js';
import { fingerprintOf, peek } from './inspect.js';

const INDEX_BYTES_MAX = 256 * MiB;
const POINTER_BYTES_MAX = 8 * KiB;

/** The paths of the indexes that were read last are kept, up to this many in all. */
const CACHED_PATHS_MAX = 1_000_000;

// See gitformat-index(5).
const HEADER_BYTES = 12;
const STAT_BYTES = 40;
const HASH_BYTES = [20, 32];
const EXTENDED_FLAG = 0x4000;
const LENGTH_MASK = 0xfff;

const cache = new LRUCache<string, { fingerprint: string; paths: Set<string> }>({
  maxSize: CACHED_PATHS_MAX,
  sizeCalculation: ({ paths }) => Math.min(paths.size + 1, CACHED_PATHS_MAX),
});

/** The paths that a repository with its working tree at `top` tracks, and the directories above them. */
export function trackedIn(top: string): ReadonlySet<string> | undefined {
  try {
    const gitDirectory = gitDirectoryOf(top);
    const stats = gitDirectory && peek(join(gitDirectory, 'index'));
    if (!stats) return undefined;
    const [cached, fingerprint] = [cache.get(gitDirectory), fingerprintOf(stats)];
    if (cached?.fingerprint === fingerprint) return cached.paths;
    const paths = new Set<string>();
    // A split index keeps most of its entries in a shared one.
    for (const file of readdirSync(onDisk(gitDirectory)).filter((name) => /^(index$|sharedindex\.)/.test(name))) {
      for (let path of namesIn(read(join(gitDirectory, file), INDEX_BYTES_MAX)))
        for (; path !== '' && !paths.has(path); path = parentOf(path)) paths.add(path);
    }
    cache.set(gitDirectory, { fingerprint, paths });
    return paths;
  } catch {
    // The scan reports a repository that cannot be read.
    return undefined;
  }
}

/** In a linked worktree or a submodule, `.git` is a file that names the directory. */
function gitDirectoryOf(top: string): string | undefined {
  const path = join(top, '.git');
  const stats = peek(path);
  if (!stats?.isFile()) return stats && path;
  const [, named] = /^gitdir: (.+)/.exec(decodeName(read(path, POINTER_BYTES_MAX))) ?? [];
  return named && resolve(top, named);
}

function read(path: string, bytesMax: number): Buffer {
  const stats = peek(path);
  return stats?.isFile() && stats.size <= bytesMax ? readFileSync(onDisk(path)) : Buffer.alloc(0);
}

/** An index does not say how long its hashes are. With the wrong length, the names' lengths do not match. */
function namesIn(index: Buffer): string[] {
  if (index.length < HEADER_BYTES || index.toString('latin1', 0, 4) !== 'DIRC') return [];
  for (const hashBytes of HASH_BYTES) {
    const names = parse(index, hashBytes);
    if (names) return names;
  }
  return [];
}

function parse(index: Buffer, hashBytes: number): string[] | undefined {
  const isCompressed = index.readUInt32BE(4) === 4;
  const names: string[] = [];
  let name: Buffer = Buffer.alloc(0);
  for (let start = HEADER_BYTES, left = index.readUInt32BE(8); left > 0; left--) {
    let at = start + STAT_BYTES + hashBytes;
    if (at + 2 > index.length) return undefined;
    const flags = index.readUInt16BE(at);
    at += flags & EXTENDED_FLAG ? 4 : 2;
    // A compressed name begins with how many bytes to drop from the end of the one before it.
    let dropped = -1;
    for (let byte = 0x80; isCompressed && byte & 0x80; dropped = (dropped + 1) * 0x80 + (byte & 0x7f))
      byte = index[at++] ?? 0;
    const end = index.indexOf(0, at);
    if (end < 0 || dropped > name.length) return undefined;
    const own = index.subarray(at, end);
    name = isCompressed ? Buffer.concat([name.subarray(0, name.length - dropped), own]) : own;
    if (Math.min(name.length, LENGTH_MASK) !== (flags & LENGTH_MASK)) return undefined;
    names.push(decodeName(name));
    start = isCompressed ? end + 1 : start + ((end - start + 8) & ~7);
  }
  return names;
}
