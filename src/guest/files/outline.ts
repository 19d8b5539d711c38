/**
 * Sums up each directory of a root in a digest of its entries' names, inodes, sizes and times. The host remembers the
 * digests of the directories that it has found in sync, and so need not hear of their entries again.
 */
import { createHash } from 'node:crypto';
import { lstatSync, readdirSync, type Stats } from 'node:fs';
import { type CallItem, FILE_BATCH_MAX } from '../../wire/calls.js';
import { childOf } from '../../wire/files.js';
import { decodeName, onDisk } from '../../wire/names.js';
import type { IsIgnored } from './ignore-rules.js';
import { takeTurns, UNSETTLED_MS } from './inspect.js';
import type { OpenRoot } from './roots.js';
import { emitFindings, walkEntries } from './scan.js';

/** The walk considers yielding only once per this many entries, since that check costs as much as an entry. */
const ENTRIES_PER_TURN = 128;

const DIGEST_CHARACTERS = 22;

type Outlined = CallItem<'root.outline'>['directories'][number];

/** Throws if the directory cannot be read. The ignore rules are asked only about directories, since they are slow. */
async function summarise(top: string, path: string, isIgnored: IsIgnored) {
  const [absolute, asOf] = [`${top}/${path}`, Date.now()];
  const own = lstatSync(onDisk(path === '' ? top : absolute));
  if (!own.isDirectory()) throw new Error('It is no longer a directory.');
  const names = readdirSync(onDisk(absolute), 'latin1');
  const numbers = new Float64Array(4 * (names.length + 1));
  const [inside, ignored]: [string[], string[]] = [[], []];
  let isSettled = true;
  const note = ({ ino, size, mtimeMs, ctimeMs }: Stats, index: number) => {
    numbers.set([ino, size, mtimeMs, ctimeMs], 4 * index);
    isSettled &&= asOf - ctimeMs >= UNSETTLED_MS;
  };
  note(own, names.length);
  for (const [index, raw] of names.entries()) {
    const child = childOf(path, /[\x80-\xff]/.test(raw) ? decodeName(Buffer.from(raw, 'latin1')) : raw);
    const stats = lstatSync(onDisk(`${top}/${child}`), { throwIfNoEntry: false });
    if (stats) note(stats, index);
    if (stats?.isDirectory()) (isIgnored(child, true) ? ignored : inside).push(child);
    if (index % ENTRIES_PER_TURN === 0) await takeTurns();
  }
  const hash = createHash('sha256')
    .update(JSON.stringify([names, ignored]))
    .update(numbers);
  const digest = isSettled ? hash.digest('base64url').slice(0, DIGEST_CHARACTERS) : null;
  return { digest, entries: names.length, inside, ignored };
}

/** Parents come before their children. */
export async function outline(
  { directory, rules, watcher }: OpenRoot,
  emit: (item: CallItem<'root.outline'>) => Promise<void>,
): Promise<void> {
  watcher?.hints.forget(['']);
  const [isIgnored, waiting] = [rules.matcher(), ['']];
  const directories: Outlined[] = [];
  const add = async (outlined: Outlined) => {
    if (directories.push(outlined) === FILE_BATCH_MAX) await emit({ directories: directories.splice(0) });
  };
  for (const path of waiting) {
    const found = await summarise(directory, path, isIgnored).catch(() => undefined);
    if (!found) {
      await add({ path, digest: null });
      continue;
    }
    watcher?.watches.ensure(path);
    await add({ path, digest: found.digest, entries: found.entries });
    for (const ignored of found.ignored) await add({ path: ignored, digest: null });
    for (const child of found.inside) waiting.push(child);
  }
  await emit({ directories });
}

/** Each digest is taken before the entries. So whatever changes in between spoils the digest, and is seen again. */
export async function listDirectories(
  root: OpenRoot,
  paths: string[],
  emit: (item: CallItem<'root.list'>) => Promise<void>,
): Promise<void> {
  const isIgnored = root.rules.matcher();
  for (const path of paths) {
    const { digest = null } = (await summarise(root.directory, path, isIgnored).catch(() => undefined)) ?? {};
    await emitFindings(walkEntries(root, path, isIgnored), (batch, isLast) =>
      emit({ ...batch, digest: isLast ? digest : undefined }),
    );
  }
}
