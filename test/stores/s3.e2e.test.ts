import { createHash, randomBytes } from 'node:crypto';
import { buffer, text } from 'node:stream/consumers';
import { beforeAll, expect, inject, test } from 'vitest';
import { S3Store } from '../../src/stores/s3/s3-store.js';
import { withoutAws } from '../support/environment.js';
import { failure } from '../support/fixtures.js';
import { s3Config, s3Error, s3Proxy } from '../support/s3.js';
import { storeContract } from './contract.js';

beforeAll(() => {
  const { env } = process;
  process.env = { ...withoutAws(), ...inject('s3').credentials };
  // Later files run in this process too.
  return () => Object.assign(process, { env });
});

storeContract(async () => new S3Store(s3Config()));

const isPut = ({ method }) => method === 'PUT';

async function behindProxy() {
  const proxy = await s3Proxy();
  return { proxy, store: new S3Store(proxy.config) };
}

test('a write whose reply is dropped is recognised as ours', async () => {
  const { proxy, store } = await behindProxy();
  proxy.inject(isPut, (forward) => forward().then(() => null));
  expect(await store.create('key', Buffer.from('ours'))).toBe(true);
  expect(proxy.requests.filter(isPut)).toHaveLength(2);
  expect(await store.create('key', Buffer.from('theirs'))).toBe(false);
});

test.for([
  [409, 'ConditionalRequestConflict'],
  [503, 'SlowDown'],
])('a write that is answered with %i once is tried again', async ([status, code]) => {
  const { proxy, store } = await behindProxy();
  const injected = proxy.inject(isPut, () => s3Error(status, code));
  expect(await store.create('key', Buffer.from('ours'))).toBe(true);
  await injected;
  expect(await text(await store.read('key'))).toBe('ours');
});

test("a store that rejects the SDK's default checksums works", async () => {
  const { proxy, store } = await behindProxy();
  const isModern = ([name, value]) => /checksum|trailer/.test(name) || /aws-chunked|STREAMING/.test(value);
  proxy.intercept = ({ headers }, forward) =>
    Object.entries(headers).some(isModern) ? s3Error(400, 'InvalidArgument') : forward();
  await store.put('blob', Buffer.from('bytes'));
  expect(await text(await store.read('blob'))).toBe('bytes');
  expect(await store.create('small', Buffer.from('x'))).toBe(true);
  await store.delete('small');
});

test('every write has the checksum that Object Lock asks for', async () => {
  const { proxy, store } = await behindProxy();
  const sizes = [];
  proxy.intercept = ({ method, headers, body }, forward) => {
    if (method !== 'PUT') return forward();
    sizes.push(body.length);
    const isChecked = headers['content-md5'] === createHash('md5').update(body).digest('base64');
    return isChecked ? forward() : s3Error(400, 'InvalidRequest');
  };
  await store.put('blob', Buffer.from('ab'));
  await store.create('small', Buffer.from('x'));
  expect(sizes).toEqual([2, 1]);
});

test('a store without versions, which cannot list any, has nothing to scrub', async () => {
  const { proxy, store } = await behindProxy();
  await store.delete('a/key');
  const injected = proxy.inject(
    ({ url }) => url.includes('versions'),
    () => s3Error(501, 'NotImplemented'),
  );
  await store.scrub('a/');
  await injected;
});

test('a download that breaks goes on from where it was', async () => {
  const { proxy, store } = await behindProxy();
  const bytes = randomBytes(2 ** 20);
  await store.put('key', bytes);
  const cut = async (forward) => ({ ...(await forward()), cutAt: 100_000 });
  const injected = proxy.inject(({ method }) => method === 'GET', cut, 2);
  expect(
    (await buffer(await store.read('key', { offset: 7, length: 900_000 }))).equals(bytes.subarray(7, 900_007)),
  ).toBe(true);
  await injected;
});

test('a listing of 1,001 keys is whole across an empty page, and fails with a page that fails', async () => {
  const { proxy, store } = await behindProxy();
  const keys = Array.from({ length: 1001 }, (_, index) => `a/${String(index).padStart(4, '0')}`);
  const direct = new S3Store({ ...proxy.config, endpoint: inject('s3').endpoint });
  for (let at = 0; at < keys.length; at += 50)
    await Promise.all(keys.slice(at, at + 50).map((key) => direct.put(key, Buffer.alloc(0))));

  const isLater = ({ url }) => url.includes('continuation-token');
  const emptyPage = (_, { url }) => {
    const token = /continuation-token=([^&]*)/.exec(url)[1];
    const page = `<IsTruncated>true</IsTruncated><NextContinuationToken>${token}</NextContinuationToken>`;
    return { status: 200, body: Buffer.from(`<ListBucketResult>${page}</ListBucketResult>`) };
  };
  const injected = proxy.inject(isLater, emptyPage);
  expect((await store.list('a/')).map(({ key }) => key)).toEqual(keys);
  await injected;
  for (const answer of [
    s3Error(500, 'InternalError'),
    { status: 200, body: Buffer.from('<html><p>Sign in</p></html>') },
  ]) {
    proxy.inject(isLater, () => answer, Infinity);
    expect(await failure(store.list('a/'))).toMatchObject({ code: 'provider-unavailable' });
  }
});

test('a missing bucket is not taken for a missing object', async () => {
  const store = new S3Store({ ...s3Config(), bucket: 'absent' });
  for (const call of [() => store.read('key'), () => store.list('a/')])
    expect(await failure(call())).toMatchObject({
      code: 'provider-unavailable',
      hint: expect.stringContaining('bucket'),
    });
});
