import { readFileSync } from 'node:fs';
import { getNodeValue, type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import { ComputerError, codeOf } from '../../src/protocol/errors.js';

export function readConfigFile(path: string): object {
  return readJsonFile(path, 'configuration', 'Check --config or COMPUTERD_CONFIG.');
}

/** Reads a file as editors save it: JSON with comments and trailing commas, in UTF-8 or UTF-16. `hint` is for a wrong path. */
export function readJsonFile(path: string, what: string, hint?: string): object {
  const text = decode(read(path, what, hint), what);
  const refuse = (offset: number, problem: string) => {
    const line = text.slice(0, offset).split(/\r\n|\r|\n/).length;
    return new ComputerError('invalid-request', `${path}, line ${line}: ${problem}.`);
  };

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

function decode(bytes: Buffer, what: string): string {
  const isBigEndian = bytes[0] === 0xfe || bytes[0] === 0;
  const isLittleEndian = bytes[0] === 0xff || bytes[1] === 0;
  try {
    return new TextDecoder(isBigEndian ? 'utf-16be' : isLittleEndian ? 'utf-16le' : 'utf-8', { fatal: true }).decode(
      bytes,
    );
  } catch {
    throw new ComputerError('invalid-request', `The ${what} file is not UTF-8 text.`, {
      hint: 'Save it as UTF-8.',
    });
  }
}

/** A JSON parser keeps the last of two equal keys without a word. */
function repeatedKey(node: Node): Node | undefined {
  const children = node.children ?? [];
  const keys = node.type === 'object' ? children.flatMap((property) => property.children?.[0] ?? []) : [];
  const repeated = keys.find((key, index) => keys.findIndex(({ value }) => value === key.value) < index);
  return repeated ?? children.map(repeatedKey).find(Boolean);
}
