/** What a field shows. A password leaves the page only as a mask. */
import { MASK, SECRET_FIELD } from '../../snapshots/nodes.js';

const WITHOUT_TEXT = ['checkbox', 'radio', 'button', 'submit', 'reset', 'image', 'hidden'];

export function isSecret(element: Element): element is HTMLInputElement {
  if (!(element instanceof HTMLInputElement)) return false;
  const security = getComputedStyle(element).getPropertyValue('-webkit-text-security');
  return /password/.test(element.type + element.autocomplete) || !['', 'none'].includes(security);
}

/** A page may show a password as plain text at the press of a button, so the field's names count too. */
export function isPlainField(element: Element): boolean {
  const names = ['name', 'id', 'autocomplete', 'aria-label', 'placeholder'].map((name) => element.getAttribute(name));
  const labels =
    element instanceof HTMLInputElement ? [...(element.labels ?? [])].map(({ textContent }) => textContent) : [];
  const isField = element.matches('input, textarea, select, :read-write');
  return isField && !isSecret(element) && !SECRET_FIELD.test([...names, ...labels].join());
}

/** Undefined if the element is not a form's field. */
export function typedIn(element: Element): string | undefined {
  if (isSecret(element)) return element.value && MASK;
  if (element instanceof HTMLTextAreaElement) return element.value;
  if (element instanceof HTMLSelectElement) return [...element.selectedOptions].map(({ label }) => label).join(', ');
  if (!(element instanceof HTMLInputElement)) return undefined;
  if (element.type === 'file') return [...(element.files ?? [])].map(({ name }) => name).join(', ');
  return WITHOUT_TEXT.includes(element.type) ? '' : element.value;
}

export function isEditor(element: Element): boolean {
  return element instanceof HTMLElement && element.isContentEditable && !element.parentElement?.isContentEditable;
}

/** Pages hide these controls and style their labels instead. */
export function isOftenHidden(element: Element | null): element is HTMLInputElement {
  return element instanceof HTMLInputElement && ['checkbox', 'radio', 'file'].includes(element.type);
}

export function checkedOf(element: Element): boolean | 'mixed' | undefined {
  if (element instanceof HTMLInputElement && ['checkbox', 'radio'].includes(element.type))
    return element.indeterminate ? 'mixed' : element.checked;
  const value = element.getAttribute('aria-checked');
  if (value === null) return undefined;
  return value === 'mixed' ? value : value === 'true';
}
