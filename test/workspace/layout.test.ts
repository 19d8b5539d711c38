import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeName, encodeName } from '../../src/wire/names.js';
import { Layout } from '../../src/workspace/layout.js';
import { layoutEntries } from '../../src/workspace/layout-entries.js';

const layout = new Layout();
const BOT = /[a-z0-9-]+-[0-9a-f]{12}/.source;

test.for([
  [{ kind: 'bot-files', botId: 'Émile B.' }, 'bots/e-mile-b-[0-9a-f]{12}'],
  [{ kind: 'user-files', botId: 'ignored' }, 'shared'],
  [{ kind: 'bot-instructions' }, `agent-data/agents/${BOT}/skills`],
  [{ kind: 'project-memory', projectId: '../..' }, 'agent-data/projects/unnamed/memory'],
  [{ kind: 'package-declared', packageId: `@${'x'.repeat(99)}`, rootId: '{bot}' }, 'agent-data/packages/x{64}/bot'],
])('%j is mounted at %s', ([root, mount]) => {
  expect(layout.addressOf(root, 'caller').mount).toMatch(new RegExp(`^${mount}$`));
});

test.for([
  [{ kind: 'nope' }, 'capability-unavailable'],
  [{ kind: 'bot-memory' }, 'invalid-request'],
  [{ kind: 'package-declared', packageId: 'p' }, 'invalid-request'],
  [{ kind: 'user-files', projectId: 'p' }, 'invalid-request'],
])('%j is %s', ([root, code]) => {
  expect(() => layout.addressOf(root)).toThrow(expect.objectContaining({ code }));
});

test.for([
  ...['', '/abs', 'a/', 'a//b', './a', 'a/../b', ' a', 'a\\b'].map((mount) => [{ mount }, 'normalised']),
  [{ mount: 'a/{user}' }, 'placeholders'],
  [{ mount: 'a/{bot}' }, 'must not have {bot}'],
  [{ scope: 'bot' }, 'must have {bot}'],
  [{ mount: '.computerd/a' }, 'fixed name'],
  [{ mount: '{project}' }, 'fixed name'],
  [{ mount: 'shared/inner' }, 'overlaps shared'],
  [{ mount: 'agent-data' }, 'overlaps'],
  [{ mount: 'bots/mine' }, 'overlaps bots/{bot}'],
  [{ kind: 'bot-files' }, 'cannot be changed'],
])('an entry with %j is refused: %s', ([fields, message]) => {
  const entry = { kind: 'extra', scope: 'user', mount: 'extra' };
  expect(layoutEntries.safeParse([entry]).success).toBe(true);
  expect(layoutEntries.safeParse([{ ...entry, ...fields }]).error.issues[0].message).toContain(message);
});

test.for([
  [{ kind: 'user-files', scope: 'user', mount: 'Documents' }, ['Desktop', 'Downloads']],
  [{ kind: 'inbox', scope: 'bot', mount: 'Downloads/{bot}' }, ['Desktop', 'Documents']],
  [{ kind: 'user-desktop', scope: 'user', mount: 'elsewhere' }, ['Documents', 'Downloads']],
])('the entry %j leaves the home folders %j', ([entry, folders]) => {
  const changed = new Layout(layoutEntries.parse([entry]));
  expect(changed.homeFolders).toEqual(folders);
  const mounts = changed.standing('bot').map(({ mount }) => mount);
  expect(mounts).toContain(changed.addressOf({ kind: entry.kind }, 'bot').mount);
  expect(new Set(mounts).size).toBe(mounts.length);
});

test('any bytes make a well-formed name that gives them back', () => {
  const piece = fc.oneof(
    fc.uint8Array({ maxLength: 3 }),
    fc.constantFrom('é', '😀', '\uef80', '\ufeff', '\ufffd').map((text) => Buffer.from(text)),
  );
  const property = fc.property(fc.array(piece), (pieces) => {
    const name = decodeName(Buffer.concat(pieces));
    expect([name.isWellFormed(), encodeName(name)]).toEqual([true, Buffer.concat(pieces)]);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
  expect(decodeName(Buffer.from('résumé 😀'))).toBe('résumé 😀');
});
