import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { describe, expect, onTestFinished } from 'vitest';
import { SITE, serveSite } from '../support/browser.js';
import { click, sh, stateOf, type } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { MAIN } from '../support/host.js';
import { openWith } from '../support/repositories.js';
import { find, LARGE_SCREEN, NAME, openForm, sizeOf } from './form.js';

const overHttp = (host, { token = host.token, query = `?userId=${host.userId}&botId=bot`, sessionId } = {}) =>
  new StreamableHTTPClientTransport(new URL(`${host.url}/v1/mcp${query}`), {
    requestInit: { headers: { authorization: `Bearer ${token}` } },
    sessionId,
  });

const overStdio = (host) =>
  new StdioClientTransport({
    command: process.execPath,
    args: [MAIN, 'mcp', host.userId, '--bot', 'bot', '--state-dir', host.stateDir],
  });

/** Once it has listed the tools, the client checks each answer against its output schema. */
async function connect(transport) {
  const client = new Client({ name: 'test', version: '0' });
  onTestFinished(() => client.close());
  await client.connect(transport);
  const { tools } = await client.listTools();
  const call = (name, input, options) => client.callTool({ name, arguments: input }, undefined, options);
  const expecting = (isError) => async (name, input, options) => {
    const result = await call(name, input, options);
    expect(Boolean(result.isError), result.content.at(-1).text).toBe(isError);
    return isError ? result.content[0].text : { ...result.structuredContent, image: result.content[0].data };
  };
  return { tools, call, use: expecting(false), refusal: expecting(true) };
}

describe.for([
  ['stdio', overStdio],
  ['HTTP', overHttp],
])('over %s', ([, transport]) => {
  test('the official client submits a form, and a human takes over in the middle', async ({ sharedHost }) => {
    const host = await sharedHost(LARGE_SCREEN);
    const bot = await host.open();
    const form = await openForm(bot);
    const { use, refusal } = await connect(transport(host));

    await use('input', { actions: [{ type: 'move', x: 640, y: 360 }], screenshot: false });
    expect(await bot.input.pointer()).toEqual({ x: 960, y: 540 });
    const first = await use('screenshot');
    expect([await sizeOf(first.image), first.width]).toEqual([[1280, 720], 1280]);
    const filled = await use('input', { actions: [click(...(await find('name', first.image))), type(NAME)] });
    expect(filled).toMatchObject({ actionsRun: 2, changed: true });
    const stale = { actions: [click(...(await find('submit', filled.image)))] };

    const asked = use('ask_human', { reason: 'The form wants a code.' });
    await expect.poll(async () => (await bot.computer.get()).helpRequests).toHaveLength(1);
    const handBack = await form.takeOver();
    expect(await refusal('input', stale)).toMatch(/"ada" holds.*waitMs/s);
    await handBack();
    expect((await asked).outcome).toBe('handed-back');
    for (const [name, input] of [
      ['input', stale],
      ['exec', { command: 'true' }],
      ['process', { action: 'launch', processId: 'p', command: 'true' }],
      ['browser', { action: { type: 'reload' } }],
    ])
      expect(await refusal(name, input)).toMatch(/control_epoch_changed.*Take a new screenshot/s);

    // What a model sends in the turn of its screenshot cannot quote that.
    const { image, screenId } = await use('screenshot');
    for (const [name, input] of [
      ['input', stale],
      ['input', { ...stale, screenId: filled.screenId }],
      ['exec', { command: 'true' }],
    ]) {
      const refused = await refusal(name, input);
      expect([refused, refused.includes(screenId)]).toEqual([
        expect.stringMatching(/control_epoch_changed.*pass the `screenId`/s),
        false,
      ]);
    }
    await use('input', { actions: [click(...(await find('submit', image)))], screenId });
    await use('exec', { command: 'true' });
    await form.expectSubmitted();
  });

  test('a long call reports progress, and cancelling it ends the command', async ({ host, bot }) => {
    const { call } = await connect(transport(host));
    const cancel = new AbortController();
    await failure(call('exec', { command: 'sleep 600' }, { signal: cancel.signal, onprogress: () => cancel.abort() }));
    expect(cancel.signal.aborted).toBe(true);
    await expect.poll(() => sh(bot, 'pgrep -cx sleep || true')).toBe('0');
  });
});

