import { readFileSync } from 'node:fs';
import { createServer, type RequestListener, type Server } from 'node:http';
import { createServer as createTlsServer, Server as TlsServer } from 'node:https';
import { createSecureContext } from 'node:tls';
import { SECOND_MS } from '../../src/base/units.js';
import { ComputerError, messageOf } from '../../src/protocol/errors.js';
import { TRANSFER_MS_MAX } from '../../src/protocol/limits.js';
import type { Config } from '../config/config.js';
import { ANONYMOUS_MAX, GREETING_MS_MAX } from './anonymous-connections.js';

/** TCP keep-alive detects a vanished peer. A WebSocket ping would also disconnect a peer that only reads slowly. */
const KEEP_ALIVE_MS = 30 * SECOND_MS;

function credentialsOf(tls: NonNullable<Config['tls']>): { cert: Buffer; key: Buffer } {
  try {
    const credentials = { cert: readFileSync(tls.cert), key: readFileSync(tls.key) };
    createSecureContext(credentials);
    return credentials;
  } catch (cause) {
    throw new ComputerError(
      'invalid-request',
      `tls: the certificate and the key cannot be used (${messageOf(cause)}).`,
      {
        hint: "They must be PEM files that belong together, and that the daemon's user can read.",
      },
    );
  }
}

export function createListener({ tls, limits }: Config, onRequest: RequestListener): Server {
  const options = {
    keepAlive: true,
    keepAliveInitialDelay: KEEP_ALIVE_MS,
    headersTimeout: GREETING_MS_MAX,
    requestTimeout: TRANSFER_MS_MAX,
  };
  const server = tls
    ? createTlsServer({ ...options, ...credentialsOf(tls), handshakeTimeout: GREETING_MS_MAX }, onRequest)
    : createServer(options, onRequest);
  server.maxConnections = limits.connections + 2 * ANONYMOUS_MAX;
  return server;
}

/**
 * Reads the certificate and key again, for new connections. If they are invalid, this throws and the old pair stays.
 */
export function reloadCertificate(server: Server, { tls }: Config): void {
  if (tls && server instanceof TlsServer) server.setSecureContext(credentialsOf(tls));
}
