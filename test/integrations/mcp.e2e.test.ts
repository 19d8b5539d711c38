import { countTokens } from 'gpt-tokenizer';
import { describe, expect } from 'vitest';
import { SITE, serveSite } from '../support/browser.js';
import { click, sh, stateOf, type } from '../support/computer.js';
import { takeOver } from '../support/desktop-tools.js';
import { failure, test } from '../support/fixtures.js';
import { connect, overHttp, overStdio } from '../support/mcp.js';
import { openWith } from '../support/repositories.js';
import { find, LARGE_SCREEN, NAME, openForm, sizeOf } from './form.js';

describe.for([
  ['stdio', overStdio],
  ['HTTP', overHttp],
  ['stdio in the revision 2026-07-28', overStdio, '2026-07-28'],
  ['HTTP in the revision 2026-07-28', overHttp, '2026-07-28'],
])('over %s', ([, transport, revision]) => {
  test('the official client submits a form, and a human takes over in the middle', async ({ sharedHost }) => {
    const host = await sharedHost(LARGE_SCREEN);
    const bot = await host.open();
    const form = await openForm(bot);
    const { use, refusal, call } = await connect(transport(host), revision);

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
    const { isError, structuredContent, content } = await call('input', stale);
    const [{ data: image }, { text }] = content;
    expect([isError, structuredContent, text]).toEqual([
      true,
      undefined,
      expect.stringMatching(/control_epoch_changed.*The focus is on "/s),
    ]);
    const [, screenId] = /screenId "(\w+)"/.exec(text);

    // What a model sends in the turn of that screenshot cannot quote it.
    for (const [name, input] of [
      ['input', stale],
      ['input', { ...stale, screenId: filled.screenId }],
      ['exec', { command: 'true' }],
      ['process', { action: 'launch', processId: 'p', command: 'true' }],
      ['terminal', { action: 'open' }],
      ['browser', { actions: [{ type: 'reload' }] }],
      ['desktop', { action: 'click', name: 'Submit' }],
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
    const { call } = await connect(transport(host), revision);
    const cancel = new AbortController();
    await failure(call('exec', { command: 'sleep 600' }, { signal: cancel.signal, onprogress: () => cancel.abort() }));
    expect(cancel.signal.aborted).toBe(true);
    await expect.poll(() => sh(bot, 'pgrep -cx sleep || true')).toBe('0');
  });
});

test('the tools are annotated, and each works', async ({ host }) => {
  const bot = await openWith(host);
  await serveSite(bot);
  const { tools, use, refusal, call } = await connect(
    overHttp(host, { query: `?userId=${host.userId}&botId=bot&maxSize=640x640` }),
  );
  // A click has three buttons, but a prompt has any.
  const { button } = tools.find(({ name }) => name === 'browser').inputSchema.properties.actions.items.properties;
  expect(button).not.toHaveProperty('enum');
  const hinted = (hint) => tools.filter(({ annotations }) => annotations[hint]).map(({ name }) => name);
  expect(hinted('readOnlyHint')).toEqual(['screenshot', 'read', 'doctor']);
  expect(hinted('destructiveHint')).toEqual('input browser desktop write edit exec process terminal'.split(' '));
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
  const [, screenId] = /^screenId: (\w+)/.exec((await browse({ type: 'snapshot' })).words);
  expect(await refusal('browser', { action: signIn })).toContain('screenId');
  expect((await use('browser', { action: signIn, screenId })).words).toContain('Signed in as ada');

  const { runId } = (await use('run', { action: 'start', mode: 'write' })).run;
  const long = `a${'é'.repeat(20_000)}`;
  expect((await use('write', { path: '~/shared/a.md', text: 'a' })).path).toBe('/home/box/shared/a.md');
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
  const intruder = await connect(overHttp(host, { sessionId: transport.sessionId }));
  expect((await failure(intruder.call('screenshot'))).message).toContain('no such MCP session');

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

test('the tool list is small, and in the part of JSON Schema that every provider takes', async ({ host }) => {
  const { tools, client } = await connect(overHttp(host));
  const check = ({ type, description: _, enum: values, items, properties, required = [], ...others }) => {
    expect([['string', 'integer', 'number', 'boolean', 'array', 'object'].includes(type), others]).toEqual([true, {}]);
    expect([Boolean(items), Boolean(properties)]).toEqual([type === 'array', type === 'object']);
    if (values) expect(type).toBe('string');
    expect(Object.keys(properties ?? {})).toEqual(expect.arrayContaining(required));
    for (const inner of [...Object.values(properties ?? {}), ...(items ? [items] : [])]) check(inner);
  };
  for (const { inputSchema, outputSchema } of tools) {
    check(inputSchema);
    expect(outputSchema).toBeUndefined();
    expect(JSON.stringify(inputSchema).length).toBeLessThan(5000);
  }
  expect(countTokens(JSON.stringify(tools))).toBeLessThan(6000);
  expect(client.getInstructions()).toMatch(/apt-get install.*xdg-open.*Files last/s);
});

test('`read` takes lines, pictures and PDFs, and `edit` keeps a file as it was saved', async ({ host, bot }) => {
  const { use, refusal } = await connect(overHttp(host));
  const saved = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');
  await bot.file.write({ path: 'list.txt', bytes: saved('one\r\ntwö\r\nthree\r\nfour') });
  expect((await use('read', { path: 'list.txt', line: 2, lines: 2, runId: null })).text).toBe('twö\r\nthree\r\n');
  expect(await refusal('read', { path: 'list.txt', line: 9 })).toContain('ends in line 4');
  const edit = (oldText, newText) => use('edit', { path: 'list.txt', oldText, newText });
  expect(await Promise.all([edit('one\ntwö', '1\n2'), edit('four', '4')])).toMatchObject([
    { replaced: 1 },
    { replaced: 1 },
  ]);
  expect(Buffer.from((await bot.file.read({ path: 'list.txt' })).bytes)).toEqual(saved('1\r\n2\r\nthree\r\n4'));
  expect(await refusal('edit', { path: 'list.txt', oldText: 'e', newText: '' })).toContain('again in line 3');
  await sh(
    bot,
    "printf 'caf\\351' >latin.txt; convert -size 4000x1000 xc:red 'a[1] %d.png' 2>/dev/null; mv a*.png 'a[1] %d.png'",
  );
  expect(await refusal('edit', { path: 'latin.txt', oldText: 'caf', newText: '' })).toContain('not UTF-8');
  expect(await sizeOf((await use('read', { path: 'a[1] %d.png' })).image)).toEqual([1280, 320]);
  const actions = [{ type: 'navigate', url: 'data:text/html,<title>note</title>Words on paper' }, { type: 'pdf' }];
  expect((await use('browser', { actions })).words).toMatch(/Download completed: ".*downloads\/note.pdf"/);
  expect((await use('read', { path: 'downloads/note.pdf' })).text).toContain('Words on paper');
});

test('a terminal, the clipboard, and an application as text', async ({ host, bot }) => {
  const { use } = await connect(overHttp(host, { query: `?userId=${host.userId}&botId=bot&maxSize=640x400` }));
  expect((await use('terminal', { action: 'open', command: 'python3 -q' })).words).toContain('>>>');
  expect((await use('terminal', { action: 'write', text: '6 * 7\n', pattern: '42' })).words).toMatch(
    /"matched":true.*\n42\n/s,
  );
  await use('terminal', { action: 'close' });

  await use('clipboard', { text: 'pasted' });
  expect((await use('clipboard')).text).toBe('pasted');
  await use('exec', { command: 'mousepad >/dev/null 2>&1 &' });
  await expect.poll(async () => (await use('windows')).windows).toMatchObject([{ app: 'Mousepad', focused: true }]);
  const [, x, y] = /menuitem "File" \[at=(\d+),(\d+)\]/.exec((await use('desktop', { action: 'snapshot' })).words);
  await use('input', { actions: [{ type: 'key', keys: 'ctrl+v' }, click(Number(x), Number(y))], screenshot: false });
  expect((await use('desktop', { action: 'snapshot' })).words).toContain('"Save As');
  await use('input', { actions: [{ type: 'key', keys: 'Escape' }], screenshot: false });
  expect((await use('desktop', { action: 'text', role: 'textbox' })).words).toMatch(/Text:\npasted$/);
  expect((await bot.window.list()).windows).toHaveLength(1);
});

test('a request for help outlives its call and the daemon', async ({ host, bot }) => {
  const pending = async () => (await bot.computer.get()).helpRequests;
  const cancel = new AbortController();
  const asked = failure(
    (await connect(overHttp(host))).call('ask_human', { reason: 'A code.' }, { signal: cancel.signal }),
  );
  await expect.poll(pending).toHaveLength(1);
  const [request] = await pending();
  cancel.abort();
  await asked;
  await host.crashAndRestart();
  expect(await bot.control.request({ reason: 'A code.', timeoutMs: 1, wait: false })).toEqual({
    requestId: request.id,
    outcome: 'pending',
  });
  expect(await pending()).toEqual([request]);
  await (await takeOver(bot)).handBack();
  const { use } = await connect(overHttp(host));
  expect((await use('ask_human', { requestId: request.id })).outcome).toBe('handed-back');

  const { requestId } = await bot.control.request({ reason: 'More.', timeoutMs: 60_000, wait: false });
  expect(await bot.control.awaitRequest({ requestId, timeoutMs: 0 })).toEqual({ outcome: 'pending' });
  expect(await failure((await host.open('other')).control.withdrawRequest({ requestId }))).toMatchObject({
    code: 'not-found',
  });
  expect([(await use('ask_human', { requestId, withdraw: true })).outcome, await pending()]).toEqual(['withdrawn', []]);
});
