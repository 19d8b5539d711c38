import { rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { messageOf } from '../protocol/errors.js';

/** Lets a shell script ask the guest something, with `socat`. An error's message is the answer. */
export function answerScripts(path: string, answer: (request: string) => Promise<string>): void {
  rmSync(path, { force: true });
  createServer({ allowHalfOpen: true }, async (socket) => {
    socket.on('error', () => {});
    const request = text(socket.iterator({ destroyOnReturn: false }));
    socket.end(await request.then(answer).catch(messageOf));
  }).listen(path);
}
