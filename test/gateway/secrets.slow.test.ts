import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { expect } from 'vitest';
import { WebSocketServer } from 'ws';
import { sh, startInside } from '../support/computer.js';
import { failure } from '../support/fixtures.js';
import { OTHER_TLS_PORT } from '../support/internet.js';
import { connected, eventsOf, said, test } from './fixtures.js';

const API = 'https://api.example.test';
const ASK = 'curl -sS -H "Authorization: Bearer $KEY"';

async function setKey(host, hosts = ['api.example.test']) {
  const value = `sk/${randomBytes(16).toString('hex')}+"`;
  return { value, ...(await host.client.secret.set({ userId: host.userId, name: 'KEY', value, hosts })) };
}

const lastLogin = ({ requests }) => requests.at(-1).headers.authorization;

test("the value goes to the secret's hosts alone, and the placeholder comes back", async ({ host, bot, internet }) => {
  const { value, placeholder, rebound } = await setKey(host);
  expect([await sh(bot, 'echo $KEY'), rebound]).toEqual([placeholder, false]);
  expect(JSON.parse(await sh(bot, `${ASK} ${API}/echo`)).authorization).toBe(`Bearer ${placeholder}`);
  expect(lastLogin(internet)).toBe(`Bearer ${value}`);
  expect(await sh(bot, `curl -sS -u "me:$KEY" ${API}/echo`)).toContain(btoa(`me:${placeholder}`));
  expect(lastLogin(internet)).toBe(`Basic ${btoa(`me:${value}`)}`);

  for (const site of ['https://other.example.test', 'http://api.example.test', `${API}:${OTHER_TLS_PORT}`]) {
    await sh(bot, `${ASK} ${site}/echo`);
    expect(lastLogin(internet), site).toBe(`Bearer ${placeholder}`);
  }
  const count = internet.requests.length;
  expect(await sh(bot, `${ASK} -H 'Host: other.example.test' ${API}/echo`)).toContain('made to another host');
  expect(internet.requests).toHaveLength(count);

  internet.routes.packed = ({ headers: { authorization } }, response) =>
    response.writeHead(200, { 'content-encoding': 'gzip', 'x-seen': authorization }).end(gzipSync(authorization));
  const packed = await sh(bot, `${ASK} -i --compressed ${API}/packed`);
  expect(packed.match(/Bearer \S+/g)).toEqual(Array(2).fill(`Bearer ${placeholder}`));

  const others = [
    `python -c "import os, urllib.request as r; r.urlopen(r.Request('${API}/echo', headers={'Authorization': os.environ['KEY']}))"`,
    `node -e "fetch('${API}/echo', { headers: { authorization: process.env.KEY } })"`,
    `wget -qO- --header "Authorization: $KEY" ${API}/echo`,
  ];
  for (const client of others) {
    internet.requests.length = 0;
    await sh(bot, client);
    expect(lastLogin(internet), client).toBe(value);
  }
});

test('git pushes with a secret for its password, and a recipe checks out through the gateway', async ({
  host,
  bot,
  internet,
}) => {
  const { value } = await setKey(host, ['git.example.test']);
  const repository = internet.serveGit(`token:${value}`);
  const push = `git init -q -b main; head -c 5M /dev/urandom >large; git add large; git commit -qm Large
    git push -q https://token:$KEY@git.example.test/git/app.git main && git rev-parse HEAD`;
  expect(await sh(bot, push)).toBe(execFileSync('git', ['-C', repository, 'rev-parse', 'main']).toString().trim());

  const url = 'https://git.example.test/git/app.git';
  const configuration = { network: { allow: ['git.example.test'] }, repositories: [{ url }] };
  await host.client.computer.assign({ userId: 'other', configuration });
  const git = { credentials: [{ url, username: 'token', password: value }] };
  expect(await sh(await host.client.open({ userId: 'other', botId: 'bot', git }), 'ls')).toBe('large');
});

test('a rotation holds on an open connection, and a deletion cuts it', async ({ host, bot, internet }) => {
  const first = await setKey(host);
  const { backendGeneration } = await bot.computer.get();
  const held = [];
  internet.routes.hold = (_, response) => held.push(response) && response.write('begun\n');
  const { ended } = await connected(bot, `${ASK} -N ${API}/hold ${API}/hold`);
  const second = await setKey(host);
  held[0].end();
  await expect.poll(() => held).toHaveLength(2);
  expect(internet.requests.map(({ headers }) => headers.authorization)).toEqual(
    [first, second].map(({ value }) => `Bearer ${value}`),
  );
  expect((await bot.secret.list()).secrets).toEqual([
    { name: 'KEY', hosts: ['api.example.test'], placeholder: first.placeholder, updatedAt: second.updatedAt },
  ]);

  await bot.secret.delete({ name: 'KEY' });
  expect(await ended).toMatch(/failed$/);
  expect(await sh(bot, `echo "[$KEY]"; KEY=${first.placeholder}; ${ASK} ${API}/echo >/dev/null`)).toBe('[]');
  expect(lastLogin(internet)).toBe(`Bearer ${first.placeholder}`);
  expect(await bot.computer.get()).toMatchObject({ backendGeneration });
  expect(await failure(bot.secret.delete({ name: 'KEY' }))).toMatchObject({ code: 'not-found' });
});

