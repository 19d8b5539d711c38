import { Agent, type ClientRequestArgs } from 'node:http';
import type { Duplex } from 'node:stream';

const NOTHING = () => {};

/** What an agent calls on each connection, although only a socket has it. */
const AS_SOCKET = { setKeepAlive: NOTHING, setTimeout: NOTHING, ref: NOTHING, unref: NOTHING };

/** An agent that keeps the connections which `connect` makes, for later requests. */
export function connectingAgent(connect: (options: ClientRequestArgs) => Promise<Duplex>): Agent {
  const createConnection = (options: ClientRequestArgs, done: (error: unknown, connection?: Duplex) => void) =>
    void connect(options).then((connection) => {
      // Otherwise a connection that the server has closed would stay among the idle ones.
      connection.allowHalfOpen = false;
      done(null, 'unref' in connection ? connection : Object.assign(connection, AS_SOCKET));
    }, done);
  return Object.assign(new Agent({ keepAlive: true, maxFreeSockets: 1 }), { createConnection });
}
