/** One line for each node. All words from a page or an application are quoted, so they cannot pass for a line. */
import type { SnapshotNode } from './nodes.js';

export interface LineStyle {
  /** Of a name, a text or a state. */
  charactersMax: number;
  ref?: string;
  /** If the words must be cut, the part from just before this lower-case phrase on is kept. */
  around?: string;
}

const LEAD_CHARACTERS = 100;

export function isCut({ name = '', text = '' }: SnapshotNode, charactersMax: number): boolean {
  return Math.max(name.length, text.length) > charactersMax;
}

export function describe({ role, name, text, states = {} }: SnapshotNode, style: LineStyle): string {
  const marks = Object.entries(states).map(([state, value]) => {
    if (value === true) return `[${state}]`;
    return `[${state}=${/^[\d.,-]+$/.test(String(value)) ? value : quoted(String(value), style)}]`;
  });
  const head = [role, name ? quoted(name, style) : [], marks, style.ref ? `[ref=${style.ref}]` : []].flat().join(' ');
  return text ? `${head}: ${quoted(text, style)}` : head;
}

function quoted(words: string, { charactersMax, around }: LineStyle): string {
  if (words.length <= charactersMax) return JSON.stringify(words);
  const start = around ? Math.max(0, words.toLowerCase().indexOf(around) - LEAD_CHARACTERS) : 0;
  const part = words.slice(start, start + charactersMax).toWellFormed();
  return `${JSON.stringify(part)}… [${words.length - part.length} more characters]`;
}
