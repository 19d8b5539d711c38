import type { Page } from 'playwright-core';
import { within } from '../../protocol/async.js';

const MASK = '••••••••';
const TEXT_CHARACTERS_MAX = 2000;
const FIELD_ROLES = ['textbox', 'searchbox', 'combobox', 'spinbutton'];
const PASSWORDS = 'input[type=password], input[autocomplete~=current-password], input[autocomplete~=new-password]';

/** As Playwright gives it. Any other field is a state, such as `checked`. */
export interface AriaNode {
  role: string;
  name?: string;
  ref?: string;
  text?: string;
  children?: (AriaNode | string)[];
}

export interface Limits {
  timeout: number;
  signal: AbortSignal;
}

const spaced = (text: string) =>
  text
    .replace(/[\u200b\u00ad]/g, '')
    .replace(/\s+/g, ' ')
    .trim();
const quoted = (text: string) =>
  JSON.stringify(text.length > TEXT_CHARACTERS_MAX ? `${text.slice(0, TEXT_CHARACTERS_MAX)}…` : text);

export function* nodesOf(nodes: (AriaNode | string)[]): Generator<AriaNode> {
  for (const node of nodes) {
    if (typeof node === 'string') continue;
    yield node;
    yield* nodesOf(node.children ?? []);
  }
}

/** The page's accessibility tree, with its frames, and with no password in it. */
export async function readTree(page: Page, limits: Limits): Promise<(AriaNode | string)[]> {
  const tree = [await page.ariaSnapshotJSON({ mode: 'ai', ...limits })].flat() as (AriaNode | string)[];
  const nodes = [...nodesOf(tree)];
  const filled = nodes.filter(({ role, text, children }) => FIELD_ROLES.includes(role) && (text || children?.length));
  if (filled.length === 0) return tree;

  const valueOf = ({ text, children = [] }: AriaNode) => text ?? children.find((child) => typeof child === 'string');
  // If a frame does not say which of its fields are passwords, all are taken to be.
  const secrets = (await passwordsOf(page, limits.timeout)) ?? filled.flatMap((node) => valueOf(node) ?? []);
  for (const node of filled)
    if (secrets.includes(valueOf(node) ?? '')) Object.assign(node, { text: MASK, children: undefined });
  // The name of a row or a label includes the values of the fields in it.
  for (const node of nodes) {
    for (const secret of secrets) node.name &&= ` ${node.name} `.replaceAll(` ${secret} `, ` ${MASK} `).trim();
  }
  return tree;
}

function passwordsOf(page: Page, timeoutMs: number): Promise<string[] | undefined> {
  const asked = page.frames().map((frame) =>
    frame
      .locator(PASSWORDS)
      .evaluateAll((inputs) => inputs.map((input) => String((input as { value?: unknown }).value)))
      .catch((error: unknown) => (frame.isDetached() ? [] : Promise.reject(error))),
  );
  const all = Promise.all(asked).then(
    (values) => values.flat().map(spaced).filter(Boolean),
    () => undefined,
  );
  return within(timeoutMs / 4, all, () => undefined);
}

export function describeNode({ role, name, ref, text, children: _, ...states }: AriaNode, tag: string): string {
  const marks = Object.entries(states as Record<string, unknown>)
    .filter(([state, value]) => state !== 'cursor' && value !== false && value !== undefined)
    .map(([state, value]) =>
      value === true ? `[${state}]` : `[${state}=${typeof value === 'string' ? quoted(value) : value}]`,
    );
  const head = [role, name ? quoted(name) : [], marks, ref && tag ? `[ref=${tag}${ref}]` : []].flat().join(' ');
  return text ? `${head}: ${quoted(text)}` : head;
}

function* linesOf(nodes: (AriaNode | string)[], tag: string, indent: string): Generator<string> {
  for (const node of nodes) {
    yield `${indent}- ${typeof node === 'string' ? `text: ${quoted(node)}` : describeNode(node, tag)}`;
    if (typeof node !== 'string') yield* linesOf(node.children ?? [], tag, `${indent}  `);
  }
}

/** One line for each element, cut between lines. All that comes from the page is quoted. */
export function render(
  tree: (AriaNode | string)[],
  tag: string,
  charactersMax: number,
): { snapshot: string; truncated: boolean } {
  const lines: string[] = [];
  let length = -1;
  for (const line of linesOf(tree, tag, '')) {
    length += line.length + 1;
    if (length > charactersMax) break;
    lines.push(line);
  }
  return { snapshot: lines.join('\n'), truncated: length > charactersMax };
}
