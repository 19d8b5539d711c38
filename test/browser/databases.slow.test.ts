// Logins that live in IndexedDB.
import { readFileSync } from 'node:fs';
import { chromium } from 'playwright-core';
import { expect } from 'vitest';
import { browsersOf, SITE, serveSite } from '../support/browser.js';
import { sh } from '../support/computer.js';
import { test } from '../support/fixtures.js';
import { storeFiles } from '../support/workspace.js';

const signIn = (name) => `change('auth', (items) => items.put({ name: '${name}' }, 'user'))`;
const WHO = `(await get('auth', 'user'))?.name`;
const SIGN_OUT = `change('auth', (items) => items.delete('user'))`;
const JAR = '~/.computerd/logins.json';

test('a login, and each way to log out, is in an open browser before its next page loads', async ({ host }) => {
  const [first, second] = await browsersOf(host, 'first', 'second');
  expect(await second.run(WHO)).toBe(null);
  const logouts = [
    SIGN_OUT,
    `change('auth', (items) => items.clear())`,
    `done(indexedDB.deleteDatabase('auth'))`,
    `done(indexedDB.deleteDatabase('auth')).then(() => open('auth')).then(() => {})`,
    `fetch('/forget').then(() => {})`,
  ];
  for (const [round, logout] of logouts.entries()) {
    await first.run(signIn(`ada${round}`));
    expect(await second.run(WHO), logout).toBe(`ada${round}`);
    await first.run(logout);
    expect(await second.run(WHO), logout).toBe(null);
    expect(await first.run(WHO), logout).toBe(null);
  }
});

test('a browser that was closed gets a logout and keeps nothing old, and records of two browsers merge', async ({
  host,
}) => {
  const [first, second] = await browsersOf(host, 'first', 'second');
  await first.run(signIn('ada'));
  await second.run(`change('auth', (items) => items.put('dark', 'theme'))`);
  await second.bot.desktop.close();
  await first.run(SIGN_OUT);
  for (const browser of [second, first])
    expect(await browser.run(`[${WHO}, await get('auth', 'theme')]`)).toEqual([null, 'dark']);
});

test('a new version reaches a browser whose page holds the old one open, and so does a lower one', async ({ host }) => {
  const [first, second] = await browsersOf(host, 'first', 'second');
  await first.run(signIn('ada'));
  expect(await second.run(WHO)).toBe('ada');
  await first.run(`open('auth', 5, (database) => database.createObjectStore('tokens').put('new', 'token'))`);
  expect(await second.run(`[await get('auth', 'token', 'tokens'), auth.version, ${WHO}]`)).toEqual(['new', 5, 'ada']);

  await second.perform('navigate', { url: 'http://127.0.0.1:8000/' });
  await first.run(`done(indexedDB.deleteDatabase('auth')).then(() => ${signIn('grace')})`);
  expect(await second.run(`[${WHO}, auth.version, [...auth.objectStoreNames]]`)).toEqual(['grace', 1, ['items']]);
});

test('it is encrypted in the store, outlasts a destroy, stays in its jar, and is cleared', {
  tags: ['own-daemon'],
}, async ({ host }) => {
  const [sharing, own] = await browsersOf(host, 'sharing', 'own');
  await own.bot.browser.configure({ sharedLogins: false });
  await sharing.run(signIn('firstname'));
  expect(await own.run(WHO)).toBe(null);
  await own.run(signIn('grace'));
  await own.bot.computer.destroy();
  expect(readFileSync(storeFiles(host, 'logins')[0], 'latin1')).not.toMatch(/firstname|grace/);
  await serveSite(own.bot);
  expect([await sharing.run(WHO), await own.run(WHO)]).toEqual(['firstname', 'grace']);

  await host.client.browser.clearLogins({ userId: host.userId });
  expect(await sh(own.bot, 'grep -rl firstname ~/.computerd || true')).toBe('');
  expect([await sharing.run(WHO), await own.run(WHO)]).toEqual([null, 'grace']);
});

const FILL = `open('kinds', 7, (database) => {
  const people = database.createObjectStore('people', { keyPath: 'at.id', autoIncrement: true });
  people.createIndex('mail', 'mail', { unique: true });
  people.createIndex('tags', 'tags', { multiEntry: true });
  people.put({ mail: 'a@b', tags: ['x', 'y'] });
  database.createObjectStore('pairs', { keyPath: ['a', 'b'] }).put({ a: new Date(5), b: 'b' });
  const buffer = Uint8Array.of(0, 255, 3, 4).buffer;
  const value = JSON.parse('{ "__proto__": 1 }');
  Object.assign(value, {
    self: value, numbers: [-0, NaN, -Infinity, 2n ** 70n], holes: [, undefined, null], text: 'é\\ud800',
    date: new Date(1e12), pattern: /a+/gi, map: new Map([[{ k: 1 }, new Set([1, 'a'])]]), boxed: Object('s'),
    words: new Uint16Array(buffer, 2, 1), view: new DataView(buffer), error: new RangeError('far'),
    blob: new Blob(['bytes'], { type: 'a/b' }), file: new File(['in'], 'n.txt', { lastModified: 9 }),
  });
  database.createObjectStore('items').put(value, [Uint8Array.of(1), 'key']);
})`;

