import { randomBytes } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { GuestLink } from '../../src/computers/link/guest-link.js';
import { KILL_GUEST } from '../support/memory/guest.js';

const resources = { memoryMiB: 512, cpus: 1, pids: 256, shmMiB: 64, diskMiB: 64 };
export const SPEC = { volumeSetId: 'c1', packages: [], resources, connectivity: 'direct' };

/** A cluster tries to pull it, from a closed port of its own. */
export const NO_IMAGE = '127.0.0.1:9/no-such-image';

/** What every provider must do. `open` makes one for a given daemon instance, and `image` is on it. */
export function providerContract(open, image) {
  function fresh() {
    const provider = open(randomBytes(6).toString('hex'));
    onTestFinished(() => provider.remove('c1').then(() => provider.removeVolumes('c1')));
    return { provider, start: async (spec) => (await provider.start({ ...SPEC, image, ...spec })).containerId };
  }

  /** Runs `work` on a link to the container's guest. */
  async function withGuest(provider, containerId, work) {
    const link = new GuestLink(await provider.connect(containerId, 30_000));
    const disk = { bytesMax: 2 ** 40, reserveBytes: 0, isOverrun: false };
    await link.call('bind', { control: { sharedEpoch: 0, epochs: {}, held: [], suspended: [] }, disk });
    return work(link).finally(() => link.close());
  }

  function killGuest(provider, containerId) {
    const command = { fenceToken: { key: 'bot', epoch: 0 }, argv: ['bash', '-c', KILL_GUEST], directory: '/workspace' };
    const params = { ...command, env: {}, timeoutMs: 30_000, maxOutputBytes: 1000, isLive: false };
    return expect(withGuest(provider, containerId, (link) => link.call('exec', params))).rejects.toThrow('link');
  }

  /** Makes the file one byte longer, and resolves to its size. */
  async function grow(link, path) {
    const place = { path, directory: '/workspace' };
    const { size = 0 } = await link.call('file.read', { ...place, offset: 0 }).catch(() => ({}));
    return (await link.call('file.write', place, { upload: [Buffer.alloc(size + 1)] })).size;
  }

  test('a volume set has one container, which only its own daemon sees', async () => {
    const { provider, start } = fresh();
    const containerId = await start();
    await expect(start()).rejects.toMatchObject({ code: 'provider-failure' });
    expect([await provider.list(), await fresh().provider.list()]).toEqual([['c1'], []]);
    await provider.remove('c1');
    await provider.remove('c1');
    expect([await provider.list(), await provider.connect(containerId, 0)]).toEqual([[], undefined]);
  });

  test('volumes outlive a container until they are removed', async () => {
    const { provider, start } = fresh();
    const visit = async () => {
      const paths = ['/home/box/f', '/workspace/f', '/tmp/f'];
      const seen = await withGuest(provider, await start(), (link) =>
        Promise.all(paths.map((path) => grow(link, path))),
      );
      await provider.remove('c1');
      return seen.join(' ');
    };
    expect([await visit(), await visit()]).toEqual(['1 1 1', '2 2 1']);
    await provider.removeVolumes('c1');
    expect(await visit()).toBe('1 1 1');
  });

  test('each state can be told, and a container that follows on the same volumes is another', async () => {
    const { provider, start } = fresh();
    expect(await provider.findVolumes('c1')).toBe('none');
    const first = await start();
    expect(await provider.inspect(first)).toEqual({ state: 'running' });
    await killGuest(provider, first);
    await expect
      .poll(() => provider.inspect(first))
      .toMatchObject({ state: 'exited', exitCode: 137, outOfMemory: false });
    await provider.remove('c1');
    expect(await provider.findVolumes('c1')).toBe('all');
    await start();
    expect([(await provider.inspect(first)).state, await provider.connect(first, 0)]).toEqual(['gone', undefined]);
  });

  test('a paused container stands still, unless the provider says that it cannot pause', async () => {
    const { provider, start } = fresh();
    const containerId = await start();
    if (!provider.capabilities.includes('pause'))
      return expect(provider.pause(containerId)).rejects.toMatchObject({ code: 'capability-unavailable' });
    const link = new GuestLink(await provider.connect(containerId, 30_000));
    const { guestId } = await link.call('hello', {});
    await provider.pause(containerId);
    const hello = link.call('hello', {});
    expect(await Promise.race([hello, provider.inspect(containerId)])).toEqual({ state: 'paused' });
    await provider.resume(containerId);
    await provider.resume(containerId);
    expect([await hello, await provider.inspect(containerId)]).toMatchObject([{ guestId }, { state: 'running' }]);
    await provider.pause(containerId);
    await provider.remove('c1');
    await provider.resume(containerId);
    expect([await provider.inspect(containerId), await provider.findVolumes('c1')]).toEqual([{ state: 'gone' }, 'all']);
  });

  test('a watcher hears when it begins, and when a container ends', async () => {
    const { provider, start } = fresh();
    const containerId = await start();
    const watching = new AbortController();
    let changes = 0;
    const ended = provider.watch(() => changes++, watching.signal).catch(() => {});
    await expect.poll(() => changes).toBe(1);
    await killGuest(provider, containerId);
    await expect.poll(() => changes).toBeGreaterThan(1);
    expect(await provider.connect(containerId, 0)).toBeUndefined();
    watching.abort();
    await ended;
  });

  test('a missing image is an error that says so, and a warning', async () => {
    const { provider, start } = fresh();
    await expect(start({ image: NO_IMAGE })).rejects.toMatchObject({ code: 'provider-unavailable' });
    expect(await provider.check(NO_IMAGE)).toMatchObject([{ name: 'image-missing' }]);
    expect((await provider.check(image)).filter(({ blocking }) => blocking)).toEqual([]);
  });
}
