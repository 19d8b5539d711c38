import { expect } from 'vitest';
import { act, GUEST_PID, keyLog, openTerminal, sh, startInside, type } from '../support/computer.js';
import { failure, test } from '../support/fixtures.js';
import { callByName } from '../support/params.js';

const ADA = { ownerId: 'ada', holder: 'human' };
const AGENT = { ownerId: 'planner', holder: 'agent' };
const HELD = { code: 'human-control-active', retryable: true, message: expect.stringContaining('"ada"') };
const VOID = { code: 'revision-invalidated', reason: 'control_epoch_changed' };

const epochOf = async (bot, options = {}) =>
  (await bot.screen.capture({ maxWidth: 1, ...options })).revision.controlEpoch;

test('a lease keeps others off the desktop, and lets files, sync and inspection go on', async ({ host, bot }) => {
  const other = await host.open('other');
  await bot.process.launch({ processId: 'p', command: 'sleep 300' });
  await openTerminal(bot, 'cat >typed');
  const [before, othersEpoch] = [await bot.screen.capture(), await epochOf(other)];
  const { id: leaseId } = await bot.control.acquire(ADA);

  const barred =
    'screen.capture screen.watch input.act input.pointer window.list window.focus clipboard.read clipboard.write exec.run process.launch process.stop desktop.close';
  for (const name of barred.split(' ')) expect(await failure(callByName(bot, name)), name).toMatchObject(HELD);
  for (const name of 'computer.open file.write file.read file.list process.inspect process.list sync.reconcile workspace.read'.split(
    ' ',
  )) {
    await callByName(bot, name);
  }
  expect(await epochOf(other)).toBe(othersEpoch);
  await bot.input.act({ actions: [type('from ada\n')], leaseId });
  await expect.poll(() => sh(bot, 'cat typed', { leaseId })).toBe('from ada');
  expect((await bot.computer.get()).leases).toMatchObject([{ ...ADA, id: leaseId, scope: 'bot', botId: 'bot' }]);

  expect(await bot.control.release({ leaseId })).toEqual({ released: 1 });
  expect(await bot.control.release({ leaseId })).toEqual({ released: 0 });
  expect(await failure(bot.input.act({ actions: [type('late')], leaseId }))).toMatchObject(VOID);
  expect(await failure(bot.input.act({ actions: [type('stale')], expect: before.revision }))).toMatchObject(VOID);
  await act(bot, type('from the Bot\n'));
  await expect.poll(() => sh(bot, 'cat typed')).toBe('from ada\nfrom the Bot');
});

test('a takeover aborts the work in flight, kills foreground commands, and releases what is held', async ({ bot }) => {
  await startInside(bot, 'window', ['log', 'keys']);
  const exec = failure(bot.exec.run({ command: 'trap "" TERM; setsid sleep 300 & sleep 300' }));
  const holding = failure(
    act(bot, { type: 'move', x: 640, y: 400 }, { type: 'mouseDown' }, { type: 'key', keys: 'ctrl', holdMs: 60_000 }),
  );
  const stream = bot.screen.watch();
  await stream.next();
  await sh(bot, 'until [ -s keys ] && [ "$(pgrep -cfx "sleep 300")" = 2 ]; do sleep 0.02; done');

  const { id: leaseId } = await bot.control.acquire(ADA);
  expect(await sh(bot, 'pgrep -c sleep || true', { leaseId })).toBe('0');
  expect(await exec).toMatchObject({ ...VOID, retryable: false, progress: { started: true } });
  expect(await holding).toMatchObject({ ...VOID, retryable: false, progress: { actions: 2 } });
  expect(await failure(stream.next())).toMatchObject(VOID);
  await bot.input.act({ actions: [type('a')], leaseId, capture: true });
  await bot.control.release({ leaseId });
  expect((await keyLog(bot, 'keys')).at(-1)).toMatchObject({ keycode: 38, state: 0 });
});

test('a takeover that begins and ends during one capture voids it', async ({ host, bot }) => {
  const other = await host.open('other');
  const xvfb = `pkill -f '^Xvfb ${bot.tenant.display} '`;
  await sh(other, `${xvfb} -STOP`);
  const capture = failure(bot.screen.capture());
  await bot.computer.get();
  await bot.control.release({ leaseId: (await bot.control.acquire(ADA)).id });
  await sh(other, `${xvfb} -CONT`);
  expect(await capture).toMatchObject({ ...VOID, retryable: true });
});