const DESCRIBE = `{
  const v = await get('kinds', [Uint8Array.of(1), 'key']);
  await change('kinds', (people) => people.put({ mail: 'c@d' }), 'people');
  const people = (await open('kinds')).transaction('people').objectStore('people');
  const found = await Promise.all([people.index('tags').get('y'), people.index('mail').getKey('c@d')].map(done));
  return [
    kinds.version, people.index('mail').unique, found, await get('kinds', [new Date(5), 'b'], 'pairs'),
    Object.keys(v)[0], v.self === v, Object.is(v.numbers[0], -0), v.numbers.map(String), Object.keys(v.holes),
    escape(v.text), v.date.getTime(), String(v.pattern), [...v.map].map(([key, set]) => [key, [...set]]),
    typeof v.boxed, [...v.words], v.words.buffer === v.view.buffer, v.view.getUint8(1), String(v.error),
    v.blob.type, await v.blob.text(), v.file.name, v.file.lastModified, await v.file.text(), isSecureContext,
  ];
}`;

test('schemas and every kind of value come back after a destroy, on a page without TLS too', async ({ host }) => {
  const [browser] = await browsersOf(host, 'bot');
  const insecure = 'http://[::ffff:127.0.0.1]:8000';
  await browser.run(FILL, insecure);
  await browser.bot.computer.destroy();
  await serveSite(browser.bot);
  expect(await browser.run(DESCRIBE, insecure)).toEqual([
    ...[7, true, [{ mail: 'a@b', tags: ['x', 'y'], at: { id: 1 } }, 2], { a: '1970-01-01T00:00:00.005Z', b: 'b' }],
    ...['__proto__', true, true, ['0', 'NaN', '-Infinity', '1180591620717411303424'], ['1', '2']],
    ...['%E9%uD800', 1e12, '/a+/gi', [[{ k: 1 }, [1, 'a']]]],
    ...['object', [0x403], true, 255, 'RangeError: far'],
    ...['a/b', 'bytes', 'n.txt', 9, 'in', false],
  ]);
});

const MAKE_KEYS = `{
  const { subtle } = crypto;
  const rsa = { name: 'RSASSA-PKCS1-v1_5', modulusLength: 2048, publicExponent: Uint8Array.of(1, 0, 1), hash: 'SHA-256' };
  const keys = {
    aes: await subtle.generateKey({ name: 'AES-GCM', length: 256 }, false, ['encrypt']),
    open: await subtle.generateKey({ name: 'AES-GCM', length: 128 }, true, ['encrypt']),
    hmac: await subtle.generateKey({ name: 'HMAC', hash: 'SHA-256' }, false, ['sign']),
    hkdf: await subtle.importKey('raw', crypto.getRandomValues(new Uint8Array(20)), 'HKDF', false, ['deriveBits']),
    rsa: await subtle.generateKey(rsa, false, ['sign', 'verify']),
    ed: await subtle.generateKey('Ed25519', false, ['sign', 'verify']),
    x: await subtle.generateKey('X25519', false, ['deriveBits']),
    ec: await subtle.generateKey({ name: 'ECDH', namedCurve: 'P-256' }, false, ['deriveBits']),
  };
  // These are more than a block of the file in which the guest finds them.
  const many = Array.from({ length: 200 }, () => subtle.generateKey(keys.hmac.algorithm, false, ['sign']));
  keys.many = await Promise.all(many);
  await change('keys', (items) => items.put(keys, 'all'));
}`;

const USE_KEYS = `{
  const { subtle } = crypto;
  const { aes, open, hmac, hkdf, rsa, ed, x, ec, many } = await get('keys', 'all');
  const data = new Uint8Array(12);
  const results = await Promise.all([
    ...[aes, open].map((key) => subtle.encrypt({ name: 'AES-GCM', iv: data }, key, data)),
    ...[hmac, rsa.privateKey, ed.privateKey, ...many].map((key) => subtle.sign(key.algorithm, key, data)),
    subtle.deriveBits({ name: 'HKDF', hash: 'SHA-256', salt: data, info: data }, hkdf, 128),
    ...[x, ec].map((pair) => subtle.deriveBits({ ...pair.publicKey.algorithm, public: pair.publicKey }, pair.privateKey, 128)),
  ]);
  const digest = await subtle.digest('SHA-256', await new Blob(results).arrayBuffer());
  return { digest: [...new Uint8Array(digest)], extractable: [aes, open, ec.privateKey].map((key) => key.extractable) };
}`;

