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

/** For rising indexes, gives `piece` the line ending of the line there, or of the line before if that is the last. */
export function inStyle(text: string, piece: string): (index: number) => string {
  const last = text.lastIndexOf('\n');
  const [bare, withReturn] = [piece.replace(/\r?\n/g, '\n'), piece.replace(/\r?\n/g, '\r\n')];
  let end = -1;
  return (index) => {
    if (last < 0) return piece;
    if (end < Math.max(index, 0)) end = index > last ? last : text.indexOf('\n', index);
    return text[end - 1] === '\r' ? withReturn : bare;
  };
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
  const newTextAt = inStyle(text, newText);
  let [done, line] = [0, 0];
  for (const [start, end] of spansOf(text, oldText, !all)) {
    if (line > 0 && !all)
      throw invalidField(field, `is in line ${line} and again in line ${lineAt(text, start)}; give more of the text`);
    line ||= lineAt(text, start);
    pieces.push(text.slice(done, start) + newTextAt(start));
    done = end;
  }
  if (line === 0) throw invalidField(field, 'is not in the file; it must match exactly, with its white space');
  return { text: pieces.join('') + text.slice(done), count: pieces.length, line };
}
