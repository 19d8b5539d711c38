import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes } from 'node:crypto';

const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** Encrypts what must be kept but not shown. */
export class SecretKey {
  /** Identifies the key without revealing it. */
  readonly fingerprint: string;
  /** For the key that signs receipts. */
  readonly signingSeed: Buffer;
  readonly #key: Buffer;
  readonly #digestKey: Buffer;
  readonly #ticketKey: Buffer;
  readonly #derivationKey: Buffer;

  constructor(secret: string) {
    const derive = (purpose: string) => Buffer.from(hkdfSync('sha256', secret, '', `computerd ${purpose}`, 32));
    this.#key = derive('seal');
    this.#digestKey = derive('digest');
    this.#ticketKey = derive('ticket');
    this.#derivationKey = derive('derive');
    this.signingSeed = derive('sign');
    this.fingerprint = derive('fingerprint').toString('hex');
  }

  /** Another key for each name. It reveals nothing of this key, or of the other derived keys. */
  derive(name: string): SecretKey {
    return new SecretKey(createHmac('sha256', this.#derivationKey).update(name).digest('hex'));
  }

  /** A keyed hash. Without the key, nobody can recover the text by hashing guesses. */
  digest(text: string): string {
    return createHmac('sha256', this.#digestKey).update(text).digest('hex');
  }

  /** The secret of a viewer link. */
  ticketFor(linkId: string): string {
    return createHmac('sha256', this.#ticketKey).update(linkId).digest('base64url');
  }

  /**
   * Returns the nonce, the tag and the AES-256-GCM ciphertext. Decrypting needs the same `context`, so a ciphertext
   * cannot be copied to another record.
   */
  seal(plain: Uint8Array, context: string): Buffer {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv('aes-256-gcm', this.#key, nonce).setAAD(Buffer.from(context));
    const body = cipher.update(plain);
    // GCM holds no bytes back, so `final` only makes or checks the tag.
    cipher.final();
    return Buffer.concat([nonce, cipher.getAuthTag(), body]);
  }

  open(sealed: Uint8Array, context: string): Buffer {
    const decipher = createDecipheriv('aes-256-gcm', this.#key, sealed.subarray(0, NONCE_BYTES));
    decipher.setAAD(Buffer.from(context)).setAuthTag(sealed.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
    const plain = decipher.update(sealed.subarray(NONCE_BYTES + TAG_BYTES));
    decipher.final();
    return plain;
  }
}
