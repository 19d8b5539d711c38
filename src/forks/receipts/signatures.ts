import { createPrivateKey, createPublicKey, type KeyObject, sign, verify } from 'node:crypto';
import { canonicalJson } from '../../base/canonical.js';
import { ComputerError, invalidField } from '../../protocol/errors.js';
import { type Receipt, type SignedReceipt, signedReceipt } from '../../protocol/receipt.js';

/** DER prefixes that turn a raw 32-byte Ed25519 key into a format that Node can import. */
const PRIVATE_HEADER = '302e020100300506032b657004220420';
const PUBLIC_HEADER = '302a300506032b6570032100';

const signedBytes = (receipt: unknown) => Buffer.from(`computerd receipt\n${canonicalJson(receipt)}`);

export class Signer {
  readonly publicKey: string;
  readonly #key: KeyObject;

  constructor(seed: Buffer) {
    this.#key = createPrivateKey({
      key: Buffer.concat([Buffer.from(PRIVATE_HEADER, 'hex'), seed]),
      format: 'der',
      type: 'pkcs8',
    });
    this.publicKey = createPublicKey(this.#key)
      .export({ format: 'der', type: 'spki' })
      .toString('hex')
      .slice(PUBLIC_HEADER.length);
  }

  sign(receipt: Receipt): SignedReceipt {
    return { receipt, signature: sign(null, signedBytes(receipt), this.#key).toString('hex') };
  }
}

/**
 * Returns the receipt if `publicKey` signed it and, when `challenge` is given, it contains that challenge. Throws
 * otherwise.
 */
export function verifyReceipt(
  signed: unknown,
  { publicKey, challenge }: { publicKey: string; challenge?: string },
): Receipt {
  if (!/^[0-9a-f]{64}$/i.test(publicKey))
    throw invalidField('publicKey', 'write the 64 hex digits that `fork.key` gives');
  if (!signedReceipt.safeParse(signed).success) throw rejected('This is not a signed receipt.');
  // The unparsed value is verified, since parsing would drop any field that was added after signing.
  const { receipt, signature } = signed as SignedReceipt;
  const key = createPublicKey({ key: Buffer.from(PUBLIC_HEADER + publicKey, 'hex'), format: 'der', type: 'spki' });
  if (!/^[0-9a-f]{128}$/i.test(signature) || !verify(null, signedBytes(receipt), key, Buffer.from(signature, 'hex')))
    throw rejected('The signature does not match: the receipt was changed, or another key signed it.');
  if (challenge !== undefined && receipt.challenge !== challenge)
    throw rejected('The receipt does not answer this challenge.');
  return receipt;
}

function rejected(message: string): ComputerError {
  return new ComputerError('invalid-request', message, { reason: 'receipt_rejected' });
}
