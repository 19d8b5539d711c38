import { once } from 'node:events';
import { type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import { type WebSocket, WebSocketServer } from 'ws';
import { authorise } from '../../src/access/authorise.js';
import type { Principal } from '../../src/access/tokens.js';
import { delay } from '../../src/base/async.js';
import { ComputerError, codeOf, errorCodes } from '../../src/protocol/errors.js';
import { MESSAGE_BYTES_MAX } from '../../src/protocol/limits.js';
import { openApiDocument } from '../../src/protocol/openapi.js';
import { SOCKET_PATH, SUBPROTOCOL } from '../../src/protocol/rpc.js';
import type { Config } from '../config/config.js';
import type { Dispatcher } from '../dispatch/dispatcher.js';
import { VERSION } from '../setup/assets.js';
import type { Services } from '../wiring/types.js';
import { AnonymousConnections } from './anonymous-connections.js';
import { Backpressure } from './backpressure.js';
import { DEVTOOLS_PATH, serveDevtools } from './devtools.js';
import { checkHostAndOrigin, httpUrl, queryOf, tokenOf } from './guard.js';
import { PARAMS_HEADER, sendError, sendJson, serveCall } from './http-call.js';
import { createListener, reloadCertificate } from './listener.js';
import { MCP_PATH, McpRoute } from './mcp.js';
import { Pages } from './pages.js';
import { PreviewRoute } from './previews/route.js';
import { Session } from './session.js';

const CALL_PREFIX = '/v1/';
const METRICS_PATH = '/metrics';
const OPENAPI_PATH = '/v1/openapi.json';

interface Parts
  extends Pick<Services, 'tokens' | 'health' | 'limits' | 'traffic' | 'metrics' | 'links' | 'previews' | 'computers'> {
  config: Config;
  dispatcher: Dispatcher;
}

interface Routes {
  pages: Pages;
  mcp: McpRoute;
  signIn(request: IncomingMessage): Principal;
}

export interface Server {
  url: string;
  reloadCertificate(): void;
  /** Stops listening and cuts every connection, which aborts its calls. */
  close(): Promise<void>;
}

export async function startServer(parts: Parts): Promise<Server> {
  const { config, dispatcher, tokens, limits, traffic } = parts;
  const anonymous = new AnonymousConnections();
  const signIn = (request: IncomingMessage) => {
    const token = tokenOf(request);
    return anonymous.signIn(request, token, () => tokens.authenticate(token));
  };
  const sockets = new WebSocketServer({
    noServer: true,
    maxPayload: MESSAGE_BYTES_MAX,
    handleProtocols: (offered) => offered.has(SUBPROTOCOL) && SUBPROTOCOL,
  });
  const routes = { pages: new Pages(config), mcp: new McpRoute(dispatcher, traffic), signIn };
  const previews = new PreviewRoute(parts, anonymous);
  const upgrading = new Set<Duplex>();
  /** Resolves when the socket has closed, which a stop of the server brings about. */
  const track = (socket: Duplex) =>
    new Promise((resolve) => upgrading.add(socket) && socket.on('close', resolve)).then(() => upgrading.delete(socket));
  const server = createListener(config, (request, response) => {
    const { socket } = request;
    response.once('finish', () => anonymous.add(socket));
    if (previews.serve(request, response)) return;
    route({ ...parts, ...routes }, request, response).catch((error: unknown) =>
      response.headersSent ? response.destroy() : sendError(response, ComputerError.from(error)),
    );
  });
  server.on('connection', (socket) => anonymous.greet(socket));
  server.on('upgrade', async (request, socket, head) => {
    socket.on('error', () => {});
    if (previews.serve(request, socket)) {
      socket.unshift(head);
      return void track(socket);
    }
    try {
      checkHostAndOrigin(request, config);
      const principal = signIn(request);
      const path = pathOf(request, config);
      socket.once('close', limits.admitConnection(principal));
      const accept = (onOpen: (webSocket: WebSocket, backpressure: Backpressure) => void) =>
        sockets.handleUpgrade(request, socket, head, (opened) =>
          onOpen(opened, new Backpressure(opened, socket, principal, parts)),
        );
      if (path === SOCKET_PATH)
        return accept((webSocket, backpressure) => new Session(webSocket, backpressure, principal, parts));
      if (path !== DEVTOOLS_PATH) throw new ComputerError('not-found', `The WebSocket is at ${SOCKET_PATH}.`);
      await serveDevtools(dispatcher, {
        principal,
        query: queryOf(request),
        left: track(socket),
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
    url: httpUrl(['0.0.0.0', '::'].includes(host) ? '127.0.0.1' : bound.address, bound.port, config),
    reloadCertificate: () => reloadCertificate(server, config),
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      for (const client of sockets.clients) client.terminate();
      for (const socket of upgrading) socket.destroy();
      await Promise.all([closed, routes.mcp.close(), new Promise((resolve) => sockets.close(resolve))]);
    },
  };
}

function prefixOf({ publicUrl }: Config): string {
  return publicUrl === undefined ? '' : new URL(publicUrl).pathname.replace(/\/+$/, '');
}

/** Removes the path prefix of `publicUrl`, if present: some proxies pass it on, and others strip it. */
function pathOf(request: IncomingMessage, config: Config): string {
  const [path, prefix] = [request.url?.split('?')[0] ?? '', prefixOf(config)];
  return path.startsWith(`${prefix}/`) ? path.slice(prefix.length) : path;
}

async function route(parts: Parts & Routes, request: IncomingMessage, response: ServerResponse) {
  const { config, signIn, health, limits, metrics, links, pages, mcp } = parts;
  checkHostAndOrigin(request, config);
  const path = pathOf(request, config);
  // The pages use relative URLs, which resolve correctly only if a slash follows the proxy's path prefix.
  if (path === prefixOf(config)) return void response.writeHead(308, { location: `${path}/` }).end();
  if (pages.serve(path, request, response)) return;
  if (path === '/healthz') return sendJson(response, 200, { alive: true });
  if (path === '/readyz') {
    const report = await health.report();
    return sendJson(response, report.ready ? 200 : 503, report);
  }
  if (path !== METRICS_PATH && !path.startsWith(CALL_PREFIX))
    throw new ComputerError('not-found', 'There is nothing at this path.');
  const principal = signIn(request);
  if (path === METRICS_PATH) {
    authorise(principal, 'metrics', {});
    const text = await metrics.text();
    return void response.writeHead(200, { 'content-type': metrics.contentType }).end(text);
  }
  response.once('close', limits.admitConnection(principal));
  const isUpload = PARAMS_HEADER in request.headers && path !== MCP_PATH;
  // An upload is paced piece by piece.
  const bodyBytes = isUpload ? 0 : Number(request.headers['content-length']) || 0;
  const debtMs = limits.pace(principal, Math.min(bodyBytes, MESSAGE_BYTES_MAX));
  if (debtMs > 0) await delay(debtMs);
  if (path === MCP_PATH) return mcp.serve(principal, request, response);
  if (path === OPENAPI_PATH) return sendJson(response, 200, openApiDocument({ version: VERSION, url: links.baseUrl }));
  if (path === SOCKET_PATH) throw new ComputerError('invalid-request', 'This path takes only a WebSocket upgrade.');
  if (request.method !== 'POST' && !(isUpload && request.method === 'PUT'))
    throw new ComputerError('invalid-request', 'Call a method with POST.');
  return serveCall(parts, { principal, method: path.slice(CALL_PREFIX.length) }, request, response);
}

function refuseUpgrade(socket: Duplex, error: ComputerError): void {
  const { status } = errorCodes[error.code];
  const body = JSON.stringify({ error });
  const head = [`HTTP/1.1 ${status} ${STATUS_CODES[status]}`, 'Connection: close', 'Content-Type: application/json'];
  socket.end([...head, `Content-Length: ${Buffer.byteLength(body)}`, '', body].join('\r\n'), () => socket.destroy());
}