test('a stream, a WebSocket and a large upload pass', async ({ host, bot, internet }) => {
  const { value, placeholder } = await setKey(host);
  let stream;
  internet.routes.events = (_, response) => {
    stream = response;
    response.write(`data: ${value}\n\ndata: ${value.slice(0, 9)}`);
  };
  const { ended } = await connected(bot, `${ASK} -N ${API}/events`);
  stream.end(`${value.slice(9)}\n`);
  expect(await ended).toBe(`data: ${placeholder}\n\ndata: ${placeholder}`);

  const sockets = new WebSocketServer({ noServer: true, perMessageDeflate: true });
  internet.onUpgrade = (request, ...rest) =>
    sockets.handleUpgrade(request, ...rest, (socket) =>
      socket.on('message', (word) => socket.send(`${word} ${request.headers.authorization === value} ${value}`)),
    );
  expect(await startInside(bot, 'greeting', ['wss://api.example.test'])).toBe(`hello true ${placeholder}`);

  const upload = `head -c 200M /dev/urandom >/tmp/large; sha256sum </tmp/large | cut -c1-64; ${ASK} -T /tmp/large ${API}/large`;
  const [sent, received] = (await sh(bot, upload)).split('\n');
  expect(received).toBe(sent);
});

test("a host whose certificate is not good gets nothing, even if the program doesn't care", async ({
  startHost,
  internet,
}) => {
  const trusting = await startHost({ network: internet.network }, internet.trust);
  const untrusting = await startHost({ network: internet.network });
  for (const [host, name, cause] of [
    [trusting, 'too.deep.example.test', /could not reach .*altnames/],
    [untrusting, 'api.example.test', /could not reach .*certificate/],
  ]) {
    const bot = await host.open();
    await setKey(host, [name]);
    expect(await said(bot, `${ASK} --insecure https://${name}/echo`)).toMatch(cause);
  }
  expect(internet.requests).toEqual([]);
});

/** Prints each file, environment and readable part of a process's memory that has one of the texts on stdin. */
const SEARCH = `
import os, re, sys
texts = [line.encode() for line in sys.stdin.read().split()]
def look(where, data):
    for text in texts:
        if text in data: print(text.decode(), where)
for pid in sys.argv[1:]:
    with open(f'/proc/{pid}/mem', 'rb', 0) as memory:
        for start, end in re.findall(r'^(\\w+)-(\\w+) rw', open(f'/proc/{pid}/maps').read(), re.M):
            for at in range(int(start, 16), int(end, 16), 1 << 24):
                try: look('memory', os.pread(memory.fileno(), min(int(end, 16) - at, (1 << 24) + 999), at))
                except (OSError, OverflowError): pass
    look('environment', open(f'/proc/{pid}/environ', 'rb').read())`;

test('a search of the Computer, the store, the log and every answer finds no value', async ({ host, bot }) => {
  const { value, placeholder } = await setKey(host);
  const core = value.slice(3, -2);
  await sh(bot, `${ASK} ${API}/echo >echoed; curl -sS -u me:$KEY ${API}/echo >~/echoed; sleep 300 >/dev/null 2>&1 &`);
  await bot.checkpoint.create();
  const container = await host.container();
  const pids = (await container.top()).Processes.map(([, pid]) => pid);
  const found = execFileSync('python3', ['-c', SEARCH, ...pids], { input: `${core} ${placeholder}` }).toString();
  expect([...new Set(found.trim().split('\n'))].sort()).toEqual([
    `${placeholder} environment`,
    `${placeholder} memory`,
  ]);

  const root = `/proc/${(await container.inspect()).State.Pid}/root`;
  const filesWith = (text, ...places) =>
    execFileSync('sh', ['-c', 'grep -rlFs -D skip "$@"; true', '-', text, ...places]).toString();
  const places = ['home', 'workspace', 'etc', 'run', 'tmp', 'var', 'dev/shm'].map((name) => `${root}/${name}`);
  expect(filesWith(placeholder, ...places)).toContain('echoed');
  expect(filesWith(core, ...places, host.stateDir)).toBe('');

  const { userId } = host;
  const answers = await Promise.all([
    ...[bot.computer.get(), bot.secret.list(), bot.network.log(), bot.computer.doctor(), container.inspect()],
    ...[host.client.audit.list({ userId })],
    failure(host.client.secret.set({ userId, name: 'KEY', value: `${value}\nmore`, hosts: ['example.test'] })).then(
      ({ message, hint }) => [message, hint],
    ),
  ]);
  expect(JSON.stringify([answers, await eventsOf(host)]) + host.log).not.toContain(core);
});

test('the CLI takes a value as an editor or a shell leaves it', async ({ host, bot, internet }) => {
  const set = (input) => host.cli(['secret', 'set', host.userId, 'KEY', 'api.example.test'], { input });
  for (const input of [
    'plain-value',
    'plain-value\n',
    '\ufeffplain-value\r\n',
    Buffer.from('\ufeffplain-value\r\n', 'utf16le'),
  ]) {
    expect(await set(input)).toMatchObject({ code: 0 });
    await sh(bot, `${ASK} ${API}/echo`);
    expect(lastLogin(internet)).toBe('Bearer plain-value');
  }
  expect((await set('first line\nsecond line')).stderr).toContain('must be one line');
  expect((await host.cli(['secret', 'ls', host.userId])).stdout).toMatch(/KEY +api.example.test/);
});
