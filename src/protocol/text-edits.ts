/** Replacing words in a text whose line endings the one who asks cannot see. Lines count from 1. */
import { invalidField } from './errors.js';

export interface Replaced {
  text: string;
  count: number;
  /** Where the first replacement begins. */
  line: number;
}

export function lineAt(text: string, index: number): number {
  let line = 1;
  for (let at = text.indexOf('\n'); at >= 0 && at < index; at = text.indexOf('\n', at + 1)) line++;
  return line;
}

/** Gives `piece` the line ending of the line at `index`, or of the line before if that is the last. */
export function inStyleAt(text: string, index: number, piece: string): string {
  if (!piece.includes('\n')) return piece;
  const next = text.indexOf('\n', index);
  const end = next < 0 ? text.lastIndexOf('\n') : next;
  return end < 0 ? piece : piece.replace(/\r?\n/g, text[end - 1] === '\r' ? '\r\n' : '\n');
}

/** Where `wanted` is in `text`. Either kind of line ending matches the other, and so does either form of an accent. */
function* spansOf(text: string, wanted: string, overlaps: boolean): Generator<[start: number, end: number]> {
  const folded = text.replaceAll('\r\n', '\n');
  const given = wanted.replaceAll('\r\n', '\n');
  const form = [given, given.normalize('NFC'), given.normalize('NFD')].find((one) => folded.includes(one));
  if (form === undefined) return;
  /** Turns rising indexes of the folded text into those of the text. */
  const unfolder = () => {
    let [dropped, next] = [0, text.indexOf('\r\n')];
    return (index: number) => {
      for (; next >= 0 && next < index + dropped; next = text.indexOf('\r\n', next + 2)) dropped++;
      return index + dropped;
    };
  };
  const [startOf, endOf] = [unfolder(), unfolder()];
  for (let at = folded.indexOf(form); at >= 0; at = folded.indexOf(form, at + (overlaps ? 1 : form.length)))
    yield [startOf(at), endOf(at + form.length)];
}

/** `field` is what the caller calls `oldText`. */
export function replaceIn(
  text: string,
  { oldText, newText, all = false }: { oldText: string; newText: string; all?: boolean },
  field: string,
): Replaced {
  const pieces: string[] = [];
  let [done, line] = [0, 0];
  for (const [start, end] of spansOf(text, oldText, !all)) {
    if (line > 0 && !all)
      throw invalidField(field, `is in line ${line} and again in line ${lineAt(text, start)}; give more of the text`);
    line ||= lineAt(text, start);
    pieces.push(text.slice(done, start) + inStyleAt(text, start, newText));
    done = end;
  }
  if (line === 0) throw invalidField(field, 'is not in the file; it must match exactly, with its white space');
  return { text: pieces.join('') + text.slice(done), count: pieces.length, line };
}
