import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import {
  DeleteObjectCommand,
  GetObjectCommand,
  HeadObjectCommand,
  ListObjectsV2Command,
  type ListObjectsV2CommandInput,
  type ListObjectsV2CommandOutput,
  NoSuchKey,
  PutObjectCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import { delay } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import { type ByteRange, type ObjectStore, readWhole, type StoredObject } from '../object-store.js';
import { rethrow, statusOf, storeFailure } from './failure.js';
import { abortUploads, deleteOldVersions } from './leftovers.js';

/** The attempts for each request, and for resuming a download that keeps breaking without progress. */
const ATTEMPTS_MAX = 4;
const RETRY_MS = 100;
const CONNECT_MS_MAX = 5 * SECOND_MS;
const SILENCE_MS_MAX = 30 * SECOND_MS;
const SOCKETS_MAX = 256;

export interface S3Options {
  bucket: string;
  /** Empty, or ending in a slash. */
  prefix: string;
  endpoint?: string;
  region?: string;
  forcePathStyle?: boolean;
}

/** An object store in a bucket. Credentials come from the SDK's usual chain. */
export class S3Store implements ObjectStore {
  readonly #client: S3Client;
  readonly #bucket: string;
  readonly #prefix: string;
  /** Learnt from the response to a deletion. Every start of the daemon deletes a probe object, so it is set early. */
  #isVersioned = false;

  constructor({ bucket, prefix, endpoint, region, forcePathStyle = endpoint !== undefined }: S3Options) {
    this.#bucket = bucket;
    this.#prefix = prefix;
    // The SDK would print its notice about later versions into a log of JSON lines.
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
    this.#client = new S3Client({
      endpoint,
      region: region ?? (endpoint ? process.env.AWS_REGION || 'us-east-1' : undefined),
      forcePathStyle,
      maxAttempts: ATTEMPTS_MAX,
      // Many stores reject the CRC32 headers that the SDK adds by default.
      requestChecksumCalculation: 'WHEN_REQUIRED',
      responseChecksumValidation: 'WHEN_REQUIRED',
      expectContinueHeader: false,
      requestHandler: {
        connectionTimeout: CONNECT_MS_MAX,
        socketTimeout: SILENCE_MS_MAX,
        httpAgent: { maxSockets: SOCKETS_MAX },
        httpsAgent: { maxSockets: SOCKETS_MAX },
      },
    });
    // A bucket with Object Lock rejects writes without a checksum, and Content-MD5 is the one that every store
    // supports.
    this.#client.middlewareStack.add(
      (next) => (call) => {
        const { input } = call;
        if (!('Body' in input && input.Body instanceof Uint8Array)) return next(call);
        return next({ input: { ...input, ContentMD5: createHash('md5').update(input.Body).digest('base64') } });
      },
      { step: 'initialize' },
    );
  }

  async read(
    key: string,
    range: ByteRange = { offset: 0, length: Infinity },
  ): Promise<AsyncIterable<Uint8Array> | undefined> {
    if (range.length === 0) return (await this.has(key)) ? Readable.from([]) : undefined;
    const first = await this.#get(key, range);
    return first && this.#resuming(key, range, first);
  }

  has(key: string): Promise<boolean> {
    return this.#client.send(new HeadObjectCommand(this.#at(key))).then(
      () => true,
      (error: unknown) => (statusOf(error) === 404 ? false : rethrow(error)),
    );
  }

  async put(key: string, body: Uint8Array): Promise<void> {
    await this.#client.send(new PutObjectCommand({ ...this.#at(key), Body: body })).catch(rethrow);
  }

  async room(): Promise<number> {
    return Infinity;
  }

  async create(key: string, body: Uint8Array): Promise<boolean> {
    for (let attempt = 1; ; attempt++) {
      try {
        await this.#client.send(new PutObjectCommand({ ...this.#at(key), Body: body, IfNoneMatch: '*' }));
        return true;
      } catch (error) {
        // The SDK retries a request whose reply was lost, and the retry then finds our own object. So compare the
        // bodies.
        if (statusOf(error) === 412) return (await readWhole(this, key))?.equals(body) ?? false;
        // Another write to the key is under way, and may yet fail.
        if (statusOf(error) !== 409 || attempt === ATTEMPTS_MAX) throw storeFailure(error);
        await delay(RETRY_MS * attempt);
      }
    }
  }

  async list(prefix: string, after?: string): Promise<StoredObject[]> {
    const objects: StoredObject[] = [];
    for await (const { Contents = [] } of this.#pages(prefix, { StartAfter: after && this.#prefix + after })) {
      for (const { Key = '', Size = 0 } of Contents) objects.push({ key: Key.slice(this.#prefix.length), size: Size });
    }
    // Some stores list each folder as an object too, and some sort one folder at a time.
    return objects.filter(({ key }) => !key.endsWith('/')).sort((a, b) => (a.key < b.key ? -1 : 1));
  }

  async folders(prefix: string): Promise<string[]> {
    const folders: string[] = [];
    for await (const { CommonPrefixes = [] } of this.#pages(prefix, { Delimiter: '/' })) {
      for (const { Prefix = '' } of CommonPrefixes) folders.push(Prefix.slice(this.#prefix.length));
    }
    return folders.sort();
  }

  async delete(key: string): Promise<void> {
    const { DeleteMarker, VersionId } = await this.#client.send(new DeleteObjectCommand(this.#at(key))).catch(rethrow);
    this.#isVersioned ||= DeleteMarker === true || VersionId !== undefined;
  }

  async scrub(prefix: string): Promise<void> {
    const folder = { Bucket: this.#bucket, Prefix: this.#prefix + prefix };
    const isRefusal = (error: unknown) => [403, 501].includes(statusOf(error) ?? 0);
    // Only store format 1 sent files in parts, so a role need not have these permissions.
    await abortUploads(this.#client, folder).catch((error: unknown) => isRefusal(error) || rethrow(error));
    await deleteOldVersions(this.#client, folder).catch((error: unknown) => {
      // R2 has no versioning, and the role for an unversioned bucket may lack permission to list versions.
      if (!isRefusal(error)) throw storeFailure(error);
      if (!this.#isVersioned) return;
      throw new ComputerError(
        'provider-failure',
        'The bucket keeps old versions, and refuses to list or delete them.',
        {
          reason: 'versions_remain',
          hint: 'Allow s3:ListBucketVersions and s3:DeleteObjectVersion, or wait for Object Lock to run out. Then purge again.',
          cause: error,
        },
      );
    });
  }

  /** Each object is sent in one request, so a crash leaves nothing. */
  async sweep(): Promise<void> {}

  /** A page may be empty and still not be the last. */
  async *#pages(
    prefix: string,
    options: Partial<ListObjectsV2CommandInput>,
  ): AsyncGenerator<ListObjectsV2CommandOutput> {
    const input: ListObjectsV2CommandInput = { ...options, Bucket: this.#bucket, Prefix: this.#prefix + prefix };
    for (;;) {
      const page = await this.#client.send(new ListObjectsV2Command(input)).catch(rethrow);
      // A response that is not a listing, such as a proxy's own page, must not be taken for an empty listing.
      if (page.IsTruncated === undefined || (page.IsTruncated && !page.NextContinuationToken))
        throw storeFailure(new Error('its listing is not complete'));
      yield page;
      if (!page.IsTruncated) return;
      input.ContinuationToken = page.NextContinuationToken;
    }
  }

  async #get(key: string, { offset, length }: ByteRange, IfMatch?: string): Promise<Download | undefined> {
    const last = length === Infinity ? '' : offset + length - 1;
    const Range = offset === 0 && last === '' ? undefined : `bytes=${offset}-${last}`;
    try {
      const { Body, ETag } = await this.#client.send(new GetObjectCommand({ ...this.#at(key), Range, IfMatch }));
      return { body: Body as Readable, tag: ETag };
    } catch (error) {
      if (error instanceof NoSuchKey) return undefined;
      if (statusOf(error) === 416) return { body: Readable.from([]) };
      throw storeFailure(error);
    }
  }

  /** Resumes a broken download from where it stopped. A download can break just because its reader is slow. */
  async *#resuming(key: string, { offset, length }: ByteRange, first: Download): AsyncGenerator<Uint8Array> {
    let received = 0;
    let download: Download | undefined = first;
    for (let attempt = 1; download; attempt++) {
      try {
        for await (const chunk of download.body as AsyncIterable<Uint8Array>) {
          received += chunk.length;
          attempt = 1;
          yield chunk;
        }
        return;
      } catch (error) {
        if (received === length) return;
        if (attempt >= ATTEMPTS_MAX) throw storeFailure(error);
      }
      download = await this.#get(key, { offset: offset + received, length: length - received }, first.tag);
    }
    throw storeFailure(new Error('an object was deleted while it was being read'));
  }

  #at(key: string): { Bucket: string; Key: string } {
    return { Bucket: this.#bucket, Key: this.#prefix + key };
  }
}

interface Download {
  body: Readable;
  tag?: string;
}
