// What must never show in a store. `write-backup.mjs` stores all of it.
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { cutBytes } from '../../src/wire/cutting.js';

const lines = (line, size) => Buffer.alloc(size, `${line}\n`);
const LARGE = [lines('canarylarge', 2_500_000), lines('canarytree', 1_500_000)];
const CONTENTS = ['canarytext', 'canaryinside\n', 'canaryhome\n', ...LARGE, ...LARGE.flatMap(cutBytes)];

const CANARIES = [
  ...'bot project name.txt text large label tree file inside home rc'.split(' ').map((word) => `canary${word}`),
  ...CONTENTS.map((bytes) => createHash('sha256').update(bytes).digest()).flatMap((hash) => [
    hash,
    hash.toString('hex'),
  ]),
];

/** Takes pairs of a key and its bytes. */
export function canariesIn(objects) {
  const all = Buffer.concat([...objects].flatMap(([key, bytes]) => [Buffer.from(key), bytes]));
  return CANARIES.filter((canary) => all.includes(canary)).map((canary) => canary.toString('hex'));
}

/** The objects of a disk store, and its directories as objects without bytes. */
export function objectsAt(directory) {
  return readdirSync(directory, { recursive: true, withFileTypes: true }).map((entry) => {
    const path = join(entry.parentPath, entry.name);
    return [path.slice(directory.length + 1), entry.isFile() ? readFileSync(path) : Buffer.alloc(0)];
  });
}
