/**
 * The worker's script in each frame. It is a selector engine, since Playwright runs those in an isolated world. The
 * selector is a command, and the answer is the text of an element that is not in the document.
 */
import type { PageCommand } from '../page-commands.js';
import { documentId } from './ids.js';
import { partsOf } from './text.js';
import { elementOf, traitsOf } from './traits.js';
import { about, read } from './tree.js';

function answer(command: Exclude<PageCommand, { name: 'element' }>, element: Element): unknown {
  switch (command.name) {
    case 'read':
      return read(command.view);
    case 'about':
      return about();
    case 'text':
      return partsOf(element);
    case 'traits':
      return traitsOf(element);
    case 'status':
      if (!command.id.startsWith(`${documentId}:`)) return 'elsewhere';
      return elementOf(command.id) ? 'present' : 'gone';
  }
}

export function queryAll(root: Node, selector: string): Element[] {
  const command: PageCommand = JSON.parse(decodeURIComponent(selector));
  if (command.name === 'element') return [elementOf(command.id, command.words) ?? []].flat();
  const carrier = document.createElementNS('http://www.w3.org/1999/xhtml', 'output');
  carrier.textContent = JSON.stringify(answer(command, root instanceof Element ? root : document.documentElement));
  return [carrier];
}
