import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../daemon/config/config.js';
import { ensureRandom } from '../../daemon/config/state-directory.js';
import { planEngine } from '../../daemon/setup/engine.js';
import { scratchDirectory } from '../support/scratch.js';

function fileWith(content) {
  const path = join(scratchDirectory(), 'config.json');
  writeFileSync(path, typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content));
  return path;
}

test('flags override variables, which override the file', () => {
  const config = fileWith({ listen: 'file:1', publicUrl: 'http://file', logLevel: 'warn', stateDir: 'state' });
  const env = {
    COMPUTERD_LISTEN: 'variable:2',
    COMPUTERD_PUBLIC_URL: 'http://variable',
    DOCKER_HOST: 'unix:///engine',
  };
  expect(loadConfig({ config, listen: '[::1]:3' }, env)).toMatchObject({
    listen: { host: '::1', port: 3 },
    publicUrl: 'http://variable',
    logLevel: 'warn',
    store: { path: join(dirname(config), 'state/store') },
    providers: [{ id: 'docker', host: 'unix:///engine' }],
  });
  expect(loadConfig({}, {})).toMatchObject({ listen: { host: '127.0.0.1', port: 7420 }, defaultProvider: 'docker' });
});

test.for([
  [{ listen: '7420' }, 'listen: write HOST:PORT'],
  [{ lisen: 'a:1' }, 'lisen: is not known here; use one of stateDir, listen'],
  [{ computer: { resources: { memoryMiB: '4g' } } }, 'computer.resources.memoryMiB: Invalid input: expected number'],
  [{ computer: { display: { width: 1280 } } }, 'computer.display.height: is required'],
  [{ providers: [{ id: 'a' }, { id: 'a' }] }, 'providers[1].id: a is already taken'],
  [{ providers: [{ id: 'a', host: '/var/run/docker.sock' }] }, 'providers[0].host: write unix:///PATH'],
  [{ providers: [{ id: 'A' }] }, 'providers[0].id: use up to 32 lower-case letters'],
  [{ providers: [{ id: 'a', type: 'k8s' }] }, 'providers[0].type: use docker or kubernetes'],
  [{ providers: [{ id: 'a', namespace: 'computers' }] }, 'providers[0].namespace: is not known here'],
  [{ providers: [{ id: 'a', type: 'kubernetes', namespace: '../pods' }] }, 'providers[0].namespace: '],
  [
    { providers: [{ id: 'a', type: 'kubernetes', seccompProfile: '/a.json' }] },
    'seccompProfile: write a path relative',
  ],
  [{ defaultProvider: 'b' }, 'defaultProvider: use one of docker'],
  ['{\n"listen": "a:1"\n"logLevel": "warn"}', 'line 3: not valid JSON (comma expected)'],
  ['{"listen": "a:1",\n"listen": "a:2"}', 'line 2: listen is set twice'],
  ['[]', 'must be one object'],
  [{ store: { type: 'gcs' } }, 'store.type: use disk or s3'],
  [{ store: { type: 's3' } }, 'store.bucket: is required'],
  [{ store: { type: 's3', bucket: 's3://files' } }, "store.bucket: write the bucket's name alone"],
  [{ store: { type: 's3', bucket: 'files--usw2-az1--x-s3' } }, 'store.bucket: a directory bucket'],
  [{ store: { type: 's3', bucket: 'a', endpoint: 'https://storage.googleapis.com' } }, 'Google Cloud Storage ignores'],
  [{ store: { bucket: 'files' } }, 'store.bucket: is not known here'],
  [
    { workspace: { layout: [{ kind: 'a', scope: 'user', mount: 'a/../b' }] } },
    'workspace.layout[0].mount: has an empty',
  ],
])('the file %j is refused', ([content, message]) => {
  expect(() => loadConfig({ config: fileWith(content) }, {})).toThrow(message);
});

test('an error says where the value came from', () => {
  expect(() => loadConfig({}, { COMPUTERD_LISTEN: 'x' })).toThrow('(from COMPUTERD_LISTEN)');
  expect(() => loadConfig({ publicUrl: 'x' }, {})).toThrow('(from --public-url)');
  expect(() => loadConfig({ config: '/nonexistent.json' }, {})).toThrow('/nonexistent.json cannot be read');
});

test('a file is read as editors save it', () => {
  const text = '\ufeff{\r\n  // a comment\r\n  "stateDir": "/é",\r\n}';
  for (const bytes of [Buffer.from(text), Buffer.from(text, 'utf16le'), Buffer.from(text, 'utf16le').swap16()]) {
    expect(loadConfig({ config: fileWith(bytes) }, {}).stateDir).toBe('/é');
  }
});

test.for([
  ['latin1', 2],
  ['utf16le', 1],
])('a file in %s with no byte order mark is refused, and not misread', ([encoding, line]) => {
  const config = fileWith(Buffer.from('{\n"stateDir": "/é"}', encoding));
  expect(() => loadConfig({ config }, {})).toThrow(`line ${line}: not UTF-8 text`);
});

test('a file may hold a replacement character of its own', () => {
  expect(loadConfig({ config: fileWith({ stateDir: '/\ufffd' }) }, {}).stateDir).toBe('/\ufffd');
});

test.for(['utf8', 'utf16le'])('a secret that was copied on Windows, in %s, is the same secret', (encoding) => {
  const secret = 'ab'.repeat(32);
  expect(ensureRandom(fileWith(Buffer.from(`\ufeff${secret}\r\n`, encoding)))).toBe(secret);
});

test.for([
  [
    { isRoot: true, distributions: ['debian'] },
    { install: true, start: 'private' },
  ],
  [
    { isRoot: true, distributions: ['ubuntu'], hasSystemd: true, hasEngine: true },
    { install: false, start: 'systemd' },
  ],
  [
    { isRoot: true, distributions: ['fedora'], hasSystemd: true },
    { command: 'dnf install -y moby-engine && systemctl enable --now docker' },
  ],
  [
    { isRoot: false, distributions: ['debian'] },
    { command: 'sudo apt-get install -y docker.io && sudo usermod -aG docker "$USER" && sudo service docker start' },
  ],
])('where no engine answers, setup on %j', ([facts, expected]) => {
  expect(planEngine(facts)).toEqual(expected);
});
