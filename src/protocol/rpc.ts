/** The JSON-RPC 2.0 vocabulary of `/v1/ws`. */

export const DEFAULT_ADDRESS = '127.0.0.1:7420';
export const SOCKET_PATH = '/v1/ws';
export const SUBPROTOCOL = 'computerd.v1';

/** A browser cannot set headers on a WebSocket, so it offers its token as a second subprotocol with this prefix. */
export const TOKEN_SUBPROTOCOL_PREFIX = 'bearer.';

/** Client to daemon, with `{id}`: abort that call. */
export const CANCEL = '$/cancel';

/** Daemon to client, with `{id, item}`: the next item of that call's stream. */
export const ITEM = '$/item';

/** Client to daemon, with `{id, bytes}`: more of that call's upload. Without `bytes`, its end. */
export const INPUT = '$/input';

/** Either way, with `{id}`: one `$/input`, or one item of a call that set `streamWindow`, has been consumed. */
export const ACK = '$/ack';

/** A request that is answered with `{}`, since a page cannot send a WebSocket's own ping. */
export const PING = '$/ping';

/** The numeric `error.code`. The daemon's own error is in `error.data`. */
export const rpcCodes = {
  parseError: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  failed: -32000,
} as const;

/** The daemon closes a socket with this code when its token has been revoked or has expired. */
export const CLOSE_UNAUTHORIZED = 4401;
