import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { SecretKey } from '../../src/stores/secret-key.js';
import { Archive, idAt } from '../../src/timeline/archive.js';
import { maskerFor } from '../../src/timeline/masks.js';
import { scratchDirectory } from '../support/scratch.js';

const placeOf = (userId, botId = 'bot') => ({ userId, computerId: `of ${userId}`, botId });
const [ADA, PAGE] = [placeOf('ada'), { limit: 1000, newestFirst: false }];
const stepAt = (id, place = ADA) => ({ id, place, step: { id } });
const frameAt = (id, keyId, size = 1) => ({
  id,
  keyId,
  place: ADA,
  frame: { rectangles: [{ x: id, bytes: new Uint8Array(size) }] },
});

function archiveWith(entries) {
  const archive = new Archive(join(scratchDirectory(), 'timeline.db'), new SecretKey('key'), { days: 1, quotaMiB: 1 });
  onTestFinished(() => archive.close());
  archive.write(entries);
  return archive;
}

const idsIn = (archive, place = ADA) => archive.steps(place, {}, PAGE).map(({ id }) => id);
const NOW = idAt(Date.now());

test("a frame is drawn from its key frame, or from one that the caller has, and never from another's Computer", () => {
  const archive = archiveWith([
    frameAt(NOW, NOW),
    frameAt(NOW + 1, NOW),
    frameAt(NOW + 2, NOW),
    frameAt(NOW + 3, NOW + 3),
  ]);
  const read = (id, since) => {
    const { key, rectangles } = archive.frame(ADA, NOW + id, NOW + since);
    return [key, ...rectangles.map(({ x }) => x - NOW)];
  };
  expect([read(2, -1), read(2, 0), read(1, 2), read(3, 2)]).toEqual([
    [true, 0, 1, 2],
    [false, 1, 2],
    [true, 0, 1],
    [true, 3],
  ]);
  expect(archive.frame(placeOf('grace'), NOW)).toBeUndefined();
});

test("past the quota a User's oldest entries go, and nobody else's", () => {
  const others = stepAt(NOW, placeOf('grace'));
  const pairs = Array.from({ length: 30 }, (_, index) => NOW + 2 * index + 1);
  const archive = archiveWith([others, ...pairs.flatMap((id) => [stepAt(id), frameAt(id + 1, id + 1, 100_000)])]);
  const kept = pairs.filter((id) => archive.frame(ADA, id + 1));
  expect(kept).toEqual(pairs.slice(-kept.length));
  expect([kept.length >= 9 && kept.length <= 10, idsIn(archive)[0], idsIn(archive, others.place)]).toEqual([
    true,
    kept[0],
    [NOW],
  ]);
});

test('what is older than the retention is not given out, and is then deleted', () => {
  const old = idAt(Date.now() - 25 * 3_600_000);
  const archive = archiveWith([stepAt(old), frameAt(old + 1, old + 1), frameAt(NOW, old + 1), stepAt(NOW + 1)]);
  expect([idsIn(archive), archive.frame(ADA, NOW), archive.has(old)]).toEqual([[NOW + 1], undefined, true]);
  archive.expire();
  expect([old, old + 1, NOW, NOW + 1].map((id) => archive.has(id))).toEqual([false, false, false, true]);
});

test("deleting a Bot's period takes the frames that build on it, and leaves other Bots' steps", () => {
  const at = (seconds) => NOW + seconds * 1_000_000;
  const other = stepAt(at(2) + 1, placeOf('ada', 'other'));
  const archive = archiveWith([
    frameAt(at(1), at(1)),
    frameAt(at(2), at(1)),
    other,
    stepAt(at(2) + 2),
    frameAt(at(3), at(1)),
    stepAt(at(4)),
  ]);
  const time = new Date(at(2) / 1000).toISOString();
  expect(archive.delete(ADA, { from: time, to: time })).toBe(1);
  expect([at(1), at(2), other.id, at(3), at(4)].map((id) => archive.has(id))).toEqual([true, false, true, false, true]);
});

test.for([
  ['git push https://me:hidden@example.test/a', 'git push https://me:•@example.test/a'],
  [
    'curl -H "Authorization: Bearer hidden-token" -u me:hidden example.test',
    'curl -H "Authorization: Bearer •" -u me:• example.test',
  ],
  ['PGPASSWORD="hidden word" psql --api-key hidden; ls', 'PGPASSWORD=• psql --api-key •; ls'],
  ['navigate https://example.test/?access_token=hidden&page=2', 'navigate https://example.test/?access_token=•&page=2'],
  ['{"client_secret": "hidden"}', '{"client_secret": •}'],
  [
    'curl -d \'{"token":"hidden"}\' -H "authorization: token hidden-token"',
    'curl -d \'{"token":•}\' -H "authorization: token •"',
  ],
  [
    'DB_PASS=hidden AWS_ACCESS_KEY=hidden git clone https://hidden@example.test',
    'DB_PASS=• AWS_ACCESS_KEY=• git clone https://•@example.test',
  ],
  ['password = hidden', 'password = •'],
  ['grep -r token src; echo 1', 'grep -r token src; echo 1'],
])('%s is recorded as %s', ([text, masked]) => {
  expect(maskerFor(undefined, { env: { CI: '1' } })(text).replace(/•+/g, '•')).toBe(masked);
});

test('masks do not multiply, and too many values hide the whole text', () => {
  const envOf = (count, valueAt) =>
    Object.fromEntries(Array.from({ length: count }, (_, at) => [`TOKEN${at}`, valueAt(at)]));
  expect(maskerFor(undefined, { env: envOf(20, () => '•') })('echo •')).toBe('echo ••••••••');
  expect(maskerFor(undefined, { env: envOf(1001, String) })('echo')).toBe('••••••••');
});
