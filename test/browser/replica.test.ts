import fc from 'fast-check';
import { expect, test } from 'vitest';
import { playwrightKey } from '../../src/browser/keys.js';
import { Replica } from '../../src/guest/browser/logins/replica.js';

/** A browser that holds entries in a Map, and stores what it is given as `reword` says. */
function browserOn(jar, entries = {}, reword = (entry) => entry) {
  const [held, replica] = [new Map(Object.entries(entries)), new Replica()];
  const exchange = () => {
    const { due } = replica.exchange(held, jar);
    for (const [key, entry] of due) {
      if (entry && reword(entry)) held.set(key, reword(entry));
      else held.delete(key);
    }
    replica.confirm(due, held);
  };
  return { held, exchange };
}

test('a browser that has not received the jar never writes to it', () => {
  const jar = new Map([['id', { value: 'new' }]]);
  const stale = browserOn(jar, { id: { value: 'old' }, loggedOut: { value: 'x' } });
  for (const _ of [1, 2]) stale.exchange();
  expect([jar, stale.held]).toEqual([new Map([['id', { value: 'new' }]]), jar]);
});

test('what a browser refuses or rewords is not taken for its news', () => {
  const entries = [
    ['refused', { value: 'a' }],
    ['capped', { value: 'b', expires: 9 }],
  ];
  const jar = new Map(entries);
  const picky = browserOn(jar, {}, (entry) => entry.expires && { ...entry, expires: 5 });
  for (const _ of [1, 2, 3]) picky.exchange();
  expect(jar).toEqual(new Map(entries));
});

test('while one browser rotates a value and others renew theirs, it never goes back, and all end on the newest', () => {
  const step = fc.tuple(fc.constantFrom('exchange', 'exchange', 'touch'), fc.nat(2));
  const property = fc.property(fc.array(step, { maxLength: 40, size: 'max' }), (steps) => {
    const jar = new Map([['id', { value: '0' }]]);
    const browsers = [0, 1, 2].map(() => browserOn(jar));
    for (const { exchange } of browsers) exchange();
    let newest = 0;
    for (const [index, [what, who]] of steps.entries()) {
      const { held, exchange } = browsers[who];
      const values = () => [jar, held].map((entries) => Number(entries.get('id').value));
      const before = values();
      if (what === 'exchange') exchange();
      else held.set('id', who === 0 ? { value: String(++newest) } : { ...held.get('id'), expires: index });
      for (const [side, value] of values().entries()) expect(value).toBeGreaterThanOrEqual(before[side]);
    }
    for (const { exchange } of [...browsers, ...browsers]) exchange();
    expect(browsers.map(({ held }) => held.get('id').value)).toEqual(Array(3).fill(String(newest)));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test.for([
  ['ENTER', 'Enter'],
  ['Page_Down', 'PageDown'],
  ['CTRL+A', 'Control+a'],
  ['ctrl++', 'Control++'],
  ['+', '+'],
  ['A', 'A'],
])('the key %s is %s to Playwright', ([given, expected]) => {
  expect(playwrightKey(given)).toBe(expected);
});
