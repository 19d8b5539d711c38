import { expect, test } from 'vitest';
import { Traffic } from '../../src/access/traffic.js';

const MiB = 2 ** 20;

test('reads that were given room are answered, even if they end at once and grow as base64', async () => {
  const traffic = new Traffic({ inFlightMiBPerUser: 64, inFlightMiB: 256 });
  const call = { principal: { userId: 'user' }, method: 'file.read' };
  const rooms = Array.from({ length: 8 }, () => traffic.roomOf(call.principal, 'user', new AbortController().signal));
  const made = rooms.map((room) => room.make(16 * MiB, 16 * MiB));
  for (const room of rooms.slice(0, 4)) room.release();
  await Promise.all(made);
  const answer = () => traffic.chargeAnswer(call, 21.4 * MiB, () => {});
  const releases = Array.from({ length: 4 }, answer);
  expect(() => Array.from({ length: 4 }, () => releases.push(answer()))).toThrow('unread');
  for (const release of releases) release();
  traffic.requireAnswersRead(call.principal, 'user');
});