test('scopes, holder kinds, repeated acquisition and forced release', async ({ host, bot }) => {
  const other = await host.open('other');
  const agent = await bot.control.acquire(AGENT);
  const epoch = await epochOf(bot, { leaseId: agent.id });
  expect(await failure(bot.screen.capture())).toMatchObject({
    code: 'conflict',
    message: expect.stringContaining('"planner"'),
  });
  expect(
    await failure(other.control.acquire({ ownerId: 'rival', holder: 'agent', scope: 'desktop-gui' })),
  ).toMatchObject({ code: 'conflict' });
  expect((await bot.control.acquire(AGENT)).id).toBe(agent.id);
  expect((await bot.control.renew({ leaseId: agent.id, ttlMs: 600_000 })).expiresAt > agent.expiresAt).toBe(true);
  expect(await epochOf(bot, { leaseId: agent.id })).toBe(epoch);

  const human = await host.client.control.acquire({ userId: host.userId, ...ADA, scope: 'desktop-gui' });
  expect(await failure(bot.control.renew({ leaseId: agent.id }))).toMatchObject({ code: 'not-found' });
  for (const refused of [
    () => bot.screen.capture({ leaseId: agent.id }),
    () => other.screen.capture(),
    () => host.client.screen.capture({ userId: host.userId, botId: 'newcomer' }),
    () => bot.control.acquire(AGENT),
    () => other.control.acquire({ ownerId: 'bob', holder: 'human' }),
  ]) {
    expect(await failure(refused())).toMatchObject(HELD);
  }
  await other.screen.capture({ leaseId: human.id });
  expect(await host.client.control.release({ userId: host.userId, force: true })).toEqual({ released: 1 });
  expect(await epochOf(bot)).toBeGreaterThan(epoch);
});

test('a lease survives a crash of the daemon and a rebind, and then expires', async ({ host, bot }) => {
  const { id: leaseId } = await bot.control.acquire(ADA);
  const epoch = await epochOf(bot, { leaseId });
  await host.crashAndRestart();
  expect(await failure(bot.screen.capture())).toMatchObject(HELD);
  await bot.computer.rebind();
  expect(await failure(bot.screen.capture())).toMatchObject(HELD);
  expect(await epochOf(bot, { leaseId })).toBe(epoch);

  const holdersWork = failure(bot.exec.run({ command: 'sleep 300', leaseId }));
  await bot.control.renew({ leaseId, ttlMs: 1000 });
  expect(await holdersWork).toMatchObject(VOID);
  expect(await epochOf(bot)).toBe(epoch + 1);
});

test('suspendProcesses stops the background processes in its scope, until the lease expires', async ({ host, bot }) => {
  const other = await host.open('other');
  await bot.process.launch({ processId: 'p', command: 'exec env -i sleep 301' });
  await sh(bot, 'setsid sleep 302 &');
  await other.process.launch({ processId: 'p', command: 'sleep 303' });
  const states = () =>
    sh(other, 'for n in 301 302 303; do ps -o state= -p "$(pgrep -fx "sleep $n")" || true; done | xargs');
  await expect.poll(states).toBe('S S S');

  const { id: leaseId } = await bot.control.acquire({ ...ADA, suspendProcesses: true });
  expect(await states()).toBe('T T S');
  expect(await sh(bot, 'echo the holder runs', { leaseId })).toBe('the holder runs');
  await host.crashAndRestart();
  expect(await states()).toBe('T T S');
  await bot.control.renew({ leaseId, ttlMs: 1000 });
  await expect.poll(states).toBe('S S S');
});

test('a guest that does not confirm a takeover is rebound before it returns', async ({ host, bot }) => {
  const before = await host.containers();
  const silenced = failure(bot.exec.run({ command: `kill -STOP ${GUEST_PID}` }));
  await expect.poll(() => host.besideGuest(['ps', '-eo', 'state='])).toContain('T');
  const { id: leaseId } = await bot.control.acquire(ADA);
  expect(await silenced).toMatchObject({ code: 'revision-invalidated' });
  expect(await host.containers()).not.toContain(before[0]);
  expect((await bot.screen.capture({ leaseId })).revision.backendGeneration).toBe(2);
});

test('a Bot asks for a human and learns how that ended', async ({ host, bot }) => {
  const ask = (timeoutMs = 60_000, options = {}) =>
    bot.control.request({ reason: 'Please log in.', timeoutMs }, options);
  const pending = async () => (await bot.computer.get()).helpRequests;
  expect(await ask(50)).toMatchObject({ outcome: 'unanswered' });

  const answered = ask();
  expect(await pending()).toMatchObject([{ botId: 'bot', reason: 'Please log in.' }]);
  for (const [holder, wish] of [
    [bot, AGENT],
    [await host.open('other'), ADA],
    [bot, ADA],
  ]) {
    expect(await pending()).toHaveLength(1);
    await holder.control.release({ leaseId: (await holder.control.acquire(wish)).id });
  }
  expect(await answered).toMatchObject({ outcome: 'handed-back' });

  const abandoned = ask();
  await bot.control.acquire({ ...ADA, ttlMs: 1000 });
  expect(await abandoned).toMatchObject({ outcome: 'expired' });

  const controller = new AbortController();
  const withdrawn = failure(ask(60_000, { signal: controller.signal }));
  expect(await pending()).toHaveLength(1);
  controller.abort();
  expect(await withdrawn).toMatchObject({ code: 'aborted' });
  expect(await pending()).toEqual([]);
});

