/** Keeps the scanner's tree on the volume, so that the next guest need not read every file again. */
import { createReadStream, createWriteStream } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import { HOME, OWN_DIRECTORY } from '../../wire/guest.js';
import { STAGING, stagingPath } from '../files/staging.js';
import type { Found, Tree } from './walk.js';

/** The number in the name must rise whenever `Found` or the making of its entry changes. */
const SAVED = `${HOME}/${OWN_DIRECTORY}/tree-1.jsonl`;

/** A line has at most this many rows, so that parsing it does not hold up input. */
const ROWS_PER_LINE = 256;

/** A directory's row is followed by the rows of its children. */
type Row = [depth: number, name: string, found: Omit<Found, 'children'>];

function* rowsOf(tree: Tree, depth = 0): Generator<Row> {
  for (const [name, { children, ...found }] of tree) {
    yield [depth, name, found];
    if (children) yield* rowsOf(children, depth + 1);
  }
}

function* linesOf(tree: Tree): Generator<string> {
  const rows: Row[] = [];
  for (const row of rowsOf(tree)) if (rows.push(row) === ROWS_PER_LINE) yield `${JSON.stringify(rows.splice(0))}\n`;
  yield JSON.stringify(rows);
}

/** A failure, as on a full disk, only costs the next guest time. */
export async function saveTree(tree: Tree): Promise<void> {
  const staged = stagingPath();
  try {
    await mkdir(STAGING, { recursive: true });
    await pipeline(linesOf(tree), createWriteStream(staged, { flush: true }));
    await rename(staged, SAVED);
  } catch {
    await rm(staged, { force: true });
  }
}

/** Empty if no tree was saved, or if it is damaged. */
export async function loadTree(): Promise<Tree> {
  const tree: Tree = new Map();
  const levels = [tree];
  try {
    for await (const line of createInterface(createReadStream(SAVED)))
      for (const [depth, name, found] of JSON.parse(line) as Row[]) {
        const children = found.type === 'directory' ? new Map() : undefined;
        levels[depth]?.set(name, { ...found, children });
        if (children) levels[depth + 1] = children;
      }
    return tree;
  } catch {
    return new Map();
  }
}
