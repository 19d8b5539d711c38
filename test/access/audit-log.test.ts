import { expect, test } from 'vitest';
import { AuditLog } from '../../src/access/audit-log.js';
import { State } from '../../src/state/state.js';

test("a busy token's entries give way to its own, whichever token's entry brings on the trim", () => {
  const audit = new AuditLog(new State(':memory:'), {}, { all: 5000, ofToken: 10 });
  for (let count = 1; count <= 2000; count++) audit.begin('method', { id: count % 1000 ? 'busy' : 'quiet' }, {});
  const kept = audit.list({ limit: 5000 }).map(({ tokenId }) => tokenId);
  expect(kept.sort()).toEqual([...Array(10).fill('busy'), 'quiet', 'quiet']);
});
