import { chmodSync, linkSync, mkdirSync, realpathSync, renameSync, rmdirSync, rmSync, unlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ByteReader } from '../../base/byte-reader.js';
import { codeOf, messageOf } from '../../protocol/errors.js';
import type { CallResult } from '../../wire/calls.js';
import { CHANGED_MEANWHILE, type Obstacle, type Replacement, sameContent } from '../../wire/files.js';
import { decodeName, onDisk } from '../../wire/names.js';
import { contentOf, fingerprintOf, modeOf, statOf, takeTurns } from './inspect.js';
import { flush, stage, stagingPath } from './staging.js';

class Changed extends Error {}

/** Runs `change` with the parent directory of `path` made writable for the moment, as a read-only root needs. */
export function unlocking<T>(path: string, change: () => T): T {
  const parent = statOf(dirname(path));
  if (!parent || modeOf(parent) & 0o200) return change();
  chmodSync(onDisk(dirname(path)), modeOf(parent) | 0o200);
  try {
    return change();
  } finally {
    chmodSync(onDisk(dirname(path)), modeOf(parent));
  }
}

/** Every file's content is flushed before any is moved into place, and the directories are flushed before the reply. */
export async function replace(
  root: string,
  replacements: Replacement[],
  { upload, signal }: { upload: AsyncIterable<Uint8Array>; signal: AbortSignal },
): Promise<CallResult<'root.replace'>> {
  const result: CallResult<'root.replace'> = { made: [], obstacles: [] };
  const reader = new ByteReader(upload);
  const staged = new Map<Replacement, string>();
  const failed = new Set<Replacement>();
  const attempt = async (replacement: Replacement, work: () => Promise<void>) => {
    await work().catch((error: unknown) => {
      signal.throwIfAborted();
      failed.add(replacement);
      result.obstacles.push(obstacleOf(replacement.path, error));
    });
    await takeTurns();
  };

  try {
    for (const [index, replacement] of replacements.entries()) {
      const { content } = replacement;
      if (!content || content.type === 'directory') continue;
      const [path, end] = [stagingPath(), reader.position + content.size];
      staged.set(replacement, path);
      await attempt(replacement, () => stage(path, content, reader, replacement));
      if (index < replacements.length - 1) await reader.pieces(end - reader.position);
    }
    await flush([...staged].flatMap(([{ content }, path]) => (content?.type === 'file' ? path : [])));

    for (const replacement of replacements.filter((one) => !failed.has(one))) {
      await attempt(replacement, async () => {
        const stamp = await swapIn(join(root, replacement.path), replacement, staged.get(replacement) ?? '', signal);
        staged.delete(replacement);
        result.made.push({ path: replacement.path, stamp });
      });
    }
    await flush([...new Set(result.made.map(({ path }) => dirname(join(root, path))))]);
    return result;
  } finally {
    for (const path of staged.values()) rmSync(path, { force: true });
  }
}

/** Resolves to the path's new stamp. */
async function swapIn(
  path: string,
  replacement: Replacement,
  staged: string,
  signal: AbortSignal,
): Promise<string | null> {
  const before = statOf(path);
  if (!sameContent(before && (await contentOf(path, before, signal)), replacement.expected)) throw new Changed();

  // There is no `await` from this check to the swap, which leaves a writer only microseconds to slip in.
  if (decodeName(realpathSync.native(onDisk(dirname(path)), 'buffer')) !== dirname(path)) throw new Changed();
  const ours = staged ? statOf(staged) : undefined;
  const now = before && statOf(path);
  if ((now && fingerprintOf(now)) !== (before && fingerprintOf(before))) throw new Changed();
  unlocking(path, () => swap(onDisk(path), staged, replacement));
  const after = statOf(path);
  if (after?.isDirectory() && modeOf(after) === replacement.content?.mode) return fingerprintOf(after);
  const isUntouched = ours && ours.ino === after?.ino && ours.mtimeNs === after.mtimeNs && ours.mode === after.mode;
  return isUntouched ? fingerprintOf(after) : null;
}

function swap(path: string | Buffer, staged: string, { expected: old, content }: Replacement): void {
  const wasDirectory = old?.type === 'directory';
  if (content?.type === 'directory') {
    if (old && !wasDirectory) unlinkSync(path);
    if (!wasDirectory) mkdirSync(path);
    chmodSync(path, content.mode);
  } else if (!content) (wasDirectory ? rmdirSync : unlinkSync)(path);
  else if (old && !wasDirectory) renameSync(staged, path);
  else {
    if (wasDirectory) rmdirSync(path);
    // Unlike a rename, a link fails if someone has just taken the name.
    linkSync(staged, path);
    unlinkSync(staged);
  }
}

function obstacleOf(path: string, error: unknown): Obstacle {
  const code = codeOf(error);
  if (error instanceof Changed || ['ENOENT', 'ENOTDIR', 'ENOTEMPTY', 'EEXIST'].includes(code ?? ''))
    return { path, reason: 'busy', detail: CHANGED_MEANWHILE };
  return { path, reason: 'failed', detail: `it cannot be written (${code ?? messageOf(error)})`.slice(0, 256) };
}
