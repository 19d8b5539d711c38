import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { getNodeValue, type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import { decodeText } from '../../src/base/text.js';
import { ComputerError, codeOf } from '../../src/protocol/errors.js';

export function readConfigFile(path: string): object {
  return readJsonFile(path, 'configuration', 'Check --config or COMPUTERD_CONFIG.');
}

/**
 * Reads JSON as editors save it: with comments and trailing commas, in UTF-8 or UTF-16. `hint` is added to the error if
 * the file cannot be read.
 */
export function readJsonFile(path: string, what: string, hint?: string): object {
  const bytes = read(path, what, hint);
  const text = decodeText(bytes);
  const refuse = (offset: number, problem: string) => {
    const line = text.slice(0, offset).split(/\r\n|\r|\n/).length;
    return new ComputerError('invalid-request', `${path}, line ${line}: ${problem}.`);
  };

  // A NUL or a U+FFFD indicates a wrong encoding. But if the bytes are valid UTF-8, the author wrote the U+FFFD.
  const garbledAt = text.search(isUtf8(bytes) ? /\0/ : /[\0\ufffd]/);
  if (garbledAt >= 0) throw refuse(garbledAt, 'not UTF-8 text; save the file as UTF-8');

  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true });
  const [error] = errors;
  if (error) {
    const problem = printParseErrorCode(error.error)
      .replace(/(?<=.)[A-Z]/g, ' $&')
      .toLowerCase();
    throw refuse(error.offset, `not valid JSON (${problem})`);
  }
  if (tree?.type !== 'object') throw refuse(0, `the ${what} must be one object, in braces`);
  const repeated = repeatedKey(tree);
  if (repeated) throw refuse(repeated.offset, `${repeated.value} is set twice; remove one`);
  return getNodeValue(tree);
}

function read(path: string, what: string, hint?: string): Buffer {
  try {
    return readFileSync(path);
  } catch (cause) {
    throw new ComputerError('invalid-request', `The ${what} file ${path} cannot be read (${codeOf(cause)}).`, { hint });
  }
}

/** Finds a duplicate key, of which a JSON parser would silently keep the last value. */
function repeatedKey(node: Node): Node | undefined {
  const children = node.children ?? [];
  const keys = node.type === 'object' ? children.flatMap((property) => property.children?.[0] ?? []) : [];
  const repeated = keys.find((key, index) => keys.findIndex(({ value }) => value === key.value) < index);
  return repeated ?? children.map(repeatedKey).find(Boolean);
}
