// The engine in memory that other tests stand on must behave as the real ones do.
import { expect, test } from 'vitest';
import { decodeMessage, encodeBinary } from '../../src/protocol/framing.js';
import { Multiplexer } from '../../src/wire/multiplexer.js';
import { IMAGE, MemoryEngine } from '../support/memory/provider.js';
import { providerContract } from './contract.js';

providerContract(() => new MemoryEngine().provider(), IMAGE);

test('a guest tells a later daemon that it lacks a call, and what to do', async () => {
  const provider = new MemoryEngine().provider();
  const { containerId } = await provider.start({ volumeSetId: 'set', image: IMAGE });
  const channel = new Multiplexer(await provider.connect(containerId)).open();
  await channel.send(encodeBinary({ call: 'not.yet', params: {} }));
  expect(decodeMessage(await channel.receive()).error).toMatchObject({
    code: 'capability-unavailable',
    hint: expect.stringContaining('Rebind'),
  });
});
