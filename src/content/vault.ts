import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import type * as z from 'zod';
import { KiB } from '../base/units.js';
import { damaged, type ObjectStore, readWhole } from '../stores/object-store.js';
import type { SecretKey } from '../stores/secret-key.js';

/**
 * At this quality Brotli takes text at about 500 MB/s, and passes on what does not compress at twice that. Its
 * default window of 4 MiB would be allocated for every frame.
 */
const BROTLI = { [constants.BROTLI_PARAM_QUALITY]: 1, [constants.BROTLI_PARAM_LGWIN]: 18 };

const NAME_CHARACTERS = 32;

/** One User's part of the store, and the key that encrypts it. */
export class Vault {
  readonly #key: SecretKey;

  /** `prefix` is the User's, and with the secret key it is all that is needed to read their files. */
  constructor(
    readonly store: ObjectStore,
    secretKey: SecretKey,
    readonly prefix: string,
  ) {
    this.#key = secretKey.derive(prefix);
  }

  /** A name for an object's key that does not reveal the text. */
  nameFor(text: string): string {
    return this.#key.digest(text).slice(0, NAME_CHARACTERS);
  }

  /** Compresses and encrypts. The result opens only as that part of that object. */
  seal(plain: Uint8Array, key: string, part: string | number = ''): Buffer {
    return this.#key.seal(
      brotliCompressSync(plain, { params: BROTLI, chunkSize: plain.length + KiB }),
      `${key}#${part}`,
    );
  }

  open(sealed: Uint8Array, key: string, part: string | number = ''): Buffer {
    try {
      const compressed = this.#key.open(sealed, `${key}#${part}`);
      return brotliDecompressSync(compressed, { chunkSize: compressed.length + 16 * KiB });
    } catch (cause) {
      throw damaged(key, cause);
    }
  }

  sealJson(value: unknown, key: string, part?: string | number): Buffer {
    return this.seal(Buffer.from(JSON.stringify(value)), key, part);
  }

  openJson<Value>(schema: z.ZodType<Value>, sealed: Uint8Array, key: string, part?: string | number): Value {
    const { success, data, error } = schema.safeParse(JSON.parse(this.open(sealed, key, part).toString()));
    if (!success) throw damaged(key, error);
    return data;
  }

  /** Undefined if there is no such object. */
  async readJson<Value>(key: string, schema: z.ZodType<Value>): Promise<Value | undefined> {
    const sealed = await readWhole(this.store, key);
    return sealed && this.openJson(schema, sealed, key);
  }
}
