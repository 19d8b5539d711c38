import { randomBytes } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { GuestLink } from '../../dist/src/computers/link/guest-link.js';

const resources = { memoryMiB: 512, cpus: 1, pids: 256, shmMiB: 64, diskMiB: 64 };
export const SPEC = { volumeSetId: 'c1', packages: [], resources, network: 'default' };

/** A cluster tries to pull it, from a closed port of its own. */
export const NO_IMAGE = '127.0.0.1:9/no-such-image';

/** What every provider must do. `open` makes one for a given daemon instance, and `image` is on it. */
export function providerContract(open, image) {
  function fresh() {
    const provider = open(randomBytes(6).toString('hex'));
    onTestFinished(() => provider.remove('c1').then(() => provider.removeVolumes('c1')));
    return { provider, start: async (spec) => (await provider.start({ ...SPEC, image, ...spec })).containerId };
  }

  async function shell(provider, containerId, script) {
    const link = new GuestLink(await provider.connect(containerId, 30_000));
    await link.call('bind', {
      control: { sharedEpoch: 0, epochs: {}, held: [], suspended: [] },
      disk: { bytesMax: 2 ** 40, reserveBytes: 0 },
    });
    const command = {
      fenceToken: { key: 'bot', epoch: 0 },
      argv: ['bash', '-c', script],
      directory: '/workspace',
      env: {},
    };
    let output = '';
    const onItem = ({ bytes }) => {
      output += Buffer.from(bytes);
    };
    await link
      .call('exec', { ...command, timeoutMs: 30_000, maxOutputBytes: 1000 }, { onItem })
      .finally(() => link.close());
    return output.trim();
  }

  test('a slot has one container, which only its own daemon sees', async () => {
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
      const seen = await shell(
        provider,
        await start(),
        'for f in ~/f /workspace/f /tmp/f; do echo >>$f; wc -l <$f; done | xargs',
      );
      await provider.remove('c1');
      return seen;
    };
    expect([await visit(), await visit()]).toEqual(['1 1 1', '2 2 1']);
    await provider.removeVolumes('c1');
    expect(await visit()).toBe('1 1 1');
  });

  test('each state can be told, and a container that follows in the slot is another', async () => {
    const { provider, start } = fresh();
    expect(await provider.hasVolumes('c1')).toBe(false);
    const first = await start();
    expect(await provider.inspect(first)).toEqual({ state: 'running' });
    await expect(shell(provider, first, 'kill -KILL $PPID; sleep 300')).rejects.toThrow();
    await expect.poll(() => provider.inspect(first)).toEqual({ state: 'exited', exitCode: 137, outOfMemory: false });
    await provider.remove('c1');
    expect(await provider.hasVolumes('c1')).toBe(true);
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
    expect([await provider.inspect(containerId), await provider.hasVolumes('c1')]).toEqual([{ state: 'gone' }, true]);
  });

  test('a watcher hears when it begins, and when a container ends', async () => {
    const { provider, start } = fresh();
    const containerId = await start();
    const watching = new AbortController();
    let changes = 0;
    const ended = provider.watch(() => changes++, watching.signal).catch(() => {});
    await expect.poll(() => changes).toBe(1);
    await expect(shell(provider, containerId, 'kill -KILL $PPID; sleep 300')).rejects.toThrow();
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
