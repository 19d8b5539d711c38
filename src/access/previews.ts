import { randomUUID } from 'node:crypto';
import { ComputerError } from '../protocol/errors.js';
import type { Preview } from '../protocol/methods/preview.js';
import type { Parsed, Result } from '../protocol/methods.js';
import type { Grant, PreviewTarget, Principal, Tokens } from './tokens.js';

/** For each token, as with viewer links. Past it `preview.open` is `limit-exceeded`. */
const LINKS_PER_USER_MAX = 1000;

/** 128 bits. */
const LABEL_CHARACTERS = 32;

const ONLY_LOCAL = "This link works only on the daemon's own machine, since the daemon has no `previewDomain`.";

type Link = Grant & { preview: PreviewTarget };
type Naming = Pick<Parsed<'preview.list'>, 'userId' | 'botId' | 'forkId'>;

/** No header can have a line's end. So whoever has a link cannot use its secret as a token. */
const secretOf = (label: string) => `preview\n${label}`;

/** Links to a port or a file in a Computer. Each has a host name of its own, whose first label is its secret. */
export class Previews {
  /** Set once the daemon is listening. */
  addresses: { own: string; published?: string } = { own: '' };
  readonly #tokens: Tokens;
  readonly #domain: string;
  readonly #digestOf: (id: string) => string;

  /** A label is derived from its link's id, so it is stored nowhere. */
  constructor(tokens: Tokens, domain: string, digestOf: (id: string) => string) {
    this.#tokens = tokens;
    this.#domain = domain;
    this.#digestOf = digestOf;
  }

  open(
    issuer: Principal,
    { userId, botId, forkId, port, path, ttlMs }: Parsed<'preview.open'>,
  ): Result<'preview.open'> {
    issuer.ended.throwIfAborted();
    if (this.#of(userId).filter(({ preview }) => preview.issuerId === issuer.id).length >= LINKS_PER_USER_MAX)
      throw new ComputerError(
        'limit-exceeded',
        `This token already has ${LINKS_PER_USER_MAX} previews for this User.`,
        {
          hint: 'Revoke some, or give them a shorter `ttlMs`.',
        },
      );
    const now = Date.now();
    const link: Link = {
      ...{ id: randomUUID(), label: 'Preview', userId, botId, forkId },
      scopes: [port === undefined ? 'files' : 'exec'],
      preview: { port, path, issuerId: issuer.id },
      ...{ createdAt: new Date(now).toISOString(), expiresAt: new Date(now + ttlMs).toISOString() },
    };
    this.#tokens.grant(secretOf(this.#labelOf(link.id)), link);
    return { ...this.#describe(link), message: this.#isLocal && this.addresses.published ? ONLY_LOCAL : undefined };
  }

  list(caller: Principal, naming: Naming): Preview[] {
    return this.#seenBy(caller, naming).map((link) => this.#describe(link));
  }

  revoke(caller: Principal, naming: Naming & { id: string }): void {
    if (!this.#seenBy(caller, naming).some(({ id }) => id === naming.id))
      throw new ComputerError('not-found', 'This User has no such preview, or it has ended.');
    this.#tokens.revoke(naming.id);
  }

  /** The label, if this is the host name of a link. The link may have ended, or never have been. */
  labelIn(hostname: string): string | undefined {
    const label = hostname.slice(0, LABEL_CHARACTERS);
    return /^[0-9a-f]+$/.test(label) && hostname.slice(LABEL_CHARACTERS) === `.${this.#domain}` ? label : undefined;
  }

  authenticate(label: string): Principal {
    return this.#tokens.authenticate(secretOf(label));
  }

  get #isLocal(): boolean {
    return /(^|\.)localhost$/.test(this.#domain);
  }

  #labelOf(id: string): string {
    return this.#digestOf(id).slice(0, LABEL_CHARACTERS);
  }

  #describe({ id, botId = '', expiresAt = '', preview: { port, path } }: Link): Preview {
    const { own, published = own } = this.addresses;
    const url = new URL('/', this.#isLocal ? own : published);
    url.hostname = `${this.#labelOf(id)}.${this.#domain}`;
    return { id, url: url.href + encodeURIComponent(path?.split('/').at(-1) ?? ''), botId, port, path, expiresAt };
  }

  /** A link's address gives access, so the caller needs the scope that making the link needed. */
  #seenBy(caller: Principal, { userId, botId, forkId }: Naming): Link[] {
    return this.#of(userId).filter(
      (link) =>
        (botId ?? link.botId) === link.botId &&
        forkId === link.forkId &&
        link.scopes.every((scope) => caller.scopes.includes(scope)),
    );
  }

  #of(userId: string): Link[] {
    return this.#tokens
      .grants()
      .filter((grant): grant is Link => grant.preview !== undefined && grant.userId === userId);
  }
}
