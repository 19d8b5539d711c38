/** The parts of `ws` that read and write frames. The package exports them, but its types leave them out. */
import type { Writable } from 'node:stream';

declare module 'ws' {
  export class Receiver extends Writable {
    constructor(options: { maxPayload: number });
  }
  export const Sender: {
    frame(data: Buffer, options: { fin: boolean; opcode: number; mask: boolean }): Buffer[];
  };
}
