import { StringDecoder } from 'node:string_decoder';
import { abortable, Condition, delay, within } from '../../base/async.js';
import { KiB } from '../../base/units.js';
import { LOG_BYTES_MAX, readLog } from './log.js';
import { matches } from './patterns.js';

/** While output keeps coming, it is searched this often. */
const SEARCH_MS = 20;

/** So much of the output that has been searched is searched again with what follows, since a match may span both. */
const OVERLAP_CHARACTERS = 16 * KiB;

interface Printer {
  logPath: string;
  ended: Promise<void>;
  readers: Set<(data: Buffer) => void>;
}

/** Waits for the pattern, the end of the process or the timeout. Resolves to whether the pattern was printed. */
export async function untilPrinted(
  { logPath, ended, readers }: Printer,
  { pattern, since, timeoutMs }: { pattern?: string; since: number; timeoutMs: number },
  signal: AbortSignal,
): Promise<boolean> {
  const over = within(timeoutMs, abortable(ended, signal), () => {});
  if (pattern === undefined) return over.then(() => false);
  const [news, decoder] = [new Condition(), new StringDecoder()];
  let text = readLog(logPath, LOG_BYTES_MAX, { since, isGrowing: true, decoder })?.text ?? '';
  let [hasNews, isOver] = [true, false];
  const read = (data: Buffer) => {
    text += decoder.write(data);
    hasNews = true;
    news.notify();
  };
  const end = () => {
    isOver = true;
    news.notify();
  };
  over.then(end, end);
  readers.add(read);
  try {
    for (; ; await delay(SEARCH_MS, signal)) {
      await news.until(() => hasNews || isOver, signal);
      if (hasNews && matches(pattern, text)) return true;
      if (isOver) return false;
      hasNews = false;
      // Cutting at a line's start keeps `^` true.
      const cut = text.length - OVERLAP_CHARACTERS;
      if (cut > 0) text = text.slice(text.indexOf('\n', cut) + 1 || cut);
    }
  } finally {
    readers.delete(read);
  }
}