test('the tools are few and annotated, and each works', async ({ host }) => {
  const bot = await openWith(host);
  await serveSite(bot);
  const { tools, use, refusal, call } = await connect(
    overHttp(host, { query: `?userId=${host.userId}&botId=bot&maxSize=640x640` }),
  );
  const hinted = (hint) => tools.filter(({ annotations }) => annotations[hint]).map(({ name }) => name);
  expect(tools).toHaveLength(10);
  expect(hinted('readOnlyHint')).toEqual(['screenshot', 'read', 'doctor']);
  expect(hinted('destructiveHint')).toEqual(['input', 'browser', 'exec', 'process', 'write']);
  expect(hinted('idempotentHint')).toEqual(['screenshot', 'read', 'write', 'doctor']);
  for (const { outputSchema } of tools) expect(Object.keys(outputSchema.properties)).not.toEqual([]);
  expect(JSON.stringify(tools.map(({ inputSchema }) => inputSchema))).not.toMatch(/userId|botId|leaseId|"expect"/);

  expect(await use('screenshot')).toMatchObject({ width: 640, height: 400 });
  expect(await use('screenshot', { region: { x: 0, y: 0, width: 40, height: 20 } })).toMatchObject({
    width: 640,
    height: 320,
  });
  const browse = (action) => use('browser', { action });
  await browse({ type: 'navigate', url: SITE });
  await browse({ type: 'fill', label: 'Name', text: 'ada' });
  const { id: leaseId } = await bot.control.acquire({ ownerId: 'ada', holder: 'human' });
  await bot.control.release({ leaseId });
  const signIn = { type: 'click', role: 'button', name: 'Sign in' };
  expect(await refusal('browser', { action: signIn })).toContain('control_epoch_changed');
  const { screenId } = await browse({ type: 'snapshot' });
  expect(await refusal('browser', { action: signIn })).toContain('screenId');
  expect((await use('browser', { action: signIn, screenId })).accessibilitySnapshot).toContain('Signed in as ada');
  // A snapshot shows no pixels.
  expect(await refusal('input', { actions: [click(1, 1)] })).toContain('control_epoch_changed');

  const { runId } = (await use('run', { action: 'start', mode: 'write' })).run;
  const long = `a${'é'.repeat(20_000)}`;
  const { path } = await use('write', { path: 'long.txt', text: long, runId });
  const start = await use('read', { path });
  const rest = await use('read', { path, offset: start.nextOffset });
  expect([start.text + rest.text, rest.nextOffset]).toEqual([long, undefined]);
  expect((await use('read', { runId })).entries).toContainEqual(expect.objectContaining({ name: 'long.txt' }));
  expect(await use('exec', { command: 'git status -s; cat >&2; exit 3', stdin: 'in', runId })).toMatchObject({
    stdout: '?? long.txt\n',
    stderr: 'in',
    exitCode: 3,
  });
  expect((await use('exec', { command: 'false; echo on' })).stdout).toBe('on\n');
  await use('run', { action: 'finish', runId, outcome: 'failed' });
  expect((await use('run', { action: 'list' })).runs).toMatchObject([{ runId, status: 'failed' }]);

  await use('process', { action: 'launch', processId: 'p', command: 'echo up; sleep 600' });
  await expect.poll(async () => (await use('process', { action: 'inspect', processId: 'p' })).logTail).toBe('up\n');
  await use('process', { action: 'stop', processId: 'p' });
  expect((await use('process', { action: 'list' })).processes).toMatchObject([{ processId: 'p', alive: false }]);
  expect((await use('doctor')).checks.length).toBeGreaterThan(3);

  expect(await refusal('process', { action: 'launch', processId: 'q' })).toMatch(/command: is required\nCorrect/);
  expect(await refusal('exec', { command: 'true', userId: 'other' })).toContain('userId: is not known here');
  expect(await refusal('screenshot', { region: { x: 0, y: 0, width: 9, height: 9 }, waitMs: 1 })).toContain('waitMs');
  expect(await refusal('read', { path: '/bin/bash' })).toContain('not UTF-8');
  expect(await refusal('read', { path: 'missing' })).toContain('does not exist');
  expect((await failure(call('nope', {}))).message).toContain('The tools are screenshot');
});

