// What a Computer keeps on record does not grow for ever.
import { expect, test } from 'vitest';
import { Tenants } from '../../src/computers/tenants.js';
import { Experiments } from '../../src/runs/forks/experiments.js';
import { State } from '../../src/state/state.js';

test('past 1,024 Bots another is refused, until a stop forgets all but the latest, who keep their displays', () => {
  const tenants = new Tenants(new State(':memory:'), 'computer');
  for (let index = 1; index <= 1024; index++) tenants.ensure(`bot ${index}`);
  expect(() => tenants.ensure('another')).toThrow('1024 Bots');
  tenants.ensure('bot 1');
  tenants.trim();
  expect(tenants.list()).toHaveLength(256);
  expect(['bot 1', 'bot 1024', 'another'].map((botId) => tenants.ensure(botId).display)).toEqual([':1', ':1024', ':2']);
});

test('old experiments are forgotten, unless one of their forks is still there', () => {
  const kept = new Experiments(new State(':memory:'), 'user');
  for (const [id, status] of Object.entries({ old: 'discarded', open: 'open', latest: 'discarded' })) {
    kept.experiments.put(id, { experimentId: id });
    kept.candidates.put(id, { forkId: id, experimentId: id, status });
    kept.noteAuthor(id, { tokenId: 'token' });
  }
  kept.trim(1);
  expect(kept.experiments.recent().map(({ experimentId }) => experimentId)).toEqual(['latest', 'open']);
  expect([kept.candidates.find('old'), kept.authorsOf('old')]).toEqual([undefined, []]);
});
