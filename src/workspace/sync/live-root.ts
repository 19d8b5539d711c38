import { type GuestLink, unintelligible } from '../../computers/link/guest-link.js';
import type { Source } from '../../content/fetch.js';
import { ComputerError } from '../../protocol/errors.js';
import { ROOT_ENTRIES_MAX } from '../../protocol/limits.js';
import type { CallItem, CallResult, RootOptions } from '../../wire/calls.js';
import type { Replacement } from '../../wire/files.js';

export type Listing = CallItem<'root.scan'> & { scopes: string[] };

/**
 * A root's directory on a running Computer. A `conflict` from any method means that the directory has been replaced.
 */
export interface LiveRoot extends Source {
  /** Resolves to the directory's marker. */
  open(): Promise<string | null>;
  mark(marker: string): Promise<void>;
  scan(scopes: string[], kept: string[]): Promise<Listing>;
  describe(paths: string[]): Promise<CallResult<'root.describe'>>;
  replace(replacements: Replacement[], bytes: AsyncIterable<Uint8Array>): Promise<CallResult<'root.replace'>>;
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
    async scan(scopes, kept) {
      const found: CallItem<'root.scan'> = { entries: [], obstacles: [] };
      const onItem = ({ entries, obstacles }: CallItem<'root.scan'>) => {
        if (found.entries.push(...entries) + found.obstacles.push(...obstacles) <= ROOT_ENTRIES_MAX) return;
        throw new ComputerError('limit-exceeded', `It has more than ${ROOT_ENTRIES_MAX} entries.`);
      };
      return { ...(await link.call('root.scan', { mount, scopes, kept }, { onItem })), ...found };
    },
    async describe(paths) {
      const described = await link.call('root.describe', { mount, paths, fileBytesMax });
      if (described.entries.some(({ content }) => content.size > fileBytesMax)) throw unintelligible('root.describe');
      return described;
    },
    read: (files) => link.stream('root.read', { mount, files }),
    cut: (file) => link.stream('root.cut', { mount, file }),
    replace: (replacements, upload) => link.call('root.replace', { mount, replacements }, { upload }),
  };
}
