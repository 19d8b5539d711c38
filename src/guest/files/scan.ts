import { isUtf8 } from 'node:buffer';
import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as yieldTurn } from 'node:timers/promises';
import { inParallel } from '../../protocol/async.js';
import { codeOf, messageOf } from '../../protocol/errors.js';
import { type CallItem, type CallResult, FILE_BATCH_MAX } from '../../wire/calls.js';
import { ancestorsOf, isWithin, type Obstacle } from '../../wire/files.js';
import { contentOf, stampOf, statOf, typeOf } from './inspect.js';

type Batch = CallItem<'root.scan'>;
type Finding = Batch['entries'][number] | Obstacle;

/** Synchronous calls are several times cheaper than asynchronous ones. Yielding this often keeps input responsive. */
const ENTRIES_PER_TURN = 100;

const HASHING_WIDTH = 3;

function unreadable(path: string, error: unknown): Obstacle[] {
  const code = codeOf(error);
  if (code === 'ENOENT' || code === 'ENOTDIR') return [];
  return [{ path, problem: `it cannot be read (${code ?? messageOf(error)})`.slice(0, 256), harmless: false }];
}

function* visit(root: string, path: string, deep: boolean): Generator<Finding> {
  try {
    const stats = lstatSync(join(root, path), { bigint: true });
    if (!typeOf(stats)) return yield { path, problem: 'it is a FIFO, a socket or a device', harmless: true };
    if (path !== '') yield { path, stamp: stampOf(stats) };
    if (!deep || !stats.isDirectory()) return;
    for (const name of readdirSync(join(root, path), 'buffer')) {
      const child = join(path, name.toString());
      if (isUtf8(name)) yield* visit(root, child, true);
      else yield { path: child, problem: 'its name is not valid UTF-8', harmless: false };
    }
  } catch (error) {
    yield* unreadable(path, error);
  }
}

/** Widens each scope to the first ancestor that is no longer a directory, and drops those inside another. */
async function widen(root: string, scopes: string[]): Promise<string[]> {
  const widened = new Set<string>();
  for (const scope of scopes) {
    let top = scope;
    for (const ancestor of ancestorsOf(scope)) {
      if ((await statOf(join(root, ancestor)).catch(() => undefined))?.isDirectory()) continue;
      top = ancestor;
      break;
    }
    widened.add(top);
  }
  return [...widened].filter((scope) => scope === '' || !isWithin(ancestorsOf(scope).at(-1) ?? '', widened));
}

export async function scan(root: string, wanted: string[], emit: (batch: Batch) => Promise<void>): Promise<string[]> {
  const scopes = await widen(root, wanted);
  const walks = [
    ...[...new Set(scopes.flatMap(ancestorsOf))].map((ancestor) => visit(root, ancestor, false)),
    ...scopes.map((scope) => visit(root, scope, true)),
  ];
  let batch: Batch = { entries: [], obstacles: [] };
  let count = 0;
  for (const walk of walks) {
    for (const finding of walk) {
      if ('problem' in finding) batch.obstacles.push(finding);
      else batch.entries.push(finding);
      if (++count % ENTRIES_PER_TURN === 0) await yieldTurn();
      if (count % FILE_BATCH_MAX !== 0) continue;
      await emit(batch);
      batch = { entries: [], obstacles: [] };
    }
  }
  await emit(batch);
  return scopes;
}

export async function describe(
  root: string,
  paths: string[],
  fileBytesMax: number,
): Promise<CallResult<'root.describe'>> {
  const result: CallResult<'root.describe'> = { entries: [], obstacles: [] };
  await inParallel(paths, HASHING_WIDTH, async (path) => {
    try {
      const stats = await statOf(join(root, path));
      if (stats && stats.size > fileBytesMax) {
        result.obstacles.push({
          path,
          problem: `it is larger than the limit of ${fileBytesMax} bytes`,
          harmless: false,
        });
        return;
      }
      // The stamp is from before the read, so a change during the read shows at the next scan.
      if (stats)
        result.entries.push({ path, stamp: stampOf(stats), content: await contentOf(join(root, path), stats) });
    } catch (error) {
      result.obstacles.push(...unreadable(path, error));
    }
  });
  return result;
}
