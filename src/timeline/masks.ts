import type { Assignment } from '../computers/record.js';
import type { GitAccess } from '../protocol/git.js';
import { MASK } from '../snapshots/nodes.js';

/** A shorter value of a variable, such as `1` or `true`, is too common to hide, unless its name says that it is secret. */
const VALUE_CHARACTERS_MIN = 8;
const SECRET_NAME = '[\\w-]{0,40}(?:pass(?:word|wd|phrase)|secret|token|api[_-]?key)[\\w-]{0,40}';

/** The usual ways of writing a credential into a command or an address. The first group stays. */
const CREDENTIALS = [
  /(:\/\/[^\s/:@]{0,256}:)[^\s/@]{1,4096}(?=@)/g,
  /(\b(?:Bearer|Basic) +)[\w.~+/=-]{8,}/g,
  /(\bcurl\b.{0,500}? (?:-u|--user) *['"]?[^\s:'"]{0,256}:)[^\s'"]+/g,
  new RegExp(`((?<![\\w-])(?:--${SECRET_NAME} +|${SECRET_NAME}['"]?(?:=|: )))(?:"[^"]*"|'[^']*'|[^\\s&;'"]+)`, 'gi'),
];

/** Returns a function that hides every value which the daemon knows to be secret, and what looks like a credential. */
export function maskerFor(
  assignment: Pick<Assignment, 'recipe' | 'secrets'> | undefined,
  { env, git }: { env?: Record<string, string>; git?: GitAccess },
): (text: string) => string {
  const variables = Object.entries({ ...assignment?.recipe.environment }).concat(Object.entries({ ...env }));
  const values = [
    ...(assignment?.secrets ?? []).map(({ value }) => value),
    ...(git?.credentials ?? []).map(({ password }) => password),
    ...variables.flatMap(([name, value]) =>
      value.length >= VALUE_CHARACTERS_MIN || new RegExp(SECRET_NAME, 'i').test(name) ? value : [],
    ),
  ];
  const longestFirst = values.filter(Boolean).sort((one, other) => other.length - one.length);
  return (text) => {
    const known = longestFirst.reduce((masked, value) => masked.replaceAll(value, MASK), text);
    return CREDENTIALS.reduce((masked, pattern) => masked.replace(pattern, `$1${MASK}`), known);
  };
}
