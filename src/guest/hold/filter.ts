import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { onAbort } from '../../base/async.js';
import { ByteReader } from '../../base/byte-reader.js';
import { RUN_DIRECTORY } from '../../wire/guest.js';
import type { DisplaySocket } from '../desktop/display-socket.js';
import type { XConnection } from '../x/connection.js';
import { Z_PIXMAP } from '../x/constants.js';
import { blankRequest, fieldsOf, NO_OPERATION, readRequest } from '../x/requests.js';
import { ClientHistory } from './client-history.js';
import { isRefused } from './decisions.js';
import type { Recorder } from './recorder.js';
import { effectOf, type RequestEffect } from './request-effects.js';

const LITTLE_ENDIAN = 0x6c;
const GREETING_BYTES = 12;
/** In the server's answer to the greeting. */
const CLIENT_ID_OFFSET = 12;
/** In ConvertSelection. */
const TARGET_OFFSET = 12;

/** No request has this opcode. The server answers it with an error, which keeps the client's sequence numbers right. */
const UNKNOWN_OPCODE = 126;

const [QUERY_KEYMAP, GET_IMAGE] = [44, 73];

/**
 * A proxy on the display's socket while a person holds the desktop. It refuses those requests of new clients that would
 * interfere with the person. A client that has connected through the proxy stays on it until it disconnects.
 */
export class Filter {
  readonly #x: XConnection;
  readonly #socket: DisplaySocket;
  readonly #recorder: Recorder;
  /** A pixmap of 2 by 1 pixels (8 bytes), for `#noKeysDown`. */
  readonly #blank: number;
  /** By client. */
  readonly #connections = new Map<number, Socket>();
  #listening?: Promise<string>;
  #isStanding = false;

  constructor(x: XConnection, socket: DisplaySocket, recorder: Recorder) {
    this.#x = x;
    this.#socket = socket;
    this.#recorder = recorder;
    this.#blank = x.client.AllocID();
    x.client.CreatePixmap(this.#blank, x.root, 24, 2, 1);
  }

  async stand(): Promise<void> {
    this.#isStanding = true;
    this.#listening ??= this.#listen();
    this.#socket.divert(await this.#listening);
  }

  leave(): void {
    if (!this.#isStanding) return;
    this.#isStanding = false;
    this.#socket.divert(undefined);
  }

  carries(client: number): boolean {
    return this.#connections.has(client);
  }

  disconnect(client: number): void {
    this.#connections.get(client)?.destroy();
  }

  async #listen(): Promise<string> {
    const path = `${RUN_DIRECTORY}/display-${this.#socket.number}.sock`;
    rmSync(path, { force: true });
    const server = createServer((client) => this.#serve(client)).listen(path);
    // A connection that cannot be accepted is its client's failure.
    server.on('error', () => {});
    onAbort(this.#x.closed, () => server.close());
    await once(server, 'listening');
    return path;
  }

  #serve(client: Socket): void {
    const server = connect(this.#socket.serverPath);
    client.on('error', () => {});
    server.on('error', () => {}).on('close', () => client.destroy());
    // What a client sent before it disconnected must still reach the server.
    this.#relay(client, server).catch(() => server.unpipe().end().resume());
  }

  async #relay(client: Socket, server: Socket): Promise<never> {
    const reader = new ByteReader(client);
    const greeting = await reader.read(GREETING_BYTES);
    if (greeting[0] !== LITTLE_ENDIAN) throw new Error('Only little-endian clients can be followed.');
    const padded = (offset: number) => (greeting.readUInt16LE(offset) + 3) & ~3;
    server.write(Buffer.concat([greeting, await reader.read(padded(6) + padded(8))]));
    server.pipe(client);

    const id = await clientIdFrom(server);
    this.#connections.set(id, client);
    server.on('close', () => this.#connections.get(id) === client && this.#connections.delete(id));
    const newClient = { hasWindow: false, history: new ClientHistory(id, (window) => this.#x.ownerOf(window)) };
    const { CLIPBOARD, PRIMARY } = this.#x.atoms;
    for (;;) {
      let request = await readRequest(reader);
      const effect = effectOf(request, this.#recorder.numbering);
      if (effect?.kind === 'poll' || (effect?.kind === 'manage' && this.#recorder.isPossible(effect)))
        newClient.history.note(effect, performance.now());
      if (effect?.kind === 'show') newClient.hasWindow ||= newClient.history.owns(effect.window);
      // Node cannot forward a file descriptor. Toolkits fall back to working without one when they get an error.
      if (
        effect?.kind === 'descriptor' ||
        (effect && this.#isStanding && isRefused(effect, newClient, [CLIPBOARD, PRIMARY]))
      )
        request = this.#rewriteRefused(request, effect);
      if (!server.writableCorked) {
        server.cork();
        process.nextTick(() => server.uncork());
      }
      if (!server.write(request)) await once(server, 'drain');
    }
  }

  /**
   * Rewrites a refused request, normally so that the server answers with an error. But a starting application may grab
   * the server, query the keys or read the clipboard, and an error would kill it. Those requests are made harmless.
   */
  #rewriteRefused(request: Buffer, effect: RequestEffect): Buffer {
    const { TARGETS, WM_CLASS: noOwnersForm } = this.#x.atoms;
    const fields = fieldsOf(request);
    if (request[0] === QUERY_KEYMAP) return this.#noKeysDown();
    if (effect.kind === 'grab' && effect.name === 'server') request[0] = NO_OPERATION;
    else if (effect.kind !== 'paste') request[0] = UNKNOWN_OPCODE;
    else if (fields.length >= TARGET_OFFSET + 4 && fields.readUInt32LE(TARGET_OFFSET) !== TARGETS)
      fields.writeUInt32LE(noOwnersForm, TARGET_OFFSET);
    return request;
  }

  /**
   * A stand-in for QueryKeymap. GetImage of the blank pixmap, with no planes, gets a reply of the same length, all
   * zeros.
   */
  #noKeysDown(): Buffer {
    const request = blankRequest(GET_IMAGE, Z_PIXMAP, 5);
    request.writeUInt32LE(this.#blank, 4);
    request.set([2, 0, 1, 0], 12);
    return request;
  }
}

function clientIdFrom(server: Socket): Promise<number> {
  return new Promise((resolve, reject) => {
    let answer = Buffer.alloc(0);
    server.on('close', reject).on('data', function gather(bytes: Buffer) {
      answer = Buffer.concat([answer, bytes]);
      if (answer.length < CLIENT_ID_OFFSET + 4) return;
      server.off('data', gather);
      resolve(answer.readUInt32LE(CLIENT_ID_OFFSET));
    });
  });
}
