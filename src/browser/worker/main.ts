/**
 * The process that runs Playwright for one Computer. It exits when its link to the daemon ends, or on an unexpected
 * error.
 */
import './confined.js';
import { Socket } from 'node:net';
import { onAbort } from '../../base/async.js';
import { ComputerError } from '../../protocol/errors.js';
import type { Channel } from '../../wire/channel.js';
import { Multiplexer } from '../../wire/multiplexer.js';
import type { Request } from '../messages.js';
import { act } from './actions.js';
import { Connection } from './connection.js';
import { look } from './look.js';

const connections = new Map<number, Connection>();

async function serve(channel: Channel): Promise<void> {
  const request: Request = JSON.parse((await channel.receive()).toString());
  if (request.type === 'connect') {
    connections.set(request.connectionId, new Connection(channel));
    onAbort(channel.signal, () => connections.delete(request.connectionId));
    return;
  }
  const connection = connections.get(request.connectionId);
  const answer = async () => {
    if (!connection) throw new ComputerError('provider-failure', 'The connection to the browser has ended.');
    if (request.type === 'halt') return connection.halt(request.tabId);
    return request.type === 'act'
      ? act(connection, request, channel.signal)
      : look(connection, request, channel.signal);
  };
  const reply = await answer().then(
    (outcome) => ({ outcome }),
    (error: unknown) => ({ error: ComputerError.from(error).toJSON() }),
  );
  await channel.send(Buffer.from(JSON.stringify(reply)));
}

// Serving fails only if its channel has closed, and then nobody is left to tell.
const link = new Multiplexer(
  new Socket({ fd: 3, readable: true, writable: true }),
  (channel) => void serve(channel).catch(() => {}),
);
onAbort(link.ended, () => process.exit());
