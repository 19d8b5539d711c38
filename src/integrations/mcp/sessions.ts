/** MCP over Streamable HTTP. The daemon has checked each request's `Host`, `Origin` and token. */
import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { LRUCache } from 'lru-cache';
import { onAbort } from '../../base/async.js';
import { DAY_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import type { Caller, Ids } from '../caller.js';
import type { LastSeen } from '../last-seen.js';
import { ModelSession, type ModelSessionOptions } from '../model-session.js';
import { createServer } from './server.js';

/** Clients often leave without closing their session. Past this, the User's longest idle session is closed. */
const SESSIONS_PER_USER_MAX = 64;
const IDLE_MS_MAX = DAY_MS;

/** How many owners' `LastSeen` are remembered between sessions. Past this, the least recently used is forgotten. */
const REMEMBERED_MAX = 10_000;

/** Who is making an MCP request. */
export interface McpCaller extends ModelSessionOptions {
  tokenId: string;
  /** Aborts when the token ends. */
  ended: AbortSignal;
  ids: Ids;
  call: Caller;
}

interface Session {
  /** The token and the ids that it was opened with. */
  owner: string;
  userId: string;
  modelSession: ModelSession;
  transport: StreamableHTTPServerTransport;
  expiry?: NodeJS.Timeout;
  requests: number;
}

export class McpSessions {
  readonly #version: string;
  /** The most recently used last. */
  readonly #sessions = new Map<string, Session>();
  readonly #lastSeenBy = new LRUCache<string, LastSeen>({ maxSize: REMEMBERED_MAX, sizeCalculation: () => 1 });

  constructor(version: string) {
    this.#version = version;
  }

  async serve(mcpCaller: McpCaller, request: IncomingMessage, response: ServerResponse, body: unknown): Promise<void> {
    const { userId, botId, forkId } = mcpCaller.ids;
    const owner = JSON.stringify([mcpCaller.tokenId, userId, botId, forkId]);
    const id = request.headers['mcp-session-id'];
    const session = id === undefined ? await this.#create(mcpCaller, owner) : this.#sessions.get(String(id));
    if (session?.owner !== owner)
      throw new ComputerError('not-found', 'There is no such MCP session.', { hint: 'Initialize a new one.' });
    if (id !== undefined) this.#touch(String(id), session);
    session.requests++;
    response.once('close', () => session.requests--);
    await session.transport.handleRequest(request, response, body);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#sessions.values()].map(({ transport }) => transport.close()));
  }

  /**
   * Some clients start a new session for every call. The model has seen nothing new by that, so the session inherits
   * the `LastSeen` of its owner's previous session.
   */
  async #create({ ids: { userId }, ended, call, maxSize }: McpCaller, owner: string): Promise<Session> {
    const modelSession = new ModelSession(call, { maxSize, lastSeen: this.#lastSeenBy.get(owner)?.copy() });
    let stopListening = () => {};
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => {
        this.#makeRoom(userId);
        session.expiry = setTimeout(() => void transport.close(), IDLE_MS_MAX).unref();
        stopListening = onAbort(ended, () => void transport.close());
        this.#touch(id, session);
      },
    });
    const session: Session = { owner, userId, modelSession, transport, requests: 0 };
    // The stream of a cancelled request would stay open, and count as a connection.
    const server = createServer(modelSession, this.#version, (requestId) => transport.closeSSEStream(requestId));
    server.onclose = () => {
      stopListening();
      clearTimeout(session.expiry);
      this.#sessions.delete(transport.sessionId ?? '');
    };
    await server.connect(transport);
    return session;
  }

  #touch(id: string, session: Session): void {
    session.expiry?.refresh();
    this.#sessions.delete(id);
    this.#sessions.set(id, session);
    this.#lastSeenBy.set(session.owner, session.modelSession.lastSeen);
  }

  #makeRoom(userId: string): void {
    const own = [...this.#sessions.values()].filter((session) => session.userId === userId);
    if (own.length >= SESSIONS_PER_USER_MAX)
      void (own.find(({ requests }) => requests === 0) ?? own[0])?.transport.close();
  }
}
