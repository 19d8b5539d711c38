import type { Upload } from '../../content/upload.js';

/** What an upload needs of the User's store. */
interface Destination {
  readonly quotaBytes: number;
  requireRoom(bytes: number, ceilingBytes: number): void;
}

/**
 * Bytes that are being written to a root. Until the write ends, they are safe from collection and count against the
 * quota.
 */
export class StagedUpload {
  reservedBytes = 0;
  readonly #user: Destination;

  constructor(
    user: Destination,
    readonly upload: Upload,
  ) {
    this.#user = user;
  }

  /** Throws if growing by this much would take the User's files past the ceiling. */
  reserve(bytes: number, ceilingBytes = this.#user.quotaBytes): void {
    if (bytes <= 0) return;
    this.#user.requireRoom(bytes, ceilingBytes);
    this.reservedBytes += bytes;
  }
}
