import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import type Docker from 'dockerode';
import { MiB, SECOND_MS } from '../../base/units.js';
import type { Engine } from './engine.js';
import { execStream } from './exec-stream.js';
import { helperConfig, removeContainer } from './helper.js';

/** The helper ends if it is not asked for this long, and the daemon drops a helper that is silent for this long. */
const SILENCE_MS_MAX = 10 * SECOND_MS;
const RESTART_MS = 5 * SECOND_MS;
const MEMORY_BYTES_MAX = 32 * MiB;

/** An anonymous volume, since a container's root may be on another disk than the volumes. */
const VOLUME = '/disk';

/** Answers each line with the number of free blocks and their size. */
const ANSWER = `while read -r -t ${SILENCE_MS_MAX / SECOND_MS}; do stat -f -c '%a %S' ${VOLUME}; done`;

/**
 * Reads the free space of an engine's disk through one helper container, which lives as long as it is asked. An exec in
 * a Computer would cost a connection for each reading, and the Computer could block it by using up its pids.
 */
export class DiskGauge {
  readonly #engine: Engine;
  readonly #name: string;
  #helper?: Promise<Duplex>;
  #startAt = 0;
  #heardAt = 0;
  #freeBytes?: number;

  constructor(engine: Engine, name: string) {
    this.#engine = engine;
    this.#name = name;
  }

  /** Asks for a new reading and returns the latest, so that a slow link delays readings but loses none. */
  async read(image: string): Promise<number | undefined> {
    if (performance.now() >= this.#startAt) this.#helper ??= this.#start(image);
    const stream = await this.#helper;
    if (performance.now() - this.#heardAt > SILENCE_MS_MAX) stream?.destroy();
    else stream?.write('\n');
    return this.#freeBytes;
  }

  async #start(image: string): Promise<Duplex> {
    const forget = () => {
      this.#helper = this.#freeBytes = undefined;
      this.#startAt = performance.now() + RESTART_MS;
    };
    try {
      const stream = await this.#engine.request('watching free space', (docker) =>
        startHelper(docker, this.#name, image),
      );
      this.#heardAt = performance.now();
      stream.on('close', forget).on('end', () => stream.destroy());
      createInterface(stream)
        // The stream closes after an error.
        .on('error', () => {})
        .on('line', (line) => {
          const [, blocks, blockBytes] = /^(\d+) (\d+)$/.exec(line) ?? [];
          if (!blocks) return;
          this.#freeBytes = Number(blocks) * Number(blockBytes);
          this.#heardAt = performance.now();
        });
      return stream;
    } catch (error) {
      forget();
      throw error;
    }
  }
}

async function startHelper(docker: Docker, name: string, image: string): Promise<Duplex> {
  await removeContainer(docker, name);
  const host = {
    NetworkMode: 'none',
    Memory: MEMORY_BYTES_MAX,
    AutoRemove: true,
    LogConfig: { Type: 'none', Config: {} },
  };
  const helper = await docker.createContainer({
    ...helperConfig({ name, image, script: ANSWER, host }),
    Volumes: { [VOLUME]: {} },
    OpenStdin: true,
    // The helper ends with the daemon's connection.
    StdinOnce: true,
  });
  await helper.start();
  const socket = await helper.attach({ hijack: true, stream: true, stdin: true, stdout: true });
  return execStream(socket as Duplex);
}
