import type { Handlers } from '../server.js';
import { capture } from './capture.js';
import { describe } from './describe.js';
import type { Tools } from './instant.js';
import { listDirectories, outline } from './outline.js';
import { cutOf, emitInPieces, readFiles } from './read.js';
import { awaitCalm } from './removal.js';
import { replace } from './replace.js';
import type { Roots } from './roots.js';
import { scan } from './scan.js';

export function rootHandlers(roots: Roots, tools: Tools): Pick<Handlers, Extract<keyof Handlers, `root.${string}`>> {
  const locatedIn = (mount: string) => {
    const { copies } = roots.get(mount);
    return <File extends { path: string }>(file: File): File => ({ ...file, path: copies.locate(file.path) });
  };
  return {
    'root.open': async ({ mount, ...options }) => ({ marker: await roots.open(mount, options) }),
    async 'root.mark'({ mount, marker }) {
      await roots.mark(mount, marker);
      return {};
    },
    'root.scan': async (params, { emit }) => ({
      scopes: await roots.within(params.mount, (root) => scan(root, params, emit)),
    }),
    async 'root.outline'({ mount }, { emit }) {
      await roots.within(mount, (root) => outline(root, emit));
      return {};
    },
    async 'root.list'({ mount, paths }, { emit }) {
      await roots.within(mount, (root) => listDirectories(root, paths, emit));
      return {};
    },
    'root.describe': (params, { signal }) => roots.within(params.mount, (root) => describe(root, params, signal)),
    async 'root.capture'(params, call) {
      await roots.within(params.mount, (root) => capture(root, params, call, tools));
      return {};
    },
    'root.release'({ mount }) {
      roots.get(mount).copies.drop();
      return {};
    },
    'root.calm': async ({ mount, count }, { signal }) => ({
      isCalm: await roots.within(mount, (root) => awaitCalm(root, count, signal)),
    }),
    async 'root.read'({ mount, files }, { emit }) {
      await readFiles('/', files.map(locatedIn(mount)), emit);
      return {};
    },
    async 'root.cut'({ mount, file }, { emit, signal }) {
      await emitInPieces(await cutOf('/', locatedIn(mount)(file), signal), emit);
      return {};
    },
    'root.replace': ({ mount, replacements }, call) => replace(roots.get(mount).directory, replacements, call),
    'root.signal': async () => ({ changes: await roots.changes() }),
  };
}
