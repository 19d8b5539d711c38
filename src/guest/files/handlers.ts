import type { Handlers } from '../server.js';
import { describe } from './describe.js';
import { cutOf, emitInPieces, readFiles } from './read.js';
import { replace } from './replace.js';
import type { Roots } from './roots.js';
import { scan } from './scan.js';

export function rootHandlers(roots: Roots): Pick<Handlers, Extract<keyof Handlers, `root.${string}`>> {
  return {
    'root.open': async ({ mount, ...options }) => ({ marker: await roots.open(mount, options) }),
    async 'root.mark'({ mount, marker }) {
      await roots.mark(mount, marker);
      return {};
    },
    'root.scan': async (params, { emit }) => ({
      scopes: await roots.within(params.mount, (root) => scan(root, params, emit)),
    }),
    'root.describe': (params, { signal }) =>
      roots.within(params.mount, ({ directory }) => describe(directory, params, signal)),
    async 'root.read'({ mount, files }, { emit }) {
      await readFiles(roots.get(mount).directory, files, emit);
      return {};
    },
    async 'root.cut'({ mount, file }, { emit, signal }) {
      await emitInPieces(await cutOf(roots.get(mount).directory, file, signal), emit);
      return {};
    },
    'root.replace': ({ mount, replacements }, call) => replace(roots.get(mount).directory, replacements, call),
    'root.signal': async () => ({ changes: await roots.changes() }),
  };
}