test('only the Bot at whose desktop the person was is told that it was helped', async ({ host, bot }) => {
  const other = await host.open('other');
  const ask = (asker, timeoutMs = 60_000) => asker.control.request({ reason: 'A code, please.', timeoutMs });
  const askers = async () => (await bot.computer.get()).helpRequests.map(({ botId }) => botId);
  const visit = async ({ control }, ids) => {
    const { id: leaseId } = await control.acquire({ ...ADA, ...ids, scope: 'desktop-gui' });
    await control.release({ ...ids, leaseId });
  };
  const [first, second] = [ask(bot), ask(other)];
  await expect.poll(askers).toHaveLength(2);
  await visit(host.client, { userId: host.userId });
  expect(await askers()).toHaveLength(2);
  await visit(bot);
  expect([await first, await askers()]).toMatchObject([{ outcome: 'handed-back' }, ['other']]);
  // Someone who names no desktop has come for the only Bot that asks.
  await visit(host.client, { userId: host.userId });
  expect(await second).toMatchObject({ outcome: 'handed-back' });

  await bot.control.acquire({ ...ADA, scope: 'desktop-gui' });
  expect(await ask(other, 50)).toMatchObject({ outcome: 'unanswered' });
});

test('a takeover that comes while the Computer wakes stops the clearing of logins', async ({ bot }) => {
  await bot.computer.hibernate();
  const clearing = failure(bot.browser.clearLogins());
  await expect.poll(async () => (await bot.computer.get()).state, { interval: 1 }).toBe('starting');
  await bot.control.acquire(ADA);
  expect(await clearing).toMatchObject({ code: 'human-control-active' });
});

test('the screen cannot be read as a file', async ({ bot }) => {
  const xvfb = await sh(bot, 'pgrep Xvfb');
  const handle = await sh(bot, `find /proc/${GUEST_PID}/fd -lname "*Xvfb_screen0*" 2>/dev/null || true`);
  expect(handle).toMatch(/^\/proc\/\d+\/fd\/\d+$/);
  await sh(bot, `ln -s ${handle} link`);
  const name = '/dev/shm/computerd-display-1/Xvfb_screen0';
  expect(await failure(bot.file.read({ path: name }))).toMatchObject({ code: 'not-found' });
  for (const path of [handle, 'link', `/proc/${xvfb}/mem`]) {
    expect(await failure(bot.file.read({ path })), path).toMatchObject({ code: 'forbidden' });
    expect(await failure(bot.file.write({ path, text: 'x', offset: 0 })), path).toMatchObject({ code: 'forbidden' });
  }
});

test('a takeover calls off a stop, and suspends what the displaced agent had started', async ({ host, bot }) => {
  const other = await host.open('other');
  await other.process.launch({ processId: 'witness', command: 'trap "" TERM; touch up; sleep 300' });
  await sh(other, 'until [ -e up ]; do sleep 0.02; done');
  const agent = await bot.control.acquire({ ...AGENT, suspendProcesses: true });
  const asAgent = { leaseId: agent.id };
  const command = 'trap "touch asked" TERM; touch up; while true; do sleep 0.02 || true; done';
  const { pid } = await bot.process.launch({ processId: 'p', command, ...asAgent });
  await sh(bot, 'until [ -e up ]; do sleep 0.02; done', asAgent);
  const stop = failure(bot.process.stop({ processId: 'p', graceMs: 3000, ...asAgent }));
  await sh(bot, 'until [ -e asked ]; do sleep 0.02; done', asAgent);

  const { id: leaseId } = await bot.control.acquire({ ...ADA, suspendProcesses: true });
  expect(await stop).toMatchObject(VOID);
  // A later stop with the same grace shows that the first one's has run out.
  expect(await other.process.stop({ processId: 'witness', graceMs: 3000 })).toMatchObject({ signal: 'SIGKILL' });
  expect(await sh(bot, `ps -o state= -p ${pid}`, { leaseId })).toMatch(/^[TD]$/);
  await bot.control.release({ leaseId });
  await bot.process.stop({ processId: 'p', graceMs: 0 });
});

test('a slow takeover returns a live lease, and a cancelled one leaves none', async ({ bot }) => {
  const { pid } = await openTerminal(bot, 'sleep 300');
  await sh(bot, `kill -STOP ${pid}`);
  await act(bot, type('unread'));
  const controller = new AbortController();
  const cancelled = failure(bot.control.acquire(ADA, { signal: controller.signal }));
  await expect.poll(async () => (await bot.computer.get()).leases).toHaveLength(1);
  controller.abort();
  expect(await cancelled).toMatchObject({ code: 'aborted' });
  expect((await bot.computer.get()).leases).toEqual([]);

  const askedAt = Date.now();
  const { expiresAt } = await bot.control.acquire({ ...ADA, ttlMs: 2000 });
  // The stopped terminal is waited for longer than the lease lasts.
  expect(Date.parse(expiresAt) - askedAt).toBeGreaterThan(4000);
  expect(await failure(bot.screen.capture())).toMatchObject(HELD);
});
