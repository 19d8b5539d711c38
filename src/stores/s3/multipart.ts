import {
  AbortMultipartUploadCommand,
  type CompletedPart,
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  ListMultipartUploadsCommand,
  type S3Client,
  UploadPartCommand,
} from '@aws-sdk/client-s3';
import { Condition } from '../../protocol/async.js';
import { HOUR_MS, MiB } from '../../protocol/limits.js';
import { rethrow, storeFailure } from './failure.js';

const PART_BYTES = 8 * MiB;

/** An object has at most 10,000 parts, so their size doubles after each of this many. That reaches 480 GiB. */
const PARTS_PER_SIZE = 2000;

/** Parts on their way while the next is filled. An upload holds one buffer more than this, and reuses them. */
const PARTS_IN_FLIGHT_MAX = 2;

/** An upload this old was left by a crash. */
const ABANDONED_MS = 24 * HOUR_MS;

export interface Location {
  Bucket: string;
  Key: string;
}

/** An object that is written piece by piece. Its upload begins only once a whole part has been filled. */
export class Multipart {
  readonly #client: S3Client;
  readonly #location: Location;
  readonly #parts: CompletedPart[] = [];
  readonly #spare: Buffer[] = [];
  readonly #landed = new Condition();
  #uploadId?: string;
  #buffer: Buffer = Buffer.allocUnsafe(PART_BYTES);
  #filled = 0;
  #inFlight = 0;
  #failure?: Error;

  constructor(client: S3Client, location: Location) {
    this.#client = client;
    this.#location = location;
  }

  /** All that was appended, if that is less than a part. */
  get whole(): Uint8Array | undefined {
    return this.#uploadId ? undefined : this.#buffer.subarray(0, this.#filled);
  }

  async append(chunk: Uint8Array): Promise<void> {
    for (let at = 0; at < chunk.length; ) {
      const piece = chunk.subarray(at, at + this.#buffer.length - this.#filled);
      this.#buffer.set(piece, this.#filled);
      this.#filled += piece.length;
      at += piece.length;
      if (this.#filled === this.#buffer.length) await this.#sendPart();
    }
  }

  async complete(): Promise<void> {
    if (this.#filled > 0) await this.#sendPart();
    await this.#untilInFlight(0);
    const input = { ...this.#location, UploadId: this.#uploadId, MultipartUpload: { Parts: this.#parts } };
    await this.#client.send(new CompleteMultipartUploadCommand(input)).catch(rethrow);
  }

  async abort(): Promise<void> {
    await this.#landed.until(() => this.#inFlight === 0);
    if (!this.#uploadId) return;
    await this.#client.send(new AbortMultipartUploadCommand({ ...this.#location, UploadId: this.#uploadId }));
  }

  async #sendPart(): Promise<void> {
    this.#uploadId ??= (
      await this.#client.send(new CreateMultipartUploadCommand(this.#location)).catch(rethrow)
    ).UploadId;
    await this.#untilInFlight(PARTS_IN_FLIGHT_MAX - 1);
    const buffer = this.#buffer;
    const part: CompletedPart = { PartNumber: this.#parts.length + 1 };
    this.#parts.push(part);
    this.#inFlight++;
    const input = { ...this.#location, UploadId: this.#uploadId, Body: buffer.subarray(0, this.#filled) };
    void this.#client
      .send(new UploadPartCommand({ ...input, PartNumber: part.PartNumber }))
      .then(({ ETag }) => {
        part.ETag = ETag;
        this.#spare.push(buffer);
      })
      .catch((error: unknown) => {
        this.#failure ??= storeFailure(error);
      })
      .finally(() => {
        this.#inFlight--;
        this.#landed.notify();
      });

    const size = PART_BYTES * 2 ** Math.floor(this.#parts.length / PARTS_PER_SIZE);
    const spare = this.#spare.pop();
    this.#buffer = spare?.length === size ? spare : Buffer.allocUnsafe(size);
    this.#filled = 0;
  }

  async #untilInFlight(most: number): Promise<void> {
    await this.#landed.until(() => this.#inFlight <= most);
    if (this.#failure) throw this.#failure;
  }
}

/** The parts of an unfinished upload are in no listing, yet they take space. */
export async function abortAbandoned(client: S3Client, Bucket: string, Prefix: string): Promise<void> {
  const { Uploads = [] } = await client.send(new ListMultipartUploadsCommand({ Bucket, Prefix }));
  for (const { Key, UploadId, Initiated } of Uploads) {
    if (Initiated && Date.now() - Initiated.getTime() > ABANDONED_MS)
      await client.send(new AbortMultipartUploadCommand({ Bucket, Key, UploadId }));
  }
}
