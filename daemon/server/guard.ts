import type { IncomingMessage } from 'node:http';
import { ComputerError } from '../../src/protocol/errors.js';
import { TOKEN_SUBPROTOCOL_PREFIX } from '../../src/protocol/rpc.js';
import type { Config } from '../config/config.js';

const LOOPBACK_NAMES = ['localhost', '127.0.0.1', '[::1]'];

function bracketed(address: string): string {
  const plain = address.replace(/^::ffff:(?=\d+\.)/, '');
  return plain.includes(':') ? `[${plain}]` : plain;
}

export function httpUrl(host: string, port: number, { tls }: Pick<Config, 'tls'>): string {
  return `${tls ? 'https' : 'http'}://${bracketed(host)}:${port}`;
}

/**
 * Refuses requests that a web page could make without its visitor knowing. DNS rebinding shows in `Host`, and a
 * cross-site request shows in `Origin`. Requests from loopback are checked too, since a local browser connects from
 * there.
 */
export function checkHostAndOrigin(
  request: IncomingMessage,
  config: Pick<Config, 'listen' | 'publicUrl' | 'allowedHosts' | 'allowedOrigins' | 'tls'>,
): void {
  const { listen, publicUrl, allowedHosts, allowedOrigins, tls } = config;
  const published = publicUrl === undefined ? undefined : new URL(publicUrl);
  const host = request.headers.host?.toLowerCase() ?? '';
  const own = [bracketed(listen.host.toLowerCase()), bracketed(request.socket.localAddress ?? listen.host)];
  if (![...LOOPBACK_NAMES, ...own, published?.hostname, ...allowedHosts].includes(host.replace(/:\d+$/, ''))) {
    throw new ComputerError('forbidden', 'This daemon does not answer to that Host.', {
      hint: 'Start it with --public-url set to the address that clients use, or add the name to `allowedHosts`.',
    });
  }
  const { origin } = request.headers;
  if (
    origin !== undefined &&
    ![`${tls ? 'https' : 'http'}://${host}`, published?.origin, ...allowedOrigins].includes(origin)
  ) {
    throw new ComputerError('forbidden', 'Pages of that Origin may not call this daemon.', {
      hint: 'Add it to `allowedOrigins` in the configuration.',
    });
  }
}

export function tokenOf({ headers }: IncomingMessage): string | undefined {
  const offered = headers['sec-websocket-protocol']
    ?.split(/\s*,\s*/)
    .find((protocol) => protocol.startsWith(TOKEN_SUBPROTOCOL_PREFIX));
  return /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1] ?? offered?.slice(TOKEN_SUBPROTOCOL_PREFIX.length);
}

export function queryOf({ url }: IncomingMessage): URLSearchParams {
  return new URLSearchParams(url?.replace(/^[^?]*/, ''));
}
