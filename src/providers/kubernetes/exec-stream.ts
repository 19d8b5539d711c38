import type { RequestOptions } from 'node:https';
import { Duplex } from 'node:stream';
import { text } from 'node:stream/consumers';
import { ApiException } from '@kubernetes/client-node';
import { type ClientOptions, WebSocket } from 'ws';
import { type Api, REQUEST_MS_MAX } from './cluster.js';
import { CONTAINER } from './pod.js';

/** Each message starts with the number of its stream. The API server proxies this version without translating it. */
const PROTOCOL = 'v4.channel.k8s.io';
const STDIN = Buffer.of(0);
const STDOUT = 1;

/**
 * A command's stdin and stdout as one plain byte stream. The library's own `Exec` ignores backpressure, so a guest
 * could fill the daemon's memory through it.
 */
export async function execStream({ config, namespace }: Api, pod: string, command: string[]): Promise<Duplex> {
  const query = new URLSearchParams({ container: CONTAINER, stdin: 'true', stdout: 'true' });
  for (const word of command) query.append('command', word);
  const server = config.getCurrentCluster()?.server.replace(/^http/, 'ws');
  const credentials: RequestOptions = {};
  await config.applyToHTTPSOptions(credentials);
  const socket = new WebSocket(`${server}/api/v1/namespaces/${namespace}/pods/${pod}/exec?${query}`, PROTOCOL, {
    ...(credentials as ClientOptions),
    handshakeTimeout: REQUEST_MS_MAX,
    perMessageDeflate: false,
    // Masking only protects proxy caches from scripts in a browser. A mask of zeros saves a pass over every byte.
    generateMask: (mask) => mask.fill(0),
  });

  const stream = new Duplex({
    read: () => socket.resume(),
    writev: (chunks, done) => socket.send(Buffer.concat([STDIN, ...chunks.map(({ chunk }) => chunk)]), done),
    destroy(error, done) {
      socket.terminate();
      done(error);
    },
  });
  socket.on('message', (message: Buffer) => {
    if (message[0] === STDOUT && message.length > 1 && !stream.push(message.subarray(1))) socket.pause();
  });
  // The socket also emits `close` after any error.
  socket.on('close', () => stream.push(null));
  return new Promise((resolve, reject) => {
    socket.on('open', () => resolve(stream)).on('error', reject);
    socket.on('unexpected-response', async (_, response) => {
      reject(new ApiException(response.statusCode ?? 0, 'exec', await text(response).catch(() => ''), {}));
      socket.terminate();
    });
  });
}
