import type { Assignment } from '../computers/record.js';
import type { GitAccess } from '../protocol/git.js';
import { MASK } from '../snapshots/nodes.js';

/** A shorter value of a variable, such as `1` or `true`, is too common to hide, unless its name says that it is secret. */
const VALUE_CHARACTERS_MIN = 8;

/** With more values to look for, a text is hidden whole. */
const VALUES_MAX = 1000;

const NAME =
  '[\\w-]{0,40}(?:pass(?:word|wd|phrase|(?![a-z]))|pwd|secret|token|(?:api|access|private)[_-]?key)[\\w-]{0,40}';
const SECRET_NAME = new RegExp(NAME, 'i');

/** The usual ways of writing a credential into a command or an address. The group is the credential. */
const CREDENTIALS = [
  /:\/\/(?:[^\s/:@]{0,256}:)?([^\s/@]{4,4096})@/dg,
  /(?:\bbearer|authorization['"]?: *['"]?\w+) +([\w.~+/=-]{8,})/dgi,
  /\bcurl\b.{0,500}? (?:-u|--user) *['"]?[^\s:'"]{0,256}:([^\s'"]+)/dg,
  new RegExp(`(?<![\\w-])(?:--${NAME} +|${NAME}['"]? {0,8}[=:] {0,8})("[^"]*"|'[^']*'|[^\\s&;'"]+)`, 'dgi'),
];

/** The values of these variables that are to be hidden. */
export function secretsIn(variables: Record<string, string> = {}): string[] {
  return Object.entries(variables).flatMap(([name, value]) =>
    value.length >= VALUE_CHARACTERS_MIN || (value !== '' && SECRET_NAME.test(name)) ? value : [],
  );
}

/** Returns a function that hides every value which the daemon knows to be secret, and what looks like a credential. */
export function maskerFor(
  assignment: Pick<Assignment, 'recipe' | 'secrets'> | undefined,
  { env, git }: { env?: Record<string, string>; git?: GitAccess },
  earlier: Iterable<string> = [],
): (text: string) => string {
  const values = new Set([
    ...(assignment?.secrets ?? []).map(({ value }) => value),
    ...(git?.credentials ?? []).flatMap(({ password }) => password || []),
    ...[secretsIn(assignment?.recipe.environment), secretsIn(env), [...earlier]].flat(),
  ]);
  return (text) => (values.size > VALUES_MAX ? MASK : masked(text, values));
}

/** All is found in the text as it was, so one mask can neither break another's match nor multiply. */
function masked(text: string, values: Set<string>): string {
  const isHidden = new Uint8Array(text.length);
  for (const value of values)
    for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + value.length))
      isHidden.fill(1, at, at + value.length);
  for (const pattern of CREDENTIALS)
    for (const { indices } of text.matchAll(pattern)) isHidden.fill(1, ...(indices?.[1] ?? [0, 0]));
  let shown = '';
  for (let at = 0; at < text.length; at++) shown += isHidden[at] ? (isHidden[at - 1] ? '' : MASK) : text[at];
  return shown;
}
