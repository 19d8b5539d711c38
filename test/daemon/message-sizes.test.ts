import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Sender } from 'ws';
import { MessageSizes } from '../../daemon/server/message-sizes.js';

const frame = (size, opcode, fin) => Buffer.concat(Sender.frame(Buffer.alloc(size, 0xff), { opcode, fin, mask: true }));

test("a message's size is known before its last byte, however its frames and pings are cut", () => {
  const size = fc.constantFrom(1, 125, 126, 65_535, 65_536);
  const property = fc.property(fc.array(fc.array(size, { minLength: 1, maxLength: 3 })), size, (messages, step) => {
    const sizes = new MessageSizes();
    for (const parts of messages) {
      const frames = parts.flatMap((part, at) => [frame(3, 9, true), frame(part, at ? 0 : 2, at === parts.length - 1)]);
      const bytes = Buffer.concat(frames);
      const cut = Math.max(step, 7);
      for (let at = 0; at < bytes.length - 1; at += cut)
        sizes.read(bytes.subarray(at, Math.min(at + cut, bytes.length - 1)));
      expect(sizes.arriving).toEqual({ bytes: parts.reduce((sum, part) => sum + part), hasMoreFrames: false });
      sizes.read(bytes.subarray(-1));
      expect(sizes.arriving).toBeUndefined();
    }
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
});
