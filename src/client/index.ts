/** The SDK, for Node and browsers. */

import { SECOND_MS } from '../base/units.js';
import { ComputerError, invalidField } from '../protocol/errors.js';
import { type MethodName, methods, type Params } from '../protocol/methods.js';
import { DEFAULT_ADDRESS } from '../protocol/rpc.js';
import { type Api, buildApi, type CallOptions } from './api.js';
import { createHandle, type TenantHandle } from './handle.js';
import { Transport } from './transport.js';

export { ComputerError, type ErrorCode } from '../protocol/errors.js';
export type { BrowserActionInput as BrowserAction } from '../protocol/methods/browser-actions.js';
export type { Lease } from '../protocol/methods/control.js';
export type { Event } from '../protocol/methods/events.js';
export type { ActionInput as Action } from '../protocol/methods/input.js';
export type { Capture, Frame } from '../protocol/methods/screen.js';
export type { UserUsage } from '../protocol/methods/usage.js';
export type { Item, MethodName, Params, Result } from '../protocol/methods.js';
export type { Revision } from '../protocol/revision.js';
export type { Scope } from '../protocol/scopes.js';
export type { CallOptions, TenantHandle };

export interface ClientOptions {
  /** By default `COMPUTERD_URL`, or else `http://127.0.0.1:7420`. */
  url?: string;
  /** By default `COMPUTERD_TOKEN`. */
  token?: string;
  /** How long calls wait for a daemon that has gone away to come back. 30 s by default. */
  reconnectMs?: number;
}

export type Client = Api<MethodName> & {
  /** Provisions or wakes the User's Computer, and returns a handle that fills in the ids. */
  open(params: Params<'computer.open'>, options?: CallOptions<'computer.open'>): Promise<TenantHandle>;
  /** Closes the connection. Calls in flight fail with `aborted`. */
  close(): void;
};

/** The connection is made by the first call, and made again when it drops. */
export function createClient(options: ClientOptions = {}): Client {
  const environment = globalThis.process?.env ?? {};
  const url = options.url ?? (environment.COMPUTERD_URL || `http://${DEFAULT_ADDRESS}`);
  const token = (options.token ?? environment.COMPUTERD_TOKEN)?.trim();
  if (!/^https?:\/\//.test(url) || !URL.canParse(url)) throw invalidField('url', `${url} is not an http or https URL`);
  if (!token) {
    throw new ComputerError('unauthorized', 'No token was given.', {
      hint: "Pass `token` or set COMPUTERD_TOKEN. The daemon's own is `admin-token` in its state directory.",
    });
  }

  const transport = new Transport({ url, token }, options.reconnectMs ?? 30 * SECOND_MS);
  const api = buildApi(transport, Object.keys(methods) as MethodName[], {
    complete: (params) => params,
  }) as Api<MethodName>;
  return {
    ...api,
    open: async (params, callOptions) => createHandle(transport, params, await api.computer.open(params, callOptions)),
    close: () => transport.close(),
  };
}
