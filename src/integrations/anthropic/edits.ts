/** What the text editor does to a text, as pure functions. Lines count from 1. */
import { invalidField } from '../../protocol/errors.js';
import { inStyle, lineAt, replaceIn } from '../../protocol/text-edits.js';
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
  const replaced = replaceIn(text, { oldText, newText }, 'old_str');
  return { text: replaced.text, first: replaced.line, last: replaced.line + linesOf(newText).length };
}

/** Whole lines, after the line `after`. */
export function insert(text: string, after: number, added: string | undefined): Edit {
  if (added === undefined) throw invalidField('insert_text', 'is required');
  const lines = linesOf(text);
  if (after > lines.length) throw invalidField('insert_line', `must be from 0 to ${lines.length}`);
  const before = lines.slice(0, after).join('');
  const styled = (piece: string) => inStyle(text, piece)(before.length - 1);
  const ended = (piece: string) => (piece.endsWith('\n') ? piece : piece + styled('\n'));
  const head = after === 0 ? '' : ended(before);
  const middle = ended(styled(added));
  return { text: head + middle + lines.slice(after).join(''), first: after + 1, last: after + linesOf(middle).length };
}
