/** An element's words as a person reads them. Unlike `innerText`, it has fields, shadow roots and frames. */
import type { PageCommands } from '../page-commands.js';
import { typedIn } from './fields.js';
import { idOf } from './ids.js';
import { childrenOf, generatedWords, isFrame, wordsOf } from './rendered.js';

type Parts = PageCommands['text']['result'];

class Writer {
  readonly parts: Parts = [];
  /** What separates the last words from the next. Of several separators, the widest stays. */
  #gap = '';

  separate(gap: string): void {
    const order = ['', ' ', '\t', '\n', '\n\n'];
    if (order.indexOf(gap) > order.indexOf(this.#gap)) this.#gap = gap;
  }

  write(part: Parts[number]): void {
    if (part === '') return;
    if (this.parts.length > 0) this.parts.push(this.#gap);
    this.parts.push(part);
    this.#gap = '';
  }

  writeFlowing(words: string): void {
    if (words.startsWith(' ')) this.separate(' ');
    this.write(words.replace(/^ | $/g, ''));
    if (words.endsWith(' ')) this.separate(' ');
  }

  visit(element: Element): void {
    const style = getComputedStyle(element);
    if (style.display === 'none') return;
    if (element.localName === 'br') {
      this.separate(this.#gap === '\n' ? '\n\n' : '\n');
      return;
    }
    const gap = gapAround(element, style);
    const isVisible = style.visibility === 'visible';
    this.separate(gap);
    if (isVisible) this.write(isFrame(element) ? { frameId: idOf(element) } : ownWords(element));
    for (const child of childrenOf(element, style)) {
      if (child instanceof Element) this.visit(child);
      else if (!(child instanceof Text && isVisible)) continue;
      else if (style.whiteSpaceCollapse === 'collapse') this.writeFlowing(wordsOf(child, style));
      else this.write(wordsOf(child, style));
    }
    this.write(generatedWords(element, '::after'));
    this.separate(gap);
  }
}

function ownWords(element: Element): string {
  const isButton = element instanceof HTMLInputElement && ['button', 'submit', 'reset'].includes(element.type);
  return isButton ? element.value : (typedIn(element) ?? generatedWords(element, '::before'));
}

function gapAround(element: Element, { display }: CSSStyleDeclaration): string {
  if (isFrame(element) || element.localName === 'textarea') return '\n';
  if (display === 'table-cell') return '\t';
  if (/^(inline|contents|ruby)/.test(display)) return element.matches('input, select, button') ? ' ' : '';
  return element.localName === 'p' ? '\n\n' : '\n';
}

export function partsOf(element: Element): Parts {
  const writer = new Writer();
  writer.visit(element);
  const merged: Parts = [];
  for (const part of writer.parts) {
    const last = merged.at(-1);
    if (typeof part === 'string' && typeof last === 'string') merged[merged.length - 1] = last + part;
    else merged.push(part);
  }
  return merged;
}

export function textOf(element: Element): string {
  return partsOf(element)
    .filter((part) => typeof part === 'string')
    .join('');
}
