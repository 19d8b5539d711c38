import { abortable, onAbort } from '../../base/async.js';
import { ComputerError } from '../../protocol/errors.js';
import { FRAME_BYTES_MAX } from '../../wire/channel.js';
import { DEVTOOLS_MESSAGE_BYTES_MAX, MESSAGE_END, messageSplitter } from '../../wire/devtools.js';
import type { Turn } from '../gate.js';
import type { Call } from '../server.js';
import { BROWSER_CLOSED, type Message, type Pipe } from './pipe.js';

/** A client that leaves more than this unread is cut off, since the browser cannot be made to wait for one client. */
const BACKLOG_BYTES_MAX = 2 * DEVTOOLS_MESSAGE_BYTES_MAX;

const NO_SUCH_SESSION = { code: -32001, message: 'Session with given id not found.' };

/**
 * Serves one DevTools client of the host. The client gets its own browser session, which looks to it like the whole
 * connection. Detaching that session undoes everything that the client has set up.
 */
export async function serveClient(pipe: Pipe, turn: Turn, { upload, emit }: Call<Uint8Array>): Promise<void> {
  const { sessionId: root } = await pipe.send<{ sessionId: string }>('Target.attachToBrowserTarget');
  const sessions = new Set<string>();
  const ended = new AbortController();
  const stops = [
    onAbort(turn.signal, () => ended.abort(turn.signal.reason)),
    onAbort(pipe.closed, () => ended.abort(BROWSER_CLOSED)),
  ];
  const deliver = outbox(emit, ended);
  const answer = (message: object) => deliver(Buffer.from(JSON.stringify(message)));

  const fromBrowser = (message: Message, raw: Buffer) => {
    const child = message.params?.sessionId ?? '';
    if (message.method === 'Target.attachedToTarget') adopt(child);
    if (message.method === 'Target.detachedFromTarget' && sessions.delete(child)) pipe.clients.delete(child);
    if (message.sessionId === root) answer({ ...message, sessionId: undefined });
    else deliver(raw);
  };
  const adopt = (session: string) => {
    sessions.add(session);
    pipe.clients.set(session, fromBrowser);
  };
  const fromClient = messageSplitter((raw) => {
    const message: Message = JSON.parse(raw.toString());
    const { id, method, sessionId, params } = message;
    turn.guard();
    if (sessionId && !sessions.has(sessionId)) answer({ id, sessionId, error: NO_SUCH_SESSION });
    // The guest chooses where downloads go. A client would name a directory on the client's own machine.
    else if (method?.endsWith('.setDownloadBehavior') && !params?.browserContextId)
      answer({ id, sessionId, result: {} });
    else pipe.write({ ...message, sessionId: sessionId || root });
  });

  adopt(root);
  const relay = async () => {
    await emit(new Uint8Array());
    for await (const chunk of upload) fromClient(chunk);
  };
  try {
    await abortable(relay(), ended.signal);
  } finally {
    ended.abort();
    for (const stop of stops) stop();
    for (const session of sessions) pipe.clients.set(session, () => {});
    await pipe.send('Target.detachFromTarget', { sessionId: root }).catch(() => {});
    for (const session of sessions) pipe.clients.delete(session);
  }
}

/** Sends messages in order, batching those that are queued in the same tick. */
function outbox(emit: (bytes: Uint8Array) => Promise<void>, ended: AbortController): (message: Buffer) => void {
  let waiting: Buffer[] = [];
  let backlog = 0;
  const pump = async () => {
    await Promise.resolve();
    while (waiting.length > 0) {
      const bytes = Buffer.concat(waiting);
      waiting = [];
      for (let at = 0; at < bytes.length && !ended.signal.aborted; at += 4 * FRAME_BYTES_MAX)
        await emit(bytes.subarray(at, at + 4 * FRAME_BYTES_MAX));
      backlog -= bytes.length;
    }
  };
  return (message) => {
    if (ended.signal.aborted) return;
    if (backlog === 0) pump().catch((error: unknown) => ended.abort(error));
    waiting.push(message, MESSAGE_END);
    backlog += message.length + 1;
    if (backlog > BACKLOG_BYTES_MAX)
      ended.abort(new ComputerError('limit-exceeded', 'The DevTools client reads too slowly.'));
  };
}