test('a model that has only read a page is pinned to that', async ({ host, bot }) => {
  const { use, refusal } = await connect(overHttp(host));
  await use('browser', { action: { type: 'snapshot' } });
  await bot.computer.rebind();
  expect(await refusal('input', { actions: [click(1, 1)] })).toContain('backend_replaced');
});

test("a session is its token's alone, and a new one has not looked again", async ({ host, bot }) => {
  const { id, token } = await host.client.token.create({ ...host.ids, scopes: ['screen', 'input'] });
  const refused = async (options) => (await failure(connect(overHttp(host, options)))).message;
  expect(await refused({ token: 'none' })).toContain('unauthorized');
  expect(await refused({ token, query: '?userId=other' })).toContain('forbidden');
  expect(await refused({ token, query: '?botId=other' })).toContain('forbidden');
  expect(await refused({ query: `?userId=${host.userId}` })).toContain('botId: is required');
  expect(await refused({ token, query: '?maxSize=big' })).toContain('maxSize: write a width and a height');
  expect(await refused({ token: new URL((await bot.viewer.open({ control: true })).url).hash.slice(1) })).toContain(
    'viewer link',
  );

  const transport = overHttp(host, { token, query: '' });
  const first = await connect(transport);
  await first.use('screenshot');
  expect(await first.refusal('exec', { command: 'true' })).toMatch(/lacks the scope exec.*tell the user/s);
  expect(await refused({ sessionId: transport.sessionId })).toContain('no such MCP session');

  const { id: leaseId } = await bot.control.acquire({ ownerId: 'ada', holder: 'human' });
  await transport.terminateSession();
  const second = await connect(overHttp(host, { token, query: '' }));
  const other = await connect(overHttp(host, { token, query: '' }));
  const waiting = other.use('screenshot', { waitMs: 60_000 });
  await expect.poll(() => host.log).toMatch(/"method":"screen.capture".*"reason":"lease_held"/);
  await bot.control.release({ leaseId });
  await waiting;
  expect(await second.refusal('input', { actions: [click(1, 1)] })).toContain('control_epoch_changed');
  await host.client.token.revoke({ id });
  expect((await failure(second.use('screenshot'))).message).toContain('unauthorized');
});

test('`computerd mcp` outlives a daemon restart, says why it cannot start, and ends with its input', async ({
  host,
}) => {
  const { use } = await connect(overStdio(host));
  await use('screenshot');
  await host.crashAndRestart();
  expect((await use('input', { actions: [click(1, 1)] })).actionsRun).toBe(1);
  expect(await host.cli(['mcp', host.userId])).toEqual({ code: 0, stdout: '', stderr: '' });
  expect(await host.cli(['mcp', host.userId, '--max-size', '5x5'])).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('maxSize.width'),
  });
});

test('a launched process keeps the Computer awake', async ({ startHost }) => {
  const host = await startHost({ idle: { pauseAfterMs: 1000 } });
  const { use } = await connect(overHttp(host));
  await use('process', { action: 'launch', processId: 'build', command: 'sleep 600' });
  // Another User's Computer, used later, shows that the idle time has passed.
  const later = await host.open('bot', 'later');
  await expect.poll(() => stateOf(later)).toBe('paused');
  expect(await host.client.computer.get({ userId: 'user' })).toMatchObject({ state: 'running' });
});
