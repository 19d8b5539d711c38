/** The document as it is drawn: through shadow roots and slots, and without what is hidden. */

/** Their children are fallbacks or data, which a person does not see. */
const OPAQUE = new Set('audio canvas embed frame iframe noscript object select textarea video'.split(' '));

export function childrenOf(element: Element, style: CSSStyleDeclaration): Iterable<Node> {
  if (OPAQUE.has(element.localName) || style.contentVisibility === 'hidden') return [];
  if (element instanceof HTMLDetailsElement && !element.open) return element.querySelectorAll(':scope > summary');
  if (element instanceof SVGElement && ['title', 'desc', 'defs', 'style', 'symbol'].includes(element.localName))
    return [];
  const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
  return assigned.length > 0 ? assigned : (element.shadowRoot ?? element).childNodes;
}

export function parentOf(node: Node): Element | undefined {
  const parent = (node instanceof Element || node instanceof Text ? node.assignedSlot : null) ?? node.parentNode;
  if (parent instanceof ShadowRoot) return parent.host;
  return parent instanceof Element ? parent : undefined;
}

export function isWithin(node: Node | undefined, ancestor: Node): boolean {
  let at = node;
  while (at && at !== ancestor) at = parentOf(at);
  return at !== undefined;
}

/** The element that a click at this point would reach. */
export function elementAt(x: number, y: number): Element | undefined {
  let found = document.elementFromPoint(x, y) ?? undefined;
  for (let inner = found; inner; ) {
    found = inner;
    inner = found.shadowRoot?.elementFromPoint(x, y) ?? undefined;
    if (inner === found) break;
  }
  return found;
}

export function isShown(element: Element): boolean {
  return element.checkVisibility({ visibilityProperty: true });
}

export function isFrame({ localName }: Element): boolean {
  return ['iframe', 'frame', 'embed', 'object'].includes(localName);
}

export function isInline({ display }: CSSStyleDeclaration): boolean {
  return display === 'inline' || display === 'contents' || display.startsWith('ruby');
}

export function wordsOf({ data }: Text, { whiteSpaceCollapse }: CSSStyleDeclaration): string {
  if (whiteSpaceCollapse === 'collapse') return data.replace(/[ \t\r\n]+/g, ' ');
  return whiteSpaceCollapse === 'preserve-breaks' ? data.replace(/[ \t]+/g, ' ') : data;
}

/** Words that a style sheet adds. Bullets, arrows and icons are not words. */
export function generatedWords(element: Element, pseudo: '::before' | '::after'): string {
  const style = getComputedStyle(element, pseudo);
  const { content } = style;
  if (!content.startsWith('"') || style.display === 'none' || style.visibility !== 'visible') return '';
  const words = /^"((?:[^"\\]|\\.)*)"/.exec(content)?.[1]?.replace(/\\a /g, '\n').replace(/\\(.)/g, '$1') ?? '';
  return /[\p{L}\p{N}\p{Sc}]/u.test(words) ? words : '';
}
