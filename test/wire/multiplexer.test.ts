import { Duplex, PassThrough } from 'node:stream';
import { setImmediate as turn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { GuestLink } from '../../src/computers/link/guest-link.js';
import { encodeBinary } from '../../src/protocol/framing.js';
import { FRAME_BYTES_MAX, FrameKind, WINDOW_BYTES } from '../../src/wire/channel.js';
import { Multiplexer } from '../../src/wire/multiplexer.js';

function pair() {
  const [down, up] = [new PassThrough(), new PassThrough()];
  const ends = [Duplex.from({ readable: up, writable: down }), Duplex.from({ readable: down, writable: up })];
  for (const stream of [...ends, down, up]) stream.on('error', () => {});
  return ends;
}

function frame(channel, kind, payload = Buffer.alloc(0), length = payload.length) {
  const header = Buffer.alloc(9);
  header.writeUInt32BE(length);
  header.writeUInt32BE(channel, 4);
  header[8] = kind;
  return Buffer.concat([header, payload]);
}

test('messages of any size arrive whole and in order', async () => {
  const [host, guest] = pair();
  new Multiplexer(guest, async (channel) => {
    for (;;) await channel.send(await channel.receive());
  });
  const channel = new Multiplexer(host).open();
  for (const size of [0, 1, FRAME_BYTES_MAX, FRAME_BYTES_MAX + 1, 5 * WINDOW_BYTES]) {
    const message = Buffer.alloc(size, `size ${size}`);
    await channel.send(message);
    expect((await channel.receive()).equals(message)).toBe(true);
  }
});

test('a channel that is not read stops its sender, and no other channel', async () => {
  const [host, guest] = pair();
  let sent = 0;
  new Multiplexer(guest, async (channel) => {
    if ((await channel.receive()).toString() === 'click') return channel.send(Buffer.from('done'));
    for (; sent < 100; sent++) await channel.send(Buffer.alloc(FRAME_BYTES_MAX));
  });
  const multiplexer = new Multiplexer(host);
  const bulk = multiplexer.open();
  await bulk.send(Buffer.from('file'));
  for (let round = 0; round < 20; round++) {
    const click = multiplexer.open();
    await click.send(Buffer.from('click'));
    expect((await click.receive()).toString()).toBe('done');
  }
  expect(sent * FRAME_BYTES_MAX).toBeLessThanOrEqual(WINDOW_BYTES);
  for (let received = 0; received < 100; received++) expect(await bulk.receive()).toHaveLength(FRAME_BYTES_MAX);
});

test.for([
  ['announces a huge frame', frame(1, FrameKind.last, Buffer.alloc(0), 2 ** 31)],
  ['opens a channel', frame(9, FrameKind.open)],
  ['sends an unknown kind of frame', frame(1, 77)],
  ['gives credit that it does not owe', frame(1, FrameKind.credit, Buffer.from([0x7f, 0, 0, 0]))],
  ['ignores its credit', Buffer.concat(Array(10).fill(frame(1, FrameKind.last, Buffer.alloc(FRAME_BYTES_MAX))))],
  [
    'sends a message without end',
    Buffer.concat(Array(600).fill(frame(1, FrameKind.part, Buffer.alloc(FRAME_BYTES_MAX)))),
  ],
])('a guest that %s loses its link', async ([, bytes]) => {
  const [host, guest] = pair();
  const multiplexer = new Multiplexer(host);
  multiplexer.open();
  await turn();
  expect(multiplexer.ended.aborted).toBe(false);
  guest.resume().write(bytes);
  await expect.poll(() => multiplexer.ended.aborted).toBe(true);
});

test.for([
  ['is not JSON', Buffer.from([0, 0, 0, 1, 123])],
  [
    'has a path that leaves the root',
    encodeBinary({ item: { entries: [{ path: '../x', stamp: null }], obstacles: [] } }),
  ],
  ['has a result of another shape', encodeBinary({ result: { scopes: 7 } })],
  ['has an unknown error code', encodeBinary({ error: { code: 'mine', message: '', retryable: true } })],
])("a guest's answer that %s fails the call", async ([, answer]) => {
  const [host, guest] = pair();
  new Multiplexer(guest, (channel) => channel.send(answer));
  await expect(new GuestLink(host).call('root.scan', { mount: 'm', scopes: [''] })).rejects.toMatchObject({
    code: 'provider-failure',
    message: "The guest's answer to root.scan is not valid.",
  });
});
