import type { Page } from 'playwright-core';
import * as z from 'zod';
import { within } from '../../base/async.js';

const MASK = '••••••••';
const TEXT_CHARACTERS_MAX = 2000;
const FACTS_MS_MAX = 500;
const FIELD_ROLES = ['textbox', 'searchbox', 'combobox', 'spinbutton'];

/**
 * Reads a frame's passwords, title and load state. It runs in parallel with the snapshot, and so adds no round trip.
 */
const FACTS = `(() => {
  const passwords = [];
  const visit = (root) => {
    for (const element of root.querySelectorAll('*')) {
      if (element.shadowRoot) visit(element.shadowRoot);
      if (element.localName === 'input' && /password/.test(element.type + element.autocomplete)) passwords.push(element.value);
    }
  };
  visit(document);
  return { passwords, title: document.title, isLoading: document.readyState === 'loading' };
})()`;

const frameFacts = z.object({ passwords: z.array(z.string()), title: z.string(), isLoading: z.boolean() });

export type Tree = (AriaNode | string)[];

/** A node of Playwright's accessibility tree. Any further field is a state, such as `checked`. */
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

export function* nodesOf(nodes: Tree): Generator<AriaNode> {
  for (const node of nodes) {
    if (typeof node === 'string') continue;
    yield node;
    yield* nodesOf(node.children ?? []);
  }
}

/** The page's accessibility tree, with its frames, and with no password in it. */
export async function readPage(
  page: Page,
  limits: Limits,
): Promise<{ tree: Tree; title?: string; isLoading?: boolean }> {
  const reading = page.ariaSnapshotJSON({ mode: 'ai', ...limits });
  const frames = page.frames();
  const asked = frames.map((frame) =>
    frame
      .evaluate(FACTS)
      .then(frameFacts.parse)
      .catch(() => undefined),
  );
  const tree = [await reading].flat() as Tree;
  const facts = await Promise.all(asked.map((answer) => within(FACTS_MS_MAX, answer, () => undefined)));
  const isKnown = facts.every(Boolean) && page.frames().every((frame) => frames.includes(frame));
  mask(
    tree,
    isKnown
      ? facts
          .flatMap((one) => one?.passwords ?? [])
          .map(spaced)
          .filter(Boolean)
      : undefined,
  );
  return { tree, title: facts[0]?.title, isLoading: facts[0]?.isLoading };
}

function mask(tree: Tree, passwords: string[] | undefined): void {
  const nodes = [...nodesOf(tree)];
  const filled = nodes.filter(({ role, text, children }) => FIELD_ROLES.includes(role) && (text || children?.length));

  const typedIn = ({ text, children = [] }: AriaNode) => text ?? children.find((child) => typeof child === 'string');
  // If any frame failed to report its passwords, every filled field is treated as a password.
  const secrets = passwords ?? filled.flatMap((node) => typedIn(node) ?? []);
  for (const node of nodes)
    if (secrets.includes(typedIn(node) ?? '')) Object.assign(node, { text: MASK, children: undefined });
  // The name of a row or a label includes the values of the fields in it.
  for (const node of nodes) {
    for (const secret of secrets) node.name &&= ` ${node.name} `.replaceAll(` ${secret} `, ` ${MASK} `).trim();
  }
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

function* linesOf(nodes: Tree, tag: string, indent: string): Generator<string> {
  for (const node of nodes) {
    yield `${indent}- ${typeof node === 'string' ? `text: ${quoted(node)}` : describeNode(node, tag)}`;
    if (typeof node !== 'string') yield* linesOf(node.children ?? [], tag, `${indent}  `);
  }
}

/** Renders one line for each element, and truncates only between lines. All text from the page is quoted. */
export function render(tree: Tree, tag: string, charactersMax: number): { snapshot: string; truncated: boolean } {
  const lines: string[] = [];
  let length = -1;
  for (const line of linesOf(tree, tag, '')) {
    length += line.length + 1;
    if (length > charactersMax) break;
    lines.push(line);
  }
  return { snapshot: lines.join('\n'), truncated: length > charactersMax };
}
