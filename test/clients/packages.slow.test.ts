// @module-tag own-daemon
// The two clients as their users get them: built, and installed outside the checkout.
import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect } from 'vitest';
import { local } from '../cli/local.js';
import { examplesOf, typeErrorsOf } from '../docs/manual.js';
import { failure, test } from '../support/fixtures.js';
import { ensurePython } from '../support/tools.js';
import { ticketOf } from '../viewer/fixtures.js';

const top = mkdtempSync(join(tmpdir(), 'computerd-test-'));
const [SOURCE, PYTHON] = [resolve('clients/python'), join(top, 'venv/bin/python')];
let tools;

function run(cwd, [program, ...args], host) {
  const daemon = host && { COMPUTERD_URL: host.url, COMPUTERD_TOKEN: host.token };
  const running = promisify(execFile)(program, args, {
    cwd,
    env: { ...process.env, ...daemon, PYTHONUNBUFFERED: '1' },
  });
  const printed = running.then(
    ({ stdout }) => stdout.trim(),
    ({ message, stdout }) => expect.unreachable(message + stdout),
  );
  return Object.assign(printed, { child: running.child });
}

const mypy = (...files) => run(top, [join(tools, 'mypy'), '--strict', '--python-executable', PYTHON, ...files]);

beforeAll(async () => {
  tools = ensurePython();
  await run(top, ['npm', 'pack', resolve('clients/typescript'), '--silent']);
  await run(top, [join(tools, 'python'), '-m', 'build', '--wheel', '--no-isolation', '--outdir', top, SOURCE]);
  const built = (ending) => `./${readdirSync(top).find((name) => name.endsWith(ending))}`;
  writeFileSync(join(top, 'package.json'), '{ "type": "module" }');
  await run(top, [
    'npm',
    'install',
    '--prefix',
    top,
    '--prefer-offline',
    '--no-audit',
    '--no-fund',
    built('.tgz'),
    'standardwebhooks',
  ]);
  await run(top, [join(tools, 'python'), '-m', 'venv', '--system-site-packages', '--without-pip', 'venv']);
  await run(top, [PYTHON, '-m', 'pip', '--isolated', 'install', '--no-index', built('.whl')]);
});

afterAll(() => rmSync(top, { recursive: true, force: true }));

test("`computerd-client` takes under 10 MB, and its adapters load beside the vendors' SDKs", async () => {
  expect(Number.parseInt(local(top, 'du -sb node_modules'), 10)).toBeLessThan(10_000_000);
  local(top, 'ln -s $FROM/openai $FROM/@anthropic-ai node_modules', { FROM: resolve('node_modules') });
  for (const [part, name] of Object.entries({
    anthropic: 'bashTool',
    openai: 'computerDriver',
    receipts: 'verifyReceipt',
  }))
    await run(top, [
      process.execPath,
      '--input-type=module',
      '-e',
      `import { ${name} } from 'computerd-client/${part}'`,
    ]);
});

test("the Python client passes ruff and mypy, and its types catch a caller's mistakes", async () => {
  for (const args of [['check'], ['format', '--check']])
    await run(SOURCE, [join(tools, 'ruff'), ...args, '--no-cache']);
  await run(SOURCE, [join(tools, 'mypy'), '--cache-dir', join(top, 'cache')]);
  const wrong =
    'import computerd\ncomputerd.Client().exec.run(comand="ls")\ncomputerd.Client().screen.capture()["pixels"]';
  writeFileSync(join(top, 'wrong.py'), wrong);
  expect((await failure(mypy('wrong.py'))).message).toMatch(/"comand".*"pixels"/s);
});

test("the Python client's own tests pass against a daemon", { timeout: 300_000 }, async ({ host }) => {
  const printed = await run(
    top,
    [PYTHON, '-B', '-m', 'pytest', '-q', '-p', 'no:cacheprovider', join(SOURCE, 'tests')],
    host,
  );
  expect(printed).toMatch(/\d\d passed/);
});

test('the examples of docs/python.md work, and have sound types', async ({ host }) => {
  writeFileSync(join(top, 'examples.py'), examplesOf('docs/python.md', 'python').join('\n'));
  writeFileSync(join(top, 'data.bin'), 'data'.repeat(100_000));
  expect(await run(top, [PYTHON, 'examples.py'], host)).toMatch(/^2\n.*not-found.*Linux/s);
  expect(readFileSync(join(top, 'copy.bin'), 'utf8')).toBe('data'.repeat(100_000));
  await mypy('examples.py');
});

test.for([
  ['js', process.execPath, 'product.js'],
  ['python', PYTHON, 'product.py'],
])("the guide's product works in %s, from sign-up to deletion", async ([language, program, file], { host }) => {
  const source = examplesOf('docs/product.md', language).join('\n');
  writeFileSync(join(top, file), source);
  local(top, 'rm -rf starter results; mkdir starter; echo one two three >starter/notes.txt');
  const running = run(top, [program, file], host);
  for await (const line of createInterface(running.child.stdout)) {
    const [url] = /http\S+#\S+/.exec(line) ?? [];
    if (!url) continue;
    const person = host.connect({ token: ticketOf({ url }) });
    // The program may purge the User before the answer comes. What it prints shows that the release worked.
    person.control.release({ leaseId: (await person.control.acquire()).id }).catch(() => {});
  }
  expect(await running).toMatch(
    /^Tell ada: The shop wants a code\. .*\nhanded-back\nada: [1-9]\d* ms of CPU, [1-9]\d* calls$/,
  );
  expect(local(top, 'cat results/count.txt')).toBe('3\n');
  expect([await host.containers(), await host.client.usage.get()]).toEqual([[], { users: [] }]);
  if (language === 'js') expect(typeErrorsOf({ [file]: source }, top)).toEqual(['']);
  else await mypy(file);
});

test('the notices name each bundled library, with its licence', () => {
  const notices = readFileSync('dist/NOTICES.txt', 'utf8').split(/^-{80}$/m);
  for (const name of [
    'preact',
    '@xterm/xterm',
    '@xterm/headless',
    'x11',
    'zod',
    'dbus-native',
    'dom-accessibility-api',
  ])
    expect(
      notices.find((one) => one.trim().startsWith(`${name} `)),
      name,
    ).toMatch(/Permission is hereby granted/);
});
