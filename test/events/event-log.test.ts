import { expect, test } from 'vitest';
import { EventLog } from '../../src/events/event-log.js';
import { State } from '../../src/state/state.js';

test('a cursor that is too old or too new is refused, never skipped over', async () => {
  const log = new EventLog(new State(':memory:'), 3);
  for (let count = 0; count < 6; count++)
    log.announcerFor('user')({ type: 'computer.rebound', backendGeneration: count });
  const firstAfter = async (cursor) => {
    const stream = log.watch({ cursor }, new AbortController().signal);
    await stream.next();
    return (await stream.next()).value.cursor;
  };
  expect([await firstAfter(0), await firstAfter(3), await firstAfter(5)]).toEqual([4, 4, 6]);
  await expect(firstAfter(2)).rejects.toMatchObject({ reason: 'cursor_expired' });
  await expect(firstAfter(7)).rejects.toMatchObject({ code: 'invalid-request' });
});
