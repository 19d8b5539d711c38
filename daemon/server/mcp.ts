import type { IncomingMessage, ServerResponse } from 'node:http';
import * as z from 'zod';
import { authoriseNames } from '../../src/access/authorise.js';
import type { Principal } from '../../src/access/tokens.js';
import type { Traffic } from '../../src/access/traffic.js';
import { onAbort } from '../../src/base/async.js';
import { type ItemSink, Operation } from '../../src/fence/operation.js';
import type { Caller, Ids } from '../../src/integrations/caller.js';
import type { McpSessions } from '../../src/integrations/mcp/sessions.js';
import { maxSizeText } from '../../src/integrations/viewport.js';
import { ComputerError } from '../../src/protocol/errors.js';
import { id } from '../../src/protocol/fields.js';
import { parseRequest } from '../../src/protocol/validation.js';
import type { Dispatcher } from '../dispatch/dispatcher.js';
import { VERSION } from '../setup/assets.js';
import { queryOf } from './guard.js';
import { readBody } from './http-call.js';

export const MCP_PATH = '/v1/mcp';

const query = z.strictObject({ userId: id, botId: id, forkId: id.optional(), maxSize: maxSizeText.optional() });

/** No tool asks for a stream. */
const NO_SINK: ItemSink<unknown> = { ready: async () => {}, send() {} };

/** `/v1/mcp`. Each tool's calls go through the dispatcher, under the token of the request. */
export class McpRoute {
  readonly #dispatcher: Dispatcher;
  readonly #traffic: Traffic;
  /** Loaded on first use, since the MCP SDK is large. */
  #sessions?: Promise<McpSessions>;

  constructor(dispatcher: Dispatcher, traffic: Traffic) {
    this.#traffic = traffic;
    this.#dispatcher = dispatcher;
  }

  async serve(principal: Principal, request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (principal.viewer) throw new ComputerError('forbidden', 'A viewer link cannot use MCP.');
    const { userId, botId, forkId } = principal;
    const { maxSize, ...ids } = parseRequest(query, { userId, botId, forkId, ...Object.fromEntries(queryOf(request)) });
    authoriseNames(principal, ids);
    // The server never speaks first, so it offers no stream to GET.
    if (request.method !== 'POST' && request.method !== 'DELETE')
      return void response.writeHead(405, { allow: 'POST, DELETE' }).end();

    const body = await readBody(this.#traffic, principal, request, response);
    this.#sessions ??= import('../../src/integrations/mcp/sessions.js').then((mcp) => new mcp.McpSessions(VERSION));
    const mcpCaller = {
      tokenId: principal.id,
      ended: principal.ended,
      ids,
      maxSize,
      call: this.#callerFor(principal, ids),
    };
    return (await this.#sessions).serve(mcpCaller, request, response, body);
  }

  /** Aborts the calls in flight. */
  async close(): Promise<void> {
    await (await this.#sessions)?.close();
  }

  #callerFor(principal: Principal, ids: Ids): Caller {
    return (method, params, signal) => {
      const operation = new Operation();
      const stop = onAbort(signal, () => operation.abort(new ComputerError('aborted', 'The call was cancelled.')));
      const request = { principal, method, params: { ...params, ...ids }, operation, sink: NO_SINK };
      return this.#dispatcher.dispatch(request).finally(stop) as never;
    };
  }
}
