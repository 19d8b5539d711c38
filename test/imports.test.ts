import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';

/** An area may import those in the rows below its own. */
const LAYERS = [
  ['daemon'],
  ['export'],
  ['forks', 'migration'],
  ['runs', 'checkpoints', 'timeline'],
  ['browser', 'workspace', 'screen', 'desktop', 'processes', 'gateway'],
  ['computers', 'content', 'usage', 'webhooks'],
  ['fence', 'access', 'health', 'providers', 'stores'],
  ['events'],
  ['state'],
  ['wire'],
  ['snapshots'],
  ['protocol'],
  ['base'],
];

/** These can run elsewhere than in the daemon, and take nothing else with them. */
const STANDALONE = {
  guest: ['wire', 'snapshots', 'protocol', 'base'],
  client: ['protocol', 'base'],
  viewer: ['client', 'protocol', 'base'],
  folders: ['client', 'wire', 'protocol', 'base'],
  integrations: ['client', 'protocol', 'base'],
};

const ANYWHERE = ['zod', 'pino', 'ws', 'lru-cache', 'filesize'];

const HOMES = {
  '@anthropic-ai/sdk': 'src/integrations/anthropic/',
  '@exodus/bytes': 'src/base/',
  '@kubernetes/client-node': 'src/providers/kubernetes/',
  '@modelcontextprotocol/node': 'src/integrations/mcp/',
  '@modelcontextprotocol/server': 'src/integrations/mcp/',
  openai: 'src/integrations/openai/',
  '@aws-sdk/client-s3': 'src/stores/s3/',
  '@peculiar/x509': 'src/gateway/',
  '@photostructure/sqlite': 'src/state/',
  '@xterm/addon-fit': 'src/viewer/',
  '@xterm/xterm': 'src/viewer/',
  '@xterm/addon-serialize': 'src/guest/terminals/',
  '@xterm/addon-unicode11': 'src/guest/terminals/',
  '@xterm/headless': 'src/guest/terminals/',
  commander: 'daemon/',
  'content-disposition': 'daemon/server/',
  'dbus-native': 'src/guest/accessibility/',
  'dns-packet': 'src/guest/gateway/',
  'dom-accessibility-api': 'src/browser/page/',
  dockerode: 'src/providers/docker/',
  ignore: 'src/guest/',
  'jsonc-parser': 'daemon/config/',
  'p-limit': 'src/base/',
  'p-map': 'src/base/',
  'playwright-core': 'src/browser/worker/',
  preact: 'src/viewer/',
  'prom-client': 'src/health/',
  'proxy-from-env': 'src/gateway/',
  'read-tls-client-hello': 'src/gateway/',
  'reflect-metadata': 'src/gateway/',
  sharp: 'src/screen/',
  'string-width': 'daemon/cli/',
  'tar-stream': 'src/providers/docker/',
  x11: 'src/guest/',
  // A table of names, with none of the package's code.
  'x11/lib/keysyms.js': 'src/wire/',
};

const areaOf = (path) => (path.startsWith('daemon/') ? 'daemon' : path.split('/')[1]);
const layerOf = (area) => LAYERS.findIndex((layer) => layer.includes(area));

function isAllowed(file, specifier) {
  const from = areaOf(file);
  if (specifier.startsWith('node:')) return !['base', 'protocol', 'client', 'viewer'].includes(from);
  if (!specifier.startsWith('.')) {
    if (from === 'protocol') return specifier === 'zod';
    const home = HOMES[specifier] ?? HOMES[/^(@[^/]+\/)?[^/]+/.exec(specifier)[0]];
    return ANYWHERE.includes(specifier) || (home !== undefined && file.startsWith(home));
  }
  const target = join(dirname(file), specifier);
  const to = areaOf(target);
  // Only the daemon picks a provider or a store.
  const [implementation] = /^src\/(providers|stores)\/\w+\//.exec(target) ?? [];
  if (implementation && from !== 'daemon' && !file.startsWith(implementation)) return false;
  if (from === to) return true;
  if (from in STANDALONE) return STANDALONE[from].includes(to);
  // The vendors' SDKs are optional, so the daemon cannot count on them.
  if (to === 'integrations') return from === 'daemon' && !/anthropic|openai/.test(target);
  if (to === 'client' || to === 'folders') return file.startsWith('daemon/cli/');
  return layerOf(from) >= 0 && layerOf(to) > layerOf(from);
}

/** Pairs of a file and a specifier. Imports of types count too. */
const imports = ['daemon', 'src']
  .flatMap((top) => readdirSync(top, { recursive: true }).map((name) => join(top, name)))
  .filter((file) => /\.tsx?$/.test(file))
  .flatMap((file) =>
    [...readFileSync(file, 'utf8').matchAll(/(?: from |^import |import\()'([^']+)'/gm)].map(([, to]) => [file, to]),
  );

test('imports point one way, and each package has one home', () => {
  expect(imports.length).toBeGreaterThan(300);
  expect(imports.filter(([file, specifier]) => !isAllowed(file, specifier))).toEqual([]);
});

/** The imports that are left after taking away, again and again, those that cannot be part of a circle. */
function inCircles(pairs) {
  let edges = pairs
    .filter(([, specifier]) => specifier.startsWith('.'))
    .map(([file, specifier]) => [file, join(dirname(file), specifier)].map((path) => path.replace(/\.\w+$/, '')));
  for (let before = -1; edges.length !== before; ) {
    before = edges.length;
    const [importers, imported] = [0, 1].map((end) => new Set(edges.map((edge) => edge[end])));
    edges = edges.filter(([from, to]) => imported.has(from) && importers.has(to));
  }
  return edges.map((edge) => edge.join(' imports '));
}

test('no files import each other in a circle, not even for types', () => {
  expect(inCircles(imports)).toEqual([]);
  expect(inCircles([...imports, ['src/base/units.ts', './token-bucket.js']])).toEqual([
    'src/base/token-bucket imports src/base/units',
    'src/base/units imports src/base/token-bucket',
  ]);
});

test.for([
  ['src/computers/a.ts', '../workspace/b.js'],
  ['src/screen/a.ts', '../desktop/b.js'],
  ['src/computers/a.ts', '../providers/docker/b.js'],
  ['src/providers/a.ts', './docker/b.js'],
  ['src/guest/a.ts', '../fence/b.js'],
  ['daemon/a.ts', '../src/guest/b.js'],
  ['src/client/a.ts', 'node:fs'],
  ['daemon/a.ts', '../src/integrations/anthropic/b.js'],
  ['src/protocol/a.ts', 'pino'],
  ['src/workspace/a.ts', 'sharp'],
  ['src/unlisted/a.ts', '../protocol/b.js'],
])('the rules refuse %s importing %s', ([file, specifier]) => {
  expect(isAllowed(file, specifier)).toBe(false);
});
