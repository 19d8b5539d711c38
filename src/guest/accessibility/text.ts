/** The words of a window's element. */
import { ComputerError } from '../../protocol/errors.js';
import { unlessGone } from './accessible.js';
import { within } from './find.js';
import { CELL_NAME, type Element, wholeText } from './tree.js';

const TEXT_CHARACTERS_MAX = 2_000_000;

/** All of a field's text, also what is scrolled away. The cells of a row are separated by tabs. */
export async function textIn(elements: Element[], element: Element): Promise<string> {
  const part = within(elements, element);
  const all = await Promise.all(part.map(wordsOf));
  const lines: string[] = [];
  let row: string[] = [];
  for (const [index, { role, box }] of part.entries()) {
    const [words = '', next] = [all[index], part[index + 1]];
    if (role !== 'cell') {
      const isTitle = index === 0 && part.length > 1 && !element.text;
      if (words && !isTitle) lines.push(words);
      continue;
    }
    row.push(words);
    if (next?.role === 'cell' && next.box.y === box.y) continue;
    lines.push(row.slice(0, row.findLastIndex(Boolean) + 1).join('\t'));
    row = [];
  }
  return lines.slice(0, lines.findLastIndex(Boolean) + 1).join('\n');
}

async function wordsOf({ role, name, text, object }: Element): Promise<string | undefined> {
  if (role === 'cell' && CELL_NAME.test(name ?? '')) return text;
  if (!['textbox', 'terminal'].includes(role) || (await object.role()) === 'password') return text ?? name;
  const whole = await wholeText(object, TEXT_CHARACTERS_MAX + 1).catch(unlessGone(text));
  if (whole && whole.length > TEXT_CHARACTERS_MAX)
    throw new ComputerError('limit-exceeded', `The text has more than ${TEXT_CHARACTERS_MAX} characters.`, {
      hint: 'Save it, and read the file.',
    });
  return whole ?? name;
}
