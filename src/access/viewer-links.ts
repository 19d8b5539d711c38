import { randomUUID } from 'node:crypto';
import { ComputerError } from '../protocol/errors.js';
import { desktopOf, type Lease } from '../protocol/methods/control.js';
import type { ViewerLink } from '../protocol/methods/viewer.js';
import type { Parsed } from '../protocol/methods.js';
import { requireScope } from './authorise.js';
import type { Grant, Principal, Tokens, Viewer } from './tokens.js';
import { isOfLink } from './viewer-rules.js';

/**
 * The most links that one token may have for one User, after which `viewer.open` is `limit-exceeded`. The count is for
 * each token, so that a Bot cannot use up the operator's links.
 */
const LINKS_PER_USER_MAX = 1000;

const OWNED_BY_LINK = / \(link [0-9a-f]{8}(\/[0-9a-f]{8})?\)$/;

export type Link = Grant & { viewer: Viewer };

/** The ids by which a call names a link. Each id that is given must match the link. */
type Naming = Pick<Parsed<'viewer.revoke'>, 'id' | 'userId' | 'botId' | 'forkId'>;

/** Links for people. Each holds a ticket: a token for one desktop and a few methods. */
export class ViewerLinks {
  /** The base URL of links, without a trailing slash. Set once the daemon is listening. */
  baseUrl = '';
  readonly #tokens: Tokens;
  readonly #secretOf: (id: string) => string;

  /** A ticket is derived from its link's id, so `renew` can return the ticket although it is stored nowhere. */
  constructor(tokens: Tokens, secretOf: (id: string) => string) {
    this.#tokens = tokens;
    this.#secretOf = secretOf;
  }

  open(issuer: Principal, { userId, botId, forkId, control, scope, ttlMs, name }: Parsed<'viewer.open'>): ViewerLink {
    if (this.issuedBy(issuer.id).filter((link) => link.userId === userId).length >= LINKS_PER_USER_MAX)
      throw new ComputerError(
        'limit-exceeded',
        `This token already has ${LINKS_PER_USER_MAX} viewer links for this User.`,
        {
          hint: 'Revoke some, or give them a shorter `ttlMs`.',
        },
      );
    const id = randomUUID();
    const ownerId = `${name ?? 'Viewer'} (link ${id.slice(0, 8)})`;
    const scopes: Grant['scopes'] = control ? ['screen', 'input', 'control', 'human'] : ['screen'];
    for (const needed of scopes) requireScope(issuer, needed);
    if (control && issuer.scopes.includes('files')) scopes.push('files');
    const viewer = { control, scope, ownerId, issuerId: issuer.id };
    return this.#grant(
      { id, label: ownerId, userId, botId, forkId, scopes, viewer, createdAt: new Date().toISOString() },
      ttlMs,
    );
  }

  renew(caller: Principal, naming: Naming, ttlMs: number): ViewerLink {
    return this.#grant(this.#find(caller, naming), ttlMs);
  }

  revoke(caller: Principal, naming: Naming): Link {
    const link = this.#find(caller, naming);
    this.#tokens.revoke(link.id);
    return link;
  }

  /** Undefined for a link that has ended. */
  expiryOf({ id, userId }: Pick<Grant, 'id' | 'userId'>): string | undefined {
    return this.#of(userId ?? '').find((link) => link.id === id)?.expiresAt;
  }

  /**
   * Why the caller may continue a lease that is not its own, if it may: the lease's link has ended, or is the caller's
   * own link on another device. The caller must be a control link for a desktop that the lease covers.
   */
  resumption(
    {
      id,
      viewer,
      userId,
      botId,
    }: Pick<Grant, 'userId' | 'botId'> & { id?: string; viewer?: Pick<Viewer, 'control'> & Partial<Viewer> },
    lease: Lease,
  ): 'link-ended' | 'other-device' | undefined {
    if (!viewer?.control || lease.holder !== 'human' || !OWNED_BY_LINK.test(lease.ownerId)) return undefined;
    if (lease.ownerId === viewer.ownerId || (desktopOf(lease) ?? botId) !== botId) return undefined;
    const holding = this.#of(userId ?? '').find((link) => isOfLink(link, lease));
    if (!holding) return 'link-ended';
    return holding.id === id ? 'other-device' : undefined;
  }

  issuedBy(tokenId: string): Link[] {
    return this.#tokens.grants().filter((grant): grant is Link => grant.viewer?.issuerId === tokenId);
  }

  #grant(link: Link, ttlMs: number): ViewerLink {
    const [ticket, expiresAt] = [`cpv_${this.#secretOf(link.id)}`, new Date(Date.now() + ttlMs).toISOString()];
    this.#tokens.grant(ticket, { ...link, expiresAt });
    return { id: link.id, url: `${this.baseUrl}/view#${ticket}`, expiresAt };
  }

  /** Renewing a link reveals its ticket, so the caller needs every scope that creating the link needed. */
  #find(caller: Principal, { id, userId, botId, forkId }: Naming): Link {
    const link = this.#of(userId).find(
      (one) => one.id === id && (botId ?? one.botId) === one.botId && (forkId ?? one.forkId) === one.forkId,
    );
    if (!link) throw new ComputerError('not-found', 'This User has no such link, or it has ended.');
    for (const scope of link.scopes) requireScope(caller, scope);
    return link;
  }

  #of(userId: string): Link[] {
    return this.#tokens
      .grants()
      .filter((grant): grant is Link => grant.viewer !== undefined && grant.userId === userId);
  }
}
