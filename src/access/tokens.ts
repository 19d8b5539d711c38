import { createHash, randomBytes, randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { HOUR_MS } from '../base/units.js';
import { ComputerError, invalidField } from '../protocol/errors.js';
import type { Lease } from '../protocol/methods/control.js';
import type { TokenInfo } from '../protocol/methods/token.js';
import { type Scope, scopes } from '../protocol/scopes.js';
import type { State } from '../state/state.js';

/** Each kind may have the scopes of those before it. */
const KINDS = ['bot', 'user', 'admin'] as const;

/** Lets a secret scanner, or a person, recognise a token. */
const PREFIX = 'cpd_';

/**
 * What a viewer link may do. `ownerId` is the owner of the leases that the link takes. `issuerId` is the token that
 * made the link, and the link ends when that token does.
 */
export interface Viewer {
  control: boolean;
  scope: Lease['scope'];
  ownerId: string;
  issuerId: string;
}

/** What a preview link leads to. It too ends when the token `issuerId` does. */
export interface PreviewTarget {
  port?: number;
  path?: string;
  issuerId: string;
}

export type Grant = TokenInfo & { viewer?: Viewer; preview?: PreviewTarget };

/** Undefined unless the grant is a link's. */
const issuerOf = ({ viewer, preview }: Grant) => (viewer ?? preview)?.issuerId;

/** A page adds an id of its browser to a link's ticket. Another browser with that link is then another owner of leases. */
const TICKET = /^(cpv_[\w-]+)\.([\w-]{1,64})$/;

function asDevice(viewer: Viewer, device: string): Viewer {
  return { ...viewer, ownerId: viewer.ownerId.replace(/\)$/, `/${hashOf(device).slice(0, 8)})`) };
}

const ENDINGS = { expired: 'has expired', revoked: 'was revoked' };
type Ending = keyof typeof ENDINGS;

/** Who is calling. */
export interface Principal
  extends Pick<Grant, 'id' | 'label' | 'userId' | 'botId' | 'forkId' | 'scopes' | 'viewer' | 'preview'> {
  /** Aborts when the token is revoked or expires. */
  ended: AbortSignal;
}

interface Entry {
  info: Grant;
  hash: string;
  lifetime: AbortController;
  timer?: NodeJS.Timeout;
}

/** A token is 256 random bits, so a plain hash cannot be brute-forced, and the timing of a look-up reveals nothing. */
function hashOf(token: string): string {
  return createHash('sha256').update(token).digest('hex');
}

function scopesOf(kind: (typeof KINDS)[number]): Scope[] {
  return (Object.keys(scopes) as Scope[]).filter((name) => KINDS.indexOf(scopes[name].from) <= KINDS.indexOf(kind));
}

/**
 * Memory roots are meant to have a single writer, so no token has the `memory` scope by default, not even the admin
 * token.
 */
function granted(allowed: Scope[], wanted: Scope[] | undefined): Scope[] {
  if (!wanted) return allowed.filter((name) => name !== 'memory');
  return allowed.filter((name) => wanted.includes(name) || (name === 'workspace' && wanted.includes('memory')));
}

/** The admin token, those that were made with it, and the secrets of links. Only hashes are kept. */
export class Tokens {
  readonly #state: State;
  readonly #admin: { hash: string; principal: Principal };
  readonly #byHash = new Map<string, Entry>();
  /** Why each of the latest tokens has ended, by hash. */
  readonly #ended = new LRUCache<string, ComputerError>({ max: 10_000 });

  constructor(state: State, adminToken: string) {
    this.#state = state;
    const principal = {
      id: 'admin',
      scopes: granted(scopesOf('admin'), undefined),
      ended: new AbortController().signal,
    };
    this.#admin = { hash: hashOf(adminToken), principal };
    // Links are loaded first, so that loading a token which has expired meanwhile also removes its links.
    for (const { hash, info } of state.all<{ hash: string; info: string }>(
      "SELECT hash, info FROM tokens ORDER BY coalesce(info ->> 'viewer', info ->> 'preview') IS NULL, rowid",
    )) {
      this.#add(hash, JSON.parse(info));
    }
  }

