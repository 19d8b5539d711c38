import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { inParallel, Mutex } from '../../src/base/async.js';

test('a mutex runs tasks one at a time and in order, also after one has failed', async () => {
  const [mutex, log] = [new Mutex(), []];
  const task = (name) => async () => {
    log.push(`${name} starts`);
    await nextTurn();
    log.push(`${name} ends`);
    if (name === 'a') throw new Error('failed');
    return name;
  };
  const outcomes = Promise.allSettled(['a', 'b', 'c'].map((name) => mutex.run(task(name))));
  expect(log).toEqual([]);
  expect((await outcomes).map(({ value, reason }) => value ?? reason.message)).toEqual(['failed', 'b', 'c']);
  expect(log).toEqual(['a starts', 'a ends', 'b starts', 'b ends', 'c starts', 'c ends']);
});

test('a mutex is busy from the call until the last task has ended', async () => {
  const mutex = new Mutex();
  expect(mutex.isBusy).toBe(false);
  const [first, second] = [mutex.run(async () => {}), mutex.run(async () => {})];
  expect(mutex.isBusy).toBe(true);
  await first;
  expect(mutex.isBusy).toBe(true);
  await second;
  expect(mutex.isBusy).toBe(false);
});

test("a task's caller gets the result before the next task starts", async () => {
  const mutex = new Mutex();
  const stored = [];
  const first = mutex.run(nextTurn).then(() => stored.push('first'));
  const second = mutex.run(async () => [...stored]);
  await first;
  expect(await second).toEqual(['first']);
});

test('inParallel starts items in order, and no more than its width at a time', async () => {
  const [started, running] = [[], { now: 0, most: 0 }];
  await inParallel(new Set([1, 2, 3, 4, 5]), 2, async (item) => {
    started.push(item);
    running.most = Math.max(running.most, ++running.now);
    await nextTurn();
    running.now--;
  });
  expect([started, running]).toEqual([[1, 2, 3, 4, 5], { now: 0, most: 2 }]);
  await inParallel([], 0, async () => {});
});

test('after a failure inParallel starts no more, and rejects with the first when the rest have ended', async () => {
  const ended = [];
  const working = inParallel([1, 3, 2, 4], 2, async (turns) => {
    for (let turn = 0; turn < turns; turn++) await nextTurn();
    ended.push(turns);
    throw new Error(`after ${turns}`);
  });
  await expect(working).rejects.toThrow('after 1');
  expect(ended).toEqual([1, 3]);
});
