/** The messages between the host and the guest about the files in a durable root. */
import { hash } from 'node:crypto';
import * as z from 'zod';

/** A relative path with no empty, `.` or `..` segment. */
export const relativePath = z
  .string()
  .max(4096)
  .refine((path) => path.isWellFormed() && !path.includes('\0'))
  .refine((path) => path.split('/').every((segment) => segment !== '' && segment !== '.' && segment !== '..'));

/** What is at a path. A link's bytes are its target, and a directory has none. */
export const content = z.object({
  type: z.enum(['file', 'symlink', 'directory']),
  hash: z.string().regex(/^[0-9a-f]{64}$/),
  size: z.int().min(0),
  mode: z.int().min(0).max(0o777),
});
export type Content = z.infer<typeof content>;

/**
 * A digest of inode, size, mtime and ctime: while the stamp is unchanged, so is the content. It is null for a file that
 * changed so recently that another change could still get the same times.
 */
export const stamp = z.string().max(128).nullable();

/**
 * A path that the sync skips. The reasons `ignored` and `special` (a FIFO, for example) do not make the sync a failure.
 */
export const obstacle = z.object({
  path: z.string().max(8192),
  reason: z.enum(['failed', 'limit-exceeded', 'busy', 'special', 'ignored']),
  detail: z.string().max(256),
});
export type Obstacle = z.infer<typeof obstacle>;

export const listed = z.object({ path: relativePath, stamp });

/** What is at a path, and the stamp and the time that the path had when it was hashed. */
export const described = listed.extend({ content, modifiedAtMs: z.number() });

/**
 * What a root's watcher has seen. `ageMs` is the age of the oldest change in `paths`, and `heldMs` that of the oldest
 * change which the watcher still holds back.
 */
export interface Changes {
  paths: string[];
  ageMs: number;
  heldMs?: number;
}

/**
 * Puts `content` at the path, or without `content` removes the path. Nothing is done if the path differs from
 * `expected`. A file gets the time `modifiedAtMs`, or else `writtenAtMs`, which is by the host's clock.
 */
export const replacement = z.object({
  path: relativePath,
  expected: content.optional(),
  content: content.optional(),
  modifiedAtMs: z.number().optional(),
  writtenAtMs: z.number().optional(),
});
export type Replacement = z.infer<typeof replacement>;

export const CHANGED_MEANWHILE = 'it changed during the sync';

export function hashOf(bytes: Uint8Array): string {
  return hash('sha256', bytes);
}

export const EMPTY_HASH = hashOf(new Uint8Array());

export function sameContent(a: Content | undefined, b: Content | undefined): boolean {
  return a?.type === b?.type && a?.hash === b?.hash && a?.mode === b?.mode;
}

/** Empty for a path at the top. */
export function parentOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf('/')));
}

export function childOf(directory: string, name: string): string {
  return directory === '' ? name : `${directory}/${name}`;
}

/** `a` and `a/b` for `a/b/c`. */
export function ancestorsOf(path: string): string[] {
  const ancestors: string[] = [];
  for (let end = path.indexOf('/'); end >= 0; end = path.indexOf('/', end + 1)) ancestors.push(path.slice(0, end));
  return ancestors;
}

/** Whether `path` is one of `tops` or below one. The empty path stands for the root. */
export function isWithin(path: string, tops: Pick<ReadonlySet<string>, 'has' | 'size'>): boolean {
  return tops.size > 0 && (tops.has('') || tops.has(path) || ancestorsOf(path).some((above) => tops.has(above)));
}