  authenticate(token: string | undefined): Principal {
    const [, secret = token ?? '', device] = TICKET.exec(token ?? '') ?? [];
    const hash = hashOf(secret);
    if (hash === this.#admin.hash) return this.#admin.principal;
    const entry = this.#byHash.get(hash);
    if (entry && remainingMs(entry) > 0) {
      const { info, lifetime } = entry;
      return {
        ...info,
        ...(info.viewer && device && { viewer: asDevice(info.viewer, device) }),
        ended: lifetime.signal,
      };
    }
    const ended = entry ? endedError(entry.info, 'expired') : this.#ended.get(hash);
    if (ended) throw ended;
    const message = token === undefined ? 'No token was sent.' : 'The token is wrong, has expired, or was revoked.';
    throw new ComputerError('unauthorized', message, {
      hint: "Send `Authorization: Bearer TOKEN`. The admin token is `admin-token` in the daemon's state directory.",
    });
  }

  create(params: {
    userId?: string;
    botId?: string;
    forkId?: string;
    scopes?: Scope[];
    ttlMs?: number;
    label?: string;
  }): TokenInfo & { token: string } {
    const { userId, botId, forkId, label, ttlMs } = params;
    const kind = botId !== undefined ? 'bot' : userId !== undefined ? 'user' : 'admin';
    const allowed = scopesOf(kind);
    const excess = params.scopes?.find((name) => !allowed.includes(name));
    if (excess) throw invalidField('scopes', `a ${kind === 'bot' ? "Bot's" : "User's"} token cannot have ${excess}`);

    const now = Date.now();
    const info = {
      id: randomUUID(),
      label,
      userId,
      botId,
      forkId,
      scopes: granted(allowed, params.scopes),
      createdAt: new Date(now).toISOString(),
      expiresAt: ttlMs === undefined ? undefined : new Date(now + ttlMs).toISOString(),
    };
    const token = PREFIX + randomBytes(32).toString('hex');
    this.grant(token, info);
    return { ...info, token };
  }

  /** Granting a known secret again replaces its grant, and leaves its connections open. */
  grant(secret: string, info: Grant): void {
    this.#state.run('INSERT OR REPLACE INTO tokens VALUES (?, ?)', hashOf(secret), JSON.stringify(info));
    this.#add(hashOf(secret), info);
  }

  grants(): Grant[] {
    return [...this.#byHash.values()].map(({ info }) => info);
  }

  list({ userId, botId }: { userId?: string; botId?: string }): TokenInfo[] {
    return this.grants().filter(
      (info) => !issuerOf(info) && (userId ?? info.userId) === info.userId && (botId ?? info.botId) === info.botId,
    );
  }

  revoke(id: string): void {
    const entry = this.#find(id);
    if (!entry) throw new ComputerError('not-found', 'There is no token with this id.');
    this.#remove(entry, 'revoked');
  }

  /** Ends a User's tokens and links. */
  revokeAll(userId: string, { but }: { but?: string } = {}): void {
    for (const entry of this.#byHash.values())
      if (entry.info.userId === userId && entry.info.id !== but) this.#remove(entry, 'revoked');
  }

  /**
   * Revokes a token at once for new calls, but aborts its running calls only on the next turn of the event loop. So a
   * call that is just ending still gets its answer.
   */
  revokeSoon(id: string): void {
    const entry = this.#find(id);
    if (entry) this.#remove(entry, 'revoked', setImmediate);
  }

  /** Stops the expiry timers. The next daemon removes the tokens that expire in between. */
  close(): void {
    for (const { timer } of this.#byHash.values()) clearTimeout(timer);
  }

  #find(id: string): Entry | undefined {
    return [...this.#byHash.values()].find(({ info }) => info.id === id);
  }

  #add(hash: string, info: Grant): void {
    const known = this.#byHash.get(hash);
    clearTimeout(known?.timer);
    const entry: Entry = { info, hash, lifetime: known?.lifetime ?? new AbortController() };
    this.#byHash.set(hash, entry);
    // `setTimeout` overflows at about 25 days, so a long wait is split into hours.
    const check = () => {
      if (remainingMs(entry) <= 0) this.#remove(entry, 'expired');
      else entry.timer = setTimeout(check, Math.min(remainingMs(entry), HOUR_MS)).unref();
    };
    if (info.expiresAt) check();
  }

  #remove({ info, hash, lifetime, timer }: Entry, why: Ending, when = (end: () => void): unknown => end()): void {
    this.#state.run('DELETE FROM tokens WHERE hash = ?', hash);
    this.#byHash.delete(hash);
    clearTimeout(timer);
    const error = endedError(info, why);
    this.#ended.set(hash, error);
    when(() => lifetime.abort(error));
    if (!issuerOf(info))
      for (const entry of this.#byHash.values()) if (issuerOf(entry.info) === info.id) this.#remove(entry, why);
  }
}

function endedError(info: Grant, reason: Ending): ComputerError {
  return new ComputerError('unauthorized', `The ${issuerOf(info) ? 'link' : 'token'} ${ENDINGS[reason]}.`, { reason });
}

function remainingMs({ info }: Entry): number {
  return info.expiresAt === undefined ? Infinity : Date.parse(info.expiresAt) - Date.now();
}
