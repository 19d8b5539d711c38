import { expect, test } from 'vitest';
import { EventLog } from '../../src/events/event-log.js';
import { State } from '../../src/state/state.js';

const KEPT = { ofAll: 3, ofUser: 2 };

function announce(log, userId, count) {
  for (let done = 0; done < count; done++)
    log.announcerFor(userId)({ type: 'computer.rebound', backendGeneration: done });
}

async function firstAfter(log, cursor, userId) {
  const stream = log.watch({ cursor, userId }, new AbortController().signal);
  await stream.next();
  return (await stream.next()).value.cursor;
}

test.for([undefined, 'user'])('a cursor that is too old or too new is refused, never skipped over', async (userId) => {
  const log = new EventLog(new State(':memory:'), KEPT);
  announce(log, 'user', 6);
  expect(await Promise.all([0, 3, 5].map((cursor) => firstAfter(log, cursor, userId)))).toEqual([4, 4, 6]);
  await expect(firstAfter(log, 2, userId)).rejects.toMatchObject({ reason: 'cursor_expired' });
  await expect(firstAfter(log, 7, userId)).rejects.toMatchObject({ code: 'invalid-request' });
});

test("other Users' events push out none of a quiet User's latest", async () => {
  const state = new State(':memory:');
  const log = new EventLog(state, KEPT);
  announce(log, 'quiet\0', 3);
  announce(log, 'loud', 500);
  announce(log, 'quiet\0', 1);
  expect([await firstAfter(log, 2, 'quiet\0'), await firstAfter(log, 3, 'quiet\0')]).toEqual([3, 504]);
  await expect(firstAfter(log, 1, 'quiet\0')).rejects.toMatchObject({ reason: 'cursor_expired' });
  expect(state.all('SELECT cursor FROM events ORDER BY cursor').map(({ cursor }) => cursor)).toEqual([
    3, 502, 503, 504,
  ]);
});

test("the cursors of a purged User's events are not used again", async () => {
  const state = new State(':memory:');
  const log = new EventLog(state);
  announce(log, 'purged', 2);
  log.forget('purged');
  const next = new EventLog(state);
  announce(next, 'other', 1);
  expect(await firstAfter(next, 0)).toBe(3);
});
