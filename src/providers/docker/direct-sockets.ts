/**
 * The direct way to a guest on a local engine. Each container has a directory of the daemon's mounted read-only, in which a
 * socket exists only while the daemon waits for that guest. Bytes then pass neither the engine nor a relay.
 */
import { once } from 'node:events';
import { chmod, mkdir, open, rm } from 'node:fs/promises';
import { createServer, type Socket } from 'node:net';
import { basename, dirname, join } from 'node:path';
import type { Duplex } from 'node:stream';
import type Docker from 'dockerode';
import { within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { DIRECT_SOCKET } from '../../wire/guest.js';

const DIAL_MS_MAX = 5 * SECOND_MS;

export class DirectSockets {
  readonly #directory: string;

  /** `directory` must lie in one that only the daemon's user can enter. */
  constructor(directory: string) {
    this.#directory = directory;
  }

  /** Undefined if the directory cannot be made. */
  async mountFor(containerName: string): Promise<Docker.MountSettings | undefined> {
    const Source = join(this.#directory, containerName);
    try {
      await mkdir(Source, { recursive: true });
      await chmod(Source, 0o711);
      return { Type: 'bind', Source, Target: dirname(DIRECT_SOCKET), ReadOnly: true };
    } catch {
      return undefined;
    }
  }

  /** Takes the first connection, once `dial` has had the guest make one. */
  async accept(containerName: string, dial: () => Promise<unknown>): Promise<Duplex> {
    const directory = await open(join(this.#directory, containerName));
    // A socket's path may have only 107 bytes.
    const path = `/proc/self/fd/${directory.fd}/${basename(DIRECT_SOCKET)}`;
    const server = createServer();
    let first: Socket | undefined;
    server.on('connection', (socket) => {
      if (first) socket.destroy();
      first ??= socket.on('error', () => {});
    });
    try {
      await rm(path, { force: true });
      await once(server.listen({ path, writableAll: true }), 'listening');
      const connected = Promise.all([once(server, 'connection'), dial()]);
      const [[socket]] = await within(DIAL_MS_MAX, connected, () => Promise.reject(new Error('Nobody has connected.')));
      return socket;
    } catch (error) {
      first?.destroy();
      throw error;
    } finally {
      server.close();
      await directory.close();
    }
  }

  remove(containerName: string): Promise<void> {
    return rm(join(this.#directory, containerName), { recursive: true, force: true });
  }
}
