/** What the text editor does to a text, as pure functions. Lines count from 1. */
import { invalidField } from '../../protocol/errors.js';
import { SHOWN_CHARACTERS_MAX } from '../text.js';

/** Shown on either side of an edit. */
const CONTEXT_LINES = 4;

export interface Edit {
  text: string;
  /** The lines that were changed. */
  first: number;
  last: number;
}

/** Splits a text into lines, each with its line ending. */
const linesOf = (text: string) => text.match(/[^\n]*\n|[^\n]+/g) ?? [];
const lineAt = (text: string, index: number) => text.slice(0, index).split('\n').length;

/** A model always writes LF. If the file has only CRLF line endings, this converts `piece` to match. */
function inStyleOf(text: string, piece: string): string {
  return text.includes('\r\n') && !/(?<!\r)\n/.test(text) ? piece.replace(/\r?\n/g, '\r\n') : piece;
}

/** Numbered lines. A `last` of -1 is the end. */
export function view(text: string, [first, last]: [number, number] = [1, -1]): string {
  const lines = linesOf(text);
  if (lines.length === 0) return '(empty file)';
  if (first < 1 || first > lines.length || (last !== -1 && last < first))
    throw invalidField('view_range', `must be a first and a last line, from 1 to ${lines.length}`);
  const shown = lines
    .slice(first - 1, last === -1 ? undefined : last)
    .map((line, index) => `${String(first + index).padStart(6)}\t${line.replace(/\r?\n$/, '')}`)
    .join('\n');
  if (shown.length <= SHOWN_CHARACTERS_MAX) return shown;
  const cutAt = first + lineAt(shown, SHOWN_CHARACTERS_MAX) - 1;
  const kept = shown.slice(0, SHOWN_CHARACTERS_MAX).toWellFormed();
  return `${kept}\n[Cut in line ${cutAt} of ${lines.length}. Use view_range for more.]`;
}

export function excerpt({ text, first, last }: Edit): string {
  return view(text, [Math.max(1, first - CONTEXT_LINES), last + CONTEXT_LINES]);
}

export function replaceOnce(text: string, oldText: string, newText: string): Edit {
  const [from, to] = [inStyleOf(text, oldText), inStyleOf(text, newText)];
  const at = text.indexOf(from);
  if (at < 0) throw invalidField('old_str', 'is not in the file; it must match exactly, with its white space');
  const [first, again] = [lineAt(text, at), text.indexOf(from, at + 1)];
  if (again >= 0)
    throw invalidField(
      'old_str',
      `is in line ${first} and again in line ${lineAt(text, again)}; give more of the text`,
    );
  return { text: text.slice(0, at) + to + text.slice(at + from.length), first, last: first + linesOf(to).length };
}

/** Whole lines, after the line `after`. */
export function insert(text: string, after: number, added: string | undefined): Edit {
  if (added === undefined) throw invalidField('insert_text', 'is required');
  const lines = linesOf(text);
  if (after > lines.length) throw invalidField('insert_line', `must be from 0 to ${lines.length}`);
  const ended = (piece: string) => (piece.endsWith('\n') ? piece : piece + inStyleOf(text, '\n'));
  const head = after === 0 ? '' : ended(lines.slice(0, after).join(''));
  const middle = ended(inStyleOf(text, added));
  return { text: head + middle + lines.slice(after).join(''), first: after + 1, last: after + linesOf(middle).length };
}
