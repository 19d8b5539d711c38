import { createReadStream } from 'node:fs';
import { Readable } from 'node:stream';
import type Docker from 'dockerode';
import * as z from 'zod';
import { MINUTE_MS } from '../../base/units.js';
import { ComputerError } from '../../protocol/errors.js';
import { type ArchiveEntry, archive } from './archive.js';
import { loginFor } from './client-config.js';
import { type Engine, ignoringStatus } from './engine.js';
import { hasBridge } from './network.js';

const TRANSFER_MS_MAX = 60 * MINUTE_MS;
const LAST_LINES = 12;

const progress = z
  .object({
    stream: z.string(),
    status: z.string(),
    progressDetail: z.object({ current: z.number().optional() }).nullable(),
    errorDetail: z.object({ message: z.string().default('It gave no reason.') }),
  })
  .partial();

/** Makes and finds images on one engine. Progress goes to `onLine`. */
export class Images {
  readonly #engine: Engine;
  readonly #onLine: (line: string) => void;

  constructor(engine: Engine, onLine: (line: string) => void = () => {}) {
    this.#engine = engine;
    this.#onLine = onLine;
  }

  async has(image: string): Promise<boolean> {
    return (await this.digestOf(image)) !== undefined;
  }

  /** The image's SHA-256 in hex. Undefined if the image is not on the engine. */
  digestOf(image: string): Promise<string | undefined> {
    return this.#engine.request('looking for an image', async (docker) => {
      return (await docker.getImage(image).inspect().catch(ignoringStatus(404)))?.Id.replace('sha256:', '');
    });
  }

  pull(image: string): Promise<void> {
    return this.#follow(`pulling ${image}`, async (docker) =>
      docker.pull(image, { authconfig: await loginFor(image) }),
    );
  }

  importRootFilesystem(image: string, tarPath: string): Promise<void> {
    const changes = 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
    return this.#follow(`importing ${image}`, (docker) =>
      docker.importImage(createReadStream(tarPath), { repo: image, changes }),
    );
  }

  build(
    image: string,
    context: ArchiveEntry[],
    buildargs: Record<string, string>,
    { nocache = false } = {},
  ): Promise<void> {
    return this.#follow(`building ${image}`, async (docker) => {
      const networkmode = (await hasBridge(docker)) ? 'default' : 'host';
      return docker.buildImage(Readable.from([await archive(context)]), {
        t: image,
        buildargs,
        nocache,
        networkmode,
        forcerm: true,
      });
    });
  }

  /** The engine answers 200 and then reports a failure as one more line of progress. */
  #follow(doing: string, start: (docker: Docker) => Promise<NodeJS.ReadableStream>): Promise<void> {
    const follow = async (docker: Docker) => {
      const lines: string[] = [];
      let failure: string | undefined;
      const onEvent = (event: unknown) => {
        const { stream, status, progressDetail, errorDetail } = progress.safeParse(event).data ?? {};
        failure ??= errorDetail?.message;
        const isBar = progressDetail?.current !== undefined;
        for (const line of (stream ?? (isBar ? '' : status) ?? '').split(/[\r\n]+/).filter((text) => text.trim())) {
          lines.push(line);
          this.#onLine(line);
        }
      };
      const output = await start(docker);
      await new Promise((resolve, reject) =>
        docker.modem.followProgress(output, (error) => (error ? reject(error) : resolve(undefined)), onEvent),
      );
      if (failure === undefined) return;
      const tail = [...lines.slice(-LAST_LINES), failure].join('\n');
      throw new ComputerError('provider-failure', `The engine failed while ${doing}:\n${tail}`);
    };
    return this.#engine.request(doing, follow, TRANSFER_MS_MAX);
  }
}
