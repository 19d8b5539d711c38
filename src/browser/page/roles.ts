/** What an element is to a person who reads a snapshot. */
import { getRole } from 'dom-accessibility-api';
import { isEditor } from './fields.js';
import { isFrame } from './rendered.js';

const list = (names: string) => new Set(names.split(' '));

export const TARGETS = list(
  'button checkbox combobox link listbox menuitem menuitemcheckbox menuitemradio option radio searchbox slider spinbutton switch tab textbox treeitem',
);

export const NAMED_BY_CONTENT = list(
  'button checkbox heading link menuitem menuitemcheckbox menuitemradio option radio switch tab tooltip treeitem',
);

/** These are printed even when they are empty. */
export const SEEN_EMPTY = list('audio canvas cell iframe meter progressbar video');

/** These say nothing that their children do not. */
const SILENT = list('code document emphasis generic none presentation rowgroup separator strong time');

/** For what HTML gives no role, or the library none. */
const BY_TAG: Record<string, string> = {
  ...{ p: 'paragraph', blockquote: 'blockquote', del: 'deletion', s: 'deletion', meter: 'meter', svg: 'img' },
  ...{ canvas: 'canvas', video: 'video', audio: 'audio', summary: 'button' },
};

export function roleOf(element: Element): string | undefined {
  const { localName } = element;
  const isExplicit = element.hasAttribute('role');
  if (isEditor(element)) return 'textbox';
  if (!isExplicit && (localName === 'div' || localName === 'span')) return undefined;
  if (localName === 'iframe' || (!isExplicit && isFrame(element))) return 'iframe';
  if (localName === 'section' && !isExplicit && !hasOwnName(element)) return undefined;
  const given = getRole(element)?.toLowerCase();
  const role = given && /^[a-z]{1,32}$/.test(given) ? given : BY_TAG[localName];
  if (role && !SILENT.has(role)) return role;
  if (element instanceof HTMLInputElement) return element.type === 'file' ? 'button' : 'textbox';
  return undefined;
}

export function hasOwnName(element: Element): boolean {
  return Boolean(element.getAttribute('aria-label')?.trim()) || element.hasAttribute('aria-labelledby');
}

/** Whether an element without a role invites the mouse. Its children inherit the cursor, and are not counted. */
export function isClickable(element: Element, { cursor }: CSSStyleDeclaration, outerCursor: string): boolean {
  if (element === document.body || element === document.documentElement) return false;
  if (element instanceof HTMLLabelElement && element.control) return false;
  if (cursor !== outerCursor && /^(pointer|grab|move|zoom-in|[a-z]+-resize)$/.test(cursor)) return true;
  return element.hasAttributes() && element.matches('[onclick], [draggable=true], [tabindex]:not([tabindex^="-"])');
}

const HINT_CHARACTERS_MAX = 48;

/** For a target without words, what its markup calls it, such as `icon-trash`. */
export function hintOf(element: Element): string {
  const icon = element.querySelector('[class], img, use');
  const file = (icon ?? element).getAttribute('src') ?? element.querySelector('use')?.getAttribute('href') ?? '';
  const words = [
    element.getAttribute('name'),
    element.id,
    element.getAttribute('class'),
    icon?.getAttribute('class'),
    file.startsWith('data:') ? '' : file.split(/[/#]/).at(-1),
  ];
  return [...new Set(words.join(' ').split(/\s+/))].join(' ').trim().slice(0, HINT_CHARACTERS_MAX);
}
