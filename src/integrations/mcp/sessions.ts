/** MCP over Streamable HTTP. The daemon has checked each request's `Host`, `Origin` and token. */
import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { NodeStreamableHTTPServerTransport, toNodeHandler, toWebRequest } from '@modelcontextprotocol/node';
import { createMcpHandler, isLegacyRequest, type McpHttpHandler } from '@modelcontextprotocol/server';
import { LRUCache } from 'lru-cache';
import { onAbort } from '../../base/async.js';
import { DAY_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import type { Caller, Ids } from '../caller.js';
import { ModelSession, type ModelSessionOptions } from '../model-session.js';
import { LongCalls } from './long-calls.js';
import { createServer } from './server.js';

/** Clients often leave without closing their session. Past this, the User's longest idle session is closed. */
const SESSIONS_PER_USER_MAX = 64;
const IDLE_MS_MAX = DAY_MS;

/** How many owners are remembered between sessions. Past this, the least recently used is forgotten. */
const REMEMBERED_MAX = 10_000;

/** Who is making an MCP request. */
export interface McpCaller extends ModelSessionOptions {
  tokenId: string;
  /** Aborts when the token ends. */
  ended: AbortSignal;
  ids: Ids;
  call: Caller;
}

/** One token's use of one Bot. It outlives its sessions, since some clients start a new one for every call. */
interface Owner {
  /** That of its latest request. */
  modelSession: ModelSession;
  /** The `maxSize` that `modelSession` has, if no session owns that. */
  sessionless?: string;
  longCalls: LongCalls;
  stopListening(): void;
}

interface Session {
  /** The token and the ids that it was opened with. */
  key: string;
  userId: string;
  modelSession: ModelSession;
  transport: NodeStreamableHTTPServerTransport;
  expiry?: NodeJS.Timeout;
  requests: number;
}

export class McpSessions {
  readonly #version: string;
  /** The most recently used last. */
  readonly #sessions = new Map<string, Session>();
  readonly #owners = new LRUCache<string, Owner>({
    maxSize: REMEMBERED_MAX,
    sizeCalculation: () => 1,
    dispose({ longCalls, stopListening }) {
      stopListening();
      longCalls.close();
    },
  });
  readonly #sessionless = new Set<McpHttpHandler>();

  constructor(version: string) {
    this.#version = version;
  }

  async serve(mcpCaller: McpCaller, request: IncomingMessage, response: ServerResponse, body: unknown): Promise<void> {
    const { userId, botId, forkId } = mcpCaller.ids;
    const key = JSON.stringify([mcpCaller.tokenId, userId, botId, forkId]);
    const id = request.headers['mcp-session-id'];
    const owner = this.#ownerOf(key, mcpCaller);
    if (id === undefined && body !== undefined && !(await isLegacyRequest(await toWebRequest(request, body), body)))
      return this.#serveAlone(mcpCaller, owner, request, response, body);
    const session = id === undefined ? await this.#create(mcpCaller, key, owner) : this.#sessions.get(String(id));
    if (session?.key !== key)
      throw new ComputerError('not-found', 'There is no such MCP session.', { hint: 'Initialize a new one.' });
    if (id !== undefined) this.#touch(String(id), session);
    Object.assign(owner, { modelSession: session.modelSession, sessionless: undefined });
    session.requests++;
    response.once('close', () => session.requests--);
    await session.transport.handleRequest(request, response, body);
  }

  async close(): Promise<void> {
    this.#owners.clear();
    const open = [...[...this.#sessions.values()].map(({ transport }) => transport), ...this.#sessionless];
    await Promise.all(open.map((one) => one.close()));
  }

  #ownerOf(key: string, { call, maxSize, ended }: McpCaller): Owner {
    const known = this.#owners.get(key);
    if (known) return known;
    const modelSession = new ModelSession(call, { maxSize });
    const owner = {
      modelSession,
      longCalls: new LongCalls(),
      stopListening: onAbort(ended, () => this.#owners.delete(key)),
    };
    this.#owners.set(key, owner);
    return owner;
  }

  /** From the revision 2026-07-28 on there are no sessions, so all of an owner's requests are one model's. */
  async #serveAlone(
    mcpCaller: McpCaller,
    owner: Owner,
    request: IncomingMessage,
    response: ServerResponse,
    body: unknown,
  ): Promise<void> {
    const sessionless = JSON.stringify(mcpCaller.maxSize ?? null);
    if (owner.sessionless !== sessionless)
      Object.assign(owner, { modelSession: successorOf(owner, mcpCaller), sessionless });
    const { modelSession, longCalls } = owner;
    const handler = createMcpHandler(() => createServer({ modelSession, longCalls }, this.#version), {
      legacy: 'reject',
    });
    this.#sessionless.add(handler);
    const stopListening = onAbort(mcpCaller.ended, () => void handler.close());
    try {
      await toNodeHandler(handler)(request, response, body);
    } finally {
      stopListening();
      this.#sessionless.delete(handler);
      await handler.close();
    }
  }

  async #create(mcpCaller: McpCaller, key: string, owner: Owner): Promise<Session> {
    const { ended, ids } = mcpCaller;
    const { userId } = ids;
    const modelSession = successorOf(owner, mcpCaller);
    let stopListening = () => {};
    const transport = new NodeStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => {
        this.#makeRoom(userId);
        session.expiry = setTimeout(() => void transport.close(), IDLE_MS_MAX).unref();
        stopListening = onAbort(ended, () => void transport.close());
        this.#touch(id, session);
      },
    });
    const session: Session = { key, userId, modelSession, transport, requests: 0 };
    // The stream of a cancelled request would stay open, and count as a connection.
    const server = createServer({ modelSession, longCalls: owner.longCalls }, this.#version, (requestId) =>
      transport.closeSSEStream(requestId),
    );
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
  }

  #makeRoom(userId: string): void {
    const own = [...this.#sessions.values()].filter((session) => session.userId === userId);
    if (own.length >= SESSIONS_PER_USER_MAX)
      void (own.find(({ requests }) => requests === 0) ?? own[0])?.transport.close();
  }
}

/** The model has seen nothing new by starting a session, so it stays pinned to what it last saw. */
function successorOf({ modelSession }: Owner, { call, maxSize }: McpCaller): ModelSession {
  return new ModelSession(call, { maxSize, lastSeen: modelSession.lastSeen.copy() });
}
