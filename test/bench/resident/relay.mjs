// The resident server's hop from a WebSocket to its exec stream, in a process of its own as the daemon is.
import { WebSocketServer } from 'ws';
import { ByteQueue } from '../../../dist/src/base/byte-queue.js';
import { execStream } from '../../../dist/src/providers/docker/exec-stream.js';
import { docker } from '../../support/engine.js';

const [containerId, display] = process.argv.slice(2);
const exec = await docker.getContainer(containerId).exec({
  Cmd: ['node', '/opt/resident/server.cjs'],
  Env: [`DISPLAY=${display}`],
  AttachStdin: true,
  AttachStdout: true,
});
const stream = execStream(await exec.start({ hijack: true, stdin: true })).on('end', () => process.exit(1));

const server = new WebSocketServer({ host: '127.0.0.1', port: 0 }, () => process.send(server.address().port));
server.once('connection', (socket) => {
  const queue = new ByteQueue();
  let length;
  socket.on('message', (request) => stream.write(request)).on('close', () => process.exit());
  stream.on('data', (data) => {
    queue.push(data);
    if (length === undefined && queue.length >= 4) length = queue.take(4).readUInt32BE();
    if (length === undefined || queue.length < length) return;
    socket.send(queue.take(length));
    length = undefined;
  });
});
