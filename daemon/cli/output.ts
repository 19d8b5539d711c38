import stringWidth from 'string-width';
import { SECOND_MS } from '../../src/base/units.js';
import { ComputerError } from '../../src/protocol/errors.js';
import { stringifyWith } from '../../src/protocol/framing.js';
import type { Warning } from '../../src/protocol/methods/daemon.js';
import type { Progress } from '../setup/system.js';

/** When stderr is not a terminal, at most one line of detail is printed in this time. */
const DETAIL_INTERVAL_MS = 5 * SECOND_MS;

/** The exit code that timeout(1) uses. */
export const TIMED_OUT = 124;

const CLEAR_LINE = '\r\x1b[K';

/** Escapes control characters, so that text from a User or a Computer cannot send commands to the terminal. */
export function printable(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Bidi_Control}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Prints a command's result: as JSON with `--json`, and otherwise for people. */
export function report({ json }: { json?: boolean }, result: unknown, forPeople: string): void {
  console.log(json ? stringifyWith(result, (bytes) => Buffer.from(bytes).toString('base64')) : forPeople);
}

export function reportError(thrown: unknown, json: boolean): void {
  const error = ComputerError.from(thrown);
  if (json) console.log(JSON.stringify({ error }));
  else
    console.error(
      [`computerd: ${error.message}`, error.hint ?? []].flat().join('\n').split('\n').map(printable).join('\n'),
    );
}

/** Widths are in a terminal's columns, of which a CJK character or an emoji takes two. */
export function table(rows: string[][]): string {
  const cells = rows.map((row) => row.map(printable));
  const widths = cells[0]?.map((_, column) => Math.max(...cells.map((row) => stringWidth(row[column] ?? '')))) ?? [];
  const padded = (cell: string, column: number) =>
    cell + ' '.repeat(Math.max(0, (widths[column] ?? 0) - stringWidth(cell)));
  return cells.map((row) => row.map(padded).join('  ').trimEnd()).join('\n');
}

/** Progress on stderr. On a terminal, details overwrite one another. */
export function terminalProgress(): Progress & { done(): void } {
  const { stderr } = process;
  let lastDetailAt = Date.now();
  const done = () => void (stderr.isTTY && stderr.write(CLEAR_LINE));
  return {
    done,
    step(text) {
      done();
      stderr.write(`${text}\n`);
    },
    detail(line) {
      const text = `  ${printable(line)}`;
      if (stderr.isTTY) stderr.write(CLEAR_LINE + text.slice(0, stderr.columns - 1));
      else if (Date.now() - lastDetailAt >= DETAIL_INTERVAL_MS) {
        lastDetailAt = Date.now();
        stderr.write(`${text}\n`);
      }
    },
  };
}

/** A table, or `none` where it would have no rows. */
export function tableOr(none: string, header: string[], rows: string[][]): string {
  return rows.length > 0 ? table([header, ...rows]) : none;
}

/** Like `printable`, but lines and tabs stay. */
export function printableLines(text: string): string {
  return text.replace(/[^\n\t]+/g, printable);
}

export function nameOf({ userId, forkId }: { userId: string; forkId?: string }): string {
  return forkId ? `${userId} (${forkId})` : userId;
}

export function warningLines(warnings: Warning[]): string[] {
  return warnings.map(({ name, message, hint, effects }) =>
    printable(
      [`${name}: ${message}`, effects ? `It also explains ${effects.join(', ')}.` : [], hint ?? []].flat().join(' '),
    ),
  );
}

/** Text from a Computer, which is escaped for a terminal, and passed on as it is to a pipe. */
export function printText(text: string): void {
  process.stdout.write(process.stdout.isTTY ? printableLines(text) : text);
}

export function reportDiff(flags: { json?: boolean }, result: { diff: string; truncated: boolean }): void {
  if (flags.json) return void report(flags, result, '');
  printText(result.diff);
  if (result.truncated) console.error('computerd: the diff is too long, and was cut.');
}
