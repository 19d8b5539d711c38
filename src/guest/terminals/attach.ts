import { Condition } from '../../base/async.js';
import { ByteSink } from '../../base/byte-sink.js';
import { MiB } from '../../base/units.js';
import { emitInPieces } from '../files/read.js';
import type { Turn } from '../gate.js';
import type { Call } from '../server.js';
import type { Terminal } from './terminal.js';

/** A reader that falls further behind gets the screen anew, so it holds up neither the program nor other readers. */
const BACKLOG_BYTES_MAX = 4 * MiB;

const RESET = Buffer.from('\x1bc');

/** Streams the screen as it is, and then all that the program prints until it exits. The upload is typed. */
export async function attach(terminal: Terminal, { emit, upload }: Call<Uint8Array>, turn: Turn): Promise<void> {
  const { screen, viewers } = terminal;
  const [backlog, news] = [new ByteSink(), new Condition()];
  let isBehind = false;
  /** While nothing waits to be sent, output goes out as it comes, which keeps an echo quick. */
  let isIdle = false;
  let isSending = false;
  const onSent = () => {
    isSending = false;
  };
  const show = (data: Buffer) => {
    if (isIdle && !isSending && !turn.signal.aborted) {
      isSending = true;
      return void emit(data).then(onSent, onSent);
    }
    isIdle = false;
    isBehind ||= backlog.length > BACKLOG_BYTES_MAX;
    if (!isBehind) backlog.append(data);
    news.notify();
  };
  const redraw = () => {
    backlog.take();
    isBehind = false;
    return screen.whenDrawn(() => screen.redraw());
  };
  const type = async () => {
    for await (const bytes of upload) await terminal.write(bytes, turn);
  };
  viewers.add(show);
  void terminal.ended.then(() => news.notify());
  try {
    const first = await redraw();
    await (first.length > 0 ? emitInPieces(first, emit) : emit(first));
    // Typing fails only for a reason that also ends the loop below.
    type().catch(() => {});
    for (;;) {
      isIdle = backlog.length === 0;
      await news.until(() => backlog.length > 0 || terminal.hasExited, turn.signal);
      isIdle = false;
      if (backlog.length === 0) return;
      await emitInPieces(isBehind ? Buffer.concat([RESET, await redraw()]) : backlog.take(), emit);
    }
  } finally {
    viewers.delete(show);
  }
}