test('keys that cannot be exported work in another browser and after a destroy, and still cannot be', async ({
  host,
}) => {
  const [first, second] = await browsersOf(host, 'first', 'second');
  await first.run(MAKE_KEYS);
  const used = await first.run(USE_KEYS);
  expect(used).toMatchObject({ extractable: [false, true, false] });
  expect(await second.run(USE_KEYS)).toEqual(used);
  await first.bot.computer.destroy();
  await serveSite(first.bot);
  expect(await first.run(USE_KEYS)).toEqual(used);
});

const CACHES = `{
  const fill = (name, count, size) =>
    change(name, (items) => { for (let key = 0; key < count; key++) items.put(String(key).padEnd(size, '.'), key); });
  await fill('auth', 30, 1e6);
  await fill('rows', 5000, 100);
  for (let cache = 0; cache < 30; cache++) await fill('cache' + cache, 10, 1e5);
}`;

const countIn = (name) => `done((await open('${name}')).transaction('items').objectStore('items').count())`;

test('caches neither crowd out a login nor lose records, and are left alone while nothing writes', async ({ host }) => {
  const [first, second] = await browsersOf(host, 'first', 'second');
  await first.run(`change('rows', (items) => items.put('early', 'token'))`);
  expect(await second.run(`get('rows', 'token')`)).toBe('early');
  await first.run(CACHES);
  await first.run(signIn('ada'));
  await expect.poll(() => second.run(`[${WHO}, await get('rows', 'token')]`)).toEqual(['ada', 'early']);
  await first.run(`change('rows', (items) => items.delete('token'))`);
  await expect.poll(() => second.run(`get('rows', 'token')`)).toBe(null);
  expect(Number(await sh(first.bot, `stat -c %s ${JAR}`))).toBeLessThan(9 * 2 ** 20);

  await first.bot.desktop.close();
  const counts = `[await ${countIn('auth')}, await ${countIn('rows')}, await ${countIn('cache0')}]`;
  expect(await first.run(counts)).toEqual([31, 5000, 10]);

  // The guest reads in a hidden page, which it closes only after a long time without a read. This page polls, as
  // Firebase does.
  await first.run(
    `open('auth').then(() => setInterval(() => auth.transaction('items').objectStore('items').get('user'), 800))`,
  );
  // The open page postpones this deletion in the first browser.
  await second.run(`done(indexedDB.deleteDatabase('cache1'))`);
  await second.bot.desktop.close();
  const endpoint = `${host.url.replace('http', 'ws')}/v1/devtools?userId=${host.userId}&botId=first`;
  const own = await chromium.connectOverCDP(endpoint, { headers: { authorization: `Bearer ${host.token}` } });
  const session = await own.newBrowserCDPSession();
  const hidden = async () =>
    (await session.send('Target.getTargets')).targetInfos.filter(({ url }) => url === `${SITE}/`);
  expect(await hidden()).toHaveLength(1);
  await expect.poll(hidden, { timeout: 90_000 }).toEqual([]);
  await own.close();
}, 240_000);

test('logins stored without IndexedDB open, and a database that only a profile has joins them', async ({ host }) => {
  const [first, second] = await browsersOf(host, 'first', 'second');
  await first.signIn('ada');
  await first.run(signIn('ada'));
  await first.bot.desktop.close();
  // This leaves the volume as version 0.1.0 does. The guest prefers the volume's logins to the store's older ones.
  const strip = `const all = JSON.parse(fs.readFileSync(process.argv[1]));
    for (const [, jar] of all.jars) delete jar.databases;
    fs.writeFileSync(process.argv[1], JSON.stringify(all));`;
  // A directory in place of the temporary file keeps the guest from writing the jar again.
  await sh(first.bot, `until mkdir ${JAR}.new; do sleep 0.02; done`);
  await sh(first.bot, `rm -r ~/.computerd/profiles/*/*/shared-records; node -e '${strip}' ${JAR}`);
  await first.bot.computer.rebind();
  await serveSite(first.bot);
  expect([await second.who(), await second.run(WHO)]).toEqual(['ada', null]);
  expect([await first.run(WHO), await second.run(WHO)]).toEqual(['ada', 'ada']);
});
