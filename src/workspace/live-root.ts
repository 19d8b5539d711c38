import type { GuestLink } from '../computers/guest-link.js';
import { ComputerError } from '../protocol/errors.js';
import type { CallItem, CallResult } from '../wire/calls.js';
import type { Content } from '../wire/files.js';

/** A root with more files and directories than this is not synced, and says so. */
const ENTRIES_MAX = 1_000_000;

export type Listing = CallItem<'root.scan'> & { scopes: string[] };

/** A root's directory on a running Computer. A `conflict` from any method means that the path has changed meanwhile. */
export interface LiveRoot {
  /** Resolves to the directory's marker. */
  open(): Promise<string | null>;
  mark(marker: string): Promise<void>;
  scan(scopes: string[]): Promise<Listing>;
  describe(paths: string[]): Promise<CallResult<'root.describe'>>;
  read(path: string, size: number): AsyncIterable<Uint8Array>;
  replace(
    path: string,
    change: { expected?: Content; content?: Content },
    bytes?: AsyncIterable<Uint8Array>,
  ): Promise<void>;
}

export function liveRoot(link: GuestLink, mount: string, fileBytesMax: number): LiveRoot {
  return {
    open: async () => (await link.call('root.open', { mount })).marker,
    async mark(marker) {
      await link.call('root.mark', { mount, marker });
    },
    async scan(scopes) {
      const found: CallItem<'root.scan'> = { entries: [], obstacles: [] };
      const onItem = ({ entries, obstacles }: CallItem<'root.scan'>) => {
        if (found.entries.push(...entries) + found.obstacles.push(...obstacles) <= ENTRIES_MAX) return;
        throw new ComputerError('limit-exceeded', `It has more than ${ENTRIES_MAX} entries.`);
      };
      return { ...(await link.call('root.scan', { mount, scopes }, { onItem })), ...found };
    },
    describe: (paths) => link.call('root.describe', { mount, paths, fileBytesMax }),
    read: (path, size) => link.stream('root.read', { mount, path, size }),
    async replace(path, change, upload) {
      await link.call('root.replace', { mount, path, ...change }, { upload });
    },
  };
}
