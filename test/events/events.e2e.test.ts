import { expect } from 'vitest';
import { test } from '../support/fixtures.js';

/** The events up to the first that `isLast` accepts. */
async function until(stream, isLast) {
  const events = [];
  while (events.length === 0 || !isLast(events.at(-1))) events.push((await stream.next()).value);
  return events;
}

const brief = ({ type, state, how, outcome }) => [type, state ?? how ?? outcome].filter(Boolean).join(' ');
const isHibernated = ({ state }) => state === 'hibernated';

test("events tell a Computer's story, resume from a cursor, and stay with their User and Bot", {
  tags: ['own-daemon'],
}, async ({ host }) => {
  const live = host.client.events.watch({ userId: 'user' });
  await live.next();
  await host.client.control.acquire({ userId: 'stranger', scope: 'desktop-gui', ownerId: 'x', holder: 'agent' });
  const bot = await host.open();
  await bot.process.launch({ processId: 'job', command: 'exit 3' });
  const story = await until(live, ({ type }) => type === 'process.exited');
  expect(story.at(-1)).toMatchObject({ userId: 'user', botId: 'bot', processId: 'job', exitCode: 3 });

  const help = bot.control.request({ reason: 'A code, please.', timeoutMs: 60_000 });
  await bot.control.release({ leaseId: (await bot.control.acquire({ ownerId: 'ada', holder: 'human' })).id });
  await help;
  await bot.computer.rebind();
  await host.crashAndRestart();
  await bot.computer.hibernate();
  story.push(...(await until(live, isHibernated)).filter(({ type }) => type !== 'watching'));
  expect(story.map(brief)).toEqual([
    ...['computer.assigned', 'computer.state starting', 'computer.rebound', 'computer.state running', 'process.exited'],
    ...['help.requested', 'lease.granted', 'lease.ended released', 'help.ended handed-back'],
    ...['computer.state stopping', 'computer.state starting', 'computer.rebound', 'computer.state running'],
    ...['computer.state stopping', 'computer.state hibernated'],
  ]);

  const resumed = host.client.events.watch({ userId: 'user', cursor: story[4].cursor });
  expect((await until(resumed, isHibernated)).slice(1)).toEqual(story.slice(5));
  const { token } = await host.client.token.create({ userId: 'user', botId: 'other' });
  const others = host.connect({ token }).events.watch({ userId: 'user', cursor: 0 });
  expect((await until(others, isHibernated)).slice(1)).toEqual(story.filter(({ botId }) => botId === undefined));
});

test('a lost container is an event', async ({ host, bot }) => {
  const live = host.client.events.watch();
  await live.next();
  await (await host.container(bot.userId)).kill();
  expect((await live.next()).value).toMatchObject({ type: 'computer.state', state: 'lost' });
});
