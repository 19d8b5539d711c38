import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import { type WebSocket, WebSocketServer } from 'ws';
import type { Tokens } from '../../src/access/tokens.js';
import type { Health } from '../../src/health/health.js';
import { ComputerError, codeOf, errorCodes } from '../../src/protocol/errors.js';
import { MESSAGE_BYTES_MAX, SECOND_MS } from '../../src/protocol/limits.js';
import { SOCKET_PATH, SUBPROTOCOL } from '../../src/protocol/rpc.js';
import type { Config } from '../config/config.js';
import type { Dispatcher } from '../dispatcher.js';
import { DEVTOOLS_PATH, serveDevtools } from './devtools.js';
import { checkHostAndOrigin, httpUrl, tokenOf } from './guard.js';
import { sendError, sendJson, serveCall } from './http-call.js';
import { Session } from './session.js';

/** TCP finds a peer that has vanished. A WebSocket ping would also cut off one that merely reads slowly. */
const KEEP_ALIVE_MS = 30 * SECOND_MS;

const CALL_PREFIX = '/v1/';

interface Parts {
  config: Config;
  dispatcher: Dispatcher;
  tokens: Tokens;
  health: Health;
}

export interface Server {
  url: string;
  /** Stops listening and cuts every connection, which aborts its calls. */
  close(): Promise<void>;
}

export async function startServer(parts: Parts): Promise<Server> {
  const { config, dispatcher, tokens } = parts;
  const sockets = new WebSocketServer({
    noServer: true,
    maxPayload: MESSAGE_BYTES_MAX,
    handleProtocols: (offered) => offered.has(SUBPROTOCOL) && SUBPROTOCOL,
  });
  const upgrading = new Set<Duplex>();
  const server = createServer({ keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS }, (request, response) => {
    route(parts, request, response).catch((error: unknown) => sendError(response, ComputerError.from(error)));
  });
  server.on('upgrade', async (request, socket, head) => {
    const accept = (onOpen: (webSocket: WebSocket) => void) => sockets.handleUpgrade(request, socket, head, onOpen);
    socket.on('error', () => {});
    try {
      checkHostAndOrigin(request, config);
      const principal = tokens.authenticate(tokenOf(request));
      const path = pathOf(request);
      if (path === SOCKET_PATH) return accept((webSocket) => new Session(webSocket, dispatcher, principal));
      if (path !== DEVTOOLS_PATH) throw new ComputerError('not-found', `The WebSocket is at ${SOCKET_PATH}.`);
      const left = new Promise((resolve) => upgrading.add(socket) && socket.on('close', resolve)).then(() =>
        upgrading.delete(socket),
      );
      await serveDevtools(dispatcher, {
        principal,
        query: new URLSearchParams(request.url?.slice(path.length)),
        left,
        accept,
      });
    } catch (error) {
      refuseUpgrade(socket, ComputerError.from(error));
    }
  });

  const { host, port } = config.listen;
  await once(server.listen(port, host), 'listening').catch((cause: unknown) => {
    throw new ComputerError('conflict', `listen: cannot listen on ${host}:${port} (${codeOf(cause)}).`, {
      hint: 'Choose another address with --listen.',
    });
  });
  const bound = server.address() as AddressInfo;
  return {
    url: httpUrl(['0.0.0.0', '::'].includes(host) ? '127.0.0.1' : bound.address, bound.port),
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      for (const client of sockets.clients) client.terminate();
      for (const socket of upgrading) socket.destroy();
      await Promise.all([closed, new Promise((resolve) => sockets.close(resolve))]);
    },
  };
}

function pathOf(request: IncomingMessage): string {
  return request.url?.split('?')[0] ?? '';
}

async function route(
  { config, dispatcher, tokens, health }: Parts,
  request: IncomingMessage,
  response: ServerResponse,
) {
  checkHostAndOrigin(request, config);
  const path = pathOf(request);
  if (path === '/healthz') return sendJson(response, 200, { alive: true });
  if (path === '/readyz') {
    const report = await health.report();
    return sendJson(response, report.ready ? 200 : 503, report);
  }
  if (!path.startsWith(CALL_PREFIX)) throw new ComputerError('not-found', 'There is nothing at this path.');
  const principal = tokens.authenticate(tokenOf(request));
  if (path === SOCKET_PATH) throw new ComputerError('invalid-request', 'This path takes only a WebSocket upgrade.');
  if (request.method !== 'POST') throw new ComputerError('invalid-request', 'Call a method with POST.');
  return serveCall(dispatcher, { principal, method: path.slice(CALL_PREFIX.length) }, request, response);
}

function refuseUpgrade(socket: Duplex, error: ComputerError): void {
  const { status } = errorCodes[error.code];
  const body = JSON.stringify({ error });
  const head = [`HTTP/1.1 ${status} ${STATUS_CODES[status]}`, 'Connection: close', 'Content-Type: application/json'];
  socket.end([...head, `Content-Length: ${Buffer.byteLength(body)}`, '', body].join('\r\n'), () => socket.destroy());
}
