import { type GuestLink, unintelligible } from '../../computers/link/guest-link.js';
import { inBatches } from '../../content/batches.js';
import type { Source } from '../../content/fetch.js';
import { ComputerError } from '../../protocol/errors.js';
import { ROOT_ENTRIES_MAX } from '../../protocol/limits.js';
import type { CallItem, CallResult, RootOptions } from '../../wire/calls.js';
import type { Replacement } from '../../wire/files.js';
import type { Group } from '../../wire/groups.js';

export type Listing = CallItem<'root.scan'> & { scopes: string[] };
export type Outlined = CallItem<'root.outline'>['directories'][number];
export type Listed = CallItem<'root.scan'> & { path: string; digest: string | null };
export type Capture = CallItem<'root.capture'>;

/**
 * A root's directory on a running Computer. A `conflict` from any method means that the directory has been replaced.
 */
export interface LiveRoot extends Source {
  /** Resolves to the directory's marker. */
  open(): Promise<string | null>;
  mark(marker: string): Promise<void>;
  /** Resolves to undefined if it finds more than `entriesMax`. */
  scan(scopes: string[], kept: string[], entriesMax?: number): Promise<Listing | undefined>;
  outline(): Promise<Outlined[]>;
  list(directories: string[]): AsyncIterable<Listed>;
  describe(paths: string[], restless: string[]): Promise<CallResult<'root.describe'>>;
  capture(scopes: Group, known: Listing['entries'], restless: string[]): Promise<Capture>;
  /** Lets go of what `capture` has copied. */
  release(): Promise<void>;
  /** Resolves to whether files have stopped being removed, of which `count` are known to be gone. */
  calm(count: number): Promise<boolean>;
  replace(replacements: Replacement[], bytes: AsyncIterable<Uint8Array>): Promise<CallResult<'root.replace'>>;
}

const TOO_MANY = new Error('The scan was cut short.');

function requireFew(entries: number): void {
  if (entries > ROOT_ENTRIES_MAX)
    throw new ComputerError('limit-exceeded', `It has more than ${ROOT_ENTRIES_MAX} entries.`);
}

export function liveRoot(
  link: GuestLink,
  mount: string,
  { fileBytesMax, ...options }: RootOptions & { fileBytesMax: number },
): LiveRoot {
  return {
    open: async () => (await link.call('root.open', { mount, ...options })).marker,
    async mark(marker) {
      await link.call('root.mark', { mount, marker });
    },
    async scan(scopes, kept, entriesMax = Infinity) {
      const found: CallItem<'root.scan'> = { entries: [], obstacles: [] };
      const onItem = ({ entries, obstacles }: CallItem<'root.scan'>) => {
        const count = found.entries.push(...entries) + found.obstacles.push(...obstacles);
        if (count > entriesMax) throw TOO_MANY;
        requireFew(count);
      };
      return link.call('root.scan', { mount, scopes, kept }, { onItem }).then(
        (result) => ({ ...result, ...found }),
        (error: unknown) => (error === TOO_MANY ? undefined : Promise.reject(error)),
      );
    },
    async outline() {
      const found: Outlined[] = [];
      let count = 0;
      for await (const { directories } of link.stream('root.outline', { mount })) {
        for (const { entries = 0 } of directories) count += entries;
        requireFew(Math.max(count, found.push(...directories) - 1));
      }
      return found;
    },
    async *list(directories) {
      for (const paths of inBatches(directories)) {
        const left = paths.values();
        let found: CallItem<'root.scan'> = { entries: [], obstacles: [] };
        for await (const { entries, obstacles, digest } of link.stream('root.list', { mount, paths })) {
          requireFew(found.entries.push(...entries) + found.obstacles.push(...obstacles));
          if (digest === undefined) continue;
          const { value: path } = left.next();
          if (path === undefined) throw unintelligible('root.list');
          yield { ...found, path, digest };
          found = { entries: [], obstacles: [] };
        }
      }
    },
    async describe(paths, restless) {
      const described = await link.call('root.describe', { mount, paths, restless, fileBytesMax });
      if (described.entries.some(({ content }) => content.size > fileBytesMax)) throw unintelligible('root.describe');
      return described;
    },
    async capture(scopes, known, restless) {
      const found: Capture = { entries: [], described: [], obstacles: [] };
      const onItem = ({ entries, described, obstacles }: Capture) => {
        if (described.some(({ content }) => content.size > fileBytesMax)) throw unintelligible('root.capture');
        requireFew(
          found.entries.push(...entries) + found.described.push(...described) + found.obstacles.push(...obstacles),
        );
      };
      async function* lines() {
        for (const batch of inBatches(known)) yield Buffer.from(`${JSON.stringify(batch)}\n`);
      }
      const params = { mount, scopes, restless, fileBytesMax };
      await link.call('root.capture', params, { onItem, upload: lines() });
      return found;
    },
    async release() {
      await link.call('root.release', { mount });
    },
    calm: async (count) => (await link.call('root.calm', { mount, count })).isCalm,
    read: (files) => link.stream('root.read', { mount, files }),
    cut: (file) => link.stream('root.cut', { mount, file }),
    replace: (replacements, upload) => link.call('root.replace', { mount, replacements }, { upload }),
  };
}
