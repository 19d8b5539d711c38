import { within } from '../base/async.js';
import { SECOND_MS } from '../base/units.js';
import { ComputerError, isErrorBody, messageOf } from '../protocol/errors.js';
import { SOCKET_PATH, SUBPROTOCOL, TOKEN_SUBPROTOCOL_PREFIX } from '../protocol/rpc.js';

const CONNECT_MS_MAX = 10 * SECOND_MS;

/** What a browser's WebSocket and the one from `ws` have in common. */
export interface Socket {
  binaryType: string;
  readonly readyState: number;
  send(data: string | Uint8Array): void;
  close(): void;
  addEventListener(type: 'message', listener: (event: { data: unknown }) => void): void;
  addEventListener(type: 'open' | 'close' | 'error', listener: () => void): void;
}

export interface Endpoint {
  url: string;
  token: string;
}

async function createSocket(url: string, token: string): Promise<Socket> {
  const protocols = [SUBPROTOCOL, TOKEN_SUBPROTOCOL_PREFIX + token];
  if (globalThis.process?.versions?.node) {
    const { WebSocket } = await import('ws');
    return new WebSocket(url, protocols, { perMessageDeflate: false });
  }
  const browser = globalThis as unknown as { WebSocket: new (url: string, protocols: string[]) => Socket };
  const socket = new browser.WebSocket(url, protocols);
  socket.binaryType = 'arraybuffer';
  return socket;
}

export async function openSocket({ url, token }: Endpoint, connectMs = CONNECT_MS_MAX): Promise<Socket> {
  if (!/^[\w.-]+$/.test(token)) throw new ComputerError('unauthorized', 'The token has characters that no token has.');
  const address = url.replace(/\/$/, '') + SOCKET_PATH;
  const socket = await createSocket(address.replace(/^http/, 'ws'), token);
  const opening = new Promise<boolean>((resolve) => {
    socket.addEventListener('open', () => resolve(true));
    socket.addEventListener('error', () => resolve(false));
  });
  // A browser would wait for minutes.
  const opened = await within(connectMs, opening, () => undefined);
  if (opened) return socket;
  socket.close();
  if (opened === undefined) throw unreachable(url, 'the WebSocket handshake got no answer');
  throw await explainRefusal(url, address, token);
}

/** A failed handshake does not say why, so the same request is made once more without the upgrade. */
async function explainRefusal(url: string, address: string, token: string): Promise<ComputerError> {
  let detail = 'the WebSocket handshake failed';
  try {
    const response = await fetch(address, {
      headers: { authorization: `Bearer ${token}` },
      signal: AbortSignal.timeout(CONNECT_MS_MAX),
    });
    const { error: body } = (await response.json()) as { error?: unknown };
    if (isErrorBody(body) && body.code !== 'invalid-request') return ComputerError.fromBody(body);
  } catch (error) {
    detail = messageOf((error instanceof Error && error.cause) || error);
  }
  return unreachable(url, detail);
}

function unreachable(url: string, detail: string): ComputerError {
  return new ComputerError('provider-unavailable', `No computerd answers at ${url} (${detail}).`, {
    reason: 'daemon_unreachable',
    hint: 'Start it with `computerd serve`, or set COMPUTERD_URL.',
  });
}
