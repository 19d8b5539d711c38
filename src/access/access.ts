import { createHash, timingSafeEqual } from 'node:crypto';
import { ComputerError } from '../protocol/errors.js';

const digest = (token: string) => createHash('sha256').update(token).digest();

/** Decides who may call the daemon. */
export class Access {
  readonly #adminDigest: Buffer;

  constructor(adminToken: string) {
    this.#adminDigest = digest(adminToken);
  }

  authenticate(token: string | undefined): void {
    if (token !== undefined && timingSafeEqual(digest(token), this.#adminDigest)) return;
    throw new ComputerError('unauthorized', token === undefined ? 'No token was sent.' : 'The token is not valid.', {
      hint: "Send `Authorization: Bearer TOKEN`. The admin token is `admin-token` in the daemon's state directory.",
    });
  }
}
