import type { SnapshotNode } from '../../snapshots/nodes.js';
import { checkedOf } from './fields.js';

type States = NonNullable<SnapshotNode['states']>;

const URL_CHARACTERS_MAX = 2000;

/** The format of what is typed into these is not evident from their role. */
const NOTABLE_TYPES = ['color', 'date', 'datetime-local', 'file', 'month', 'time', 'week'];

export function statesOf(element: Element, role: string): States {
  const aria = (name: string) => element.getAttribute(`aria-${name}`);
  const details = element.localName === 'summary' && element.parentElement;
  const expanded = details instanceof HTMLDetailsElement ? String(details.open) : aria('expanded');
  const isField = element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement;
  const all = {
    level: role === 'heading' && Number(aria('level') ?? /^h(\d)$/.exec(element.localName)?.[1]),
    type: element instanceof HTMLInputElement && NOTABLE_TYPES.includes(element.type) && element.type,
    checked: checkedOf(element),
    pressed: aria('pressed') === 'mixed' ? 'mixed' : aria('pressed') === 'true',
    selected: element instanceof HTMLOptionElement ? element.selected : aria('selected') === 'true',
    current: (aria('current') ?? 'false') !== 'false',
    expanded: expanded === 'true',
    collapsed: expanded === 'false',
    disabled: element.matches(':disabled') || aria('disabled') === 'true',
    readonly: (isField && element.readOnly) || aria('readonly') === 'true',
    required: element.matches(':required') || aria('required') === 'true',
    invalid: complaintOf(element) || aria('invalid') === 'true',
    placeholder: isField && !element.value && element.placeholder,
    active: element.matches(':focus') || (element === document.activeElement && element !== document.body),
    url: role === 'link' && element.getAttribute('href')?.slice(0, URL_CHARACTERS_MAX),
  };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value)) as States;
}

/** What the browser says in a bubble when it refuses to send a form. */
function complaintOf(element: Element): string {
  return element.matches(':user-invalid') && 'validationMessage' in element ? String(element.validationMessage) : '';
}

/** The value of a slider or a gauge that is not an `input`. */
export function amountOf(element: Element): string | undefined {
  if (element instanceof HTMLProgressElement || element instanceof HTMLMeterElement)
    return `${element.value} of ${element.max}`;
  return element.getAttribute('aria-valuetext') ?? element.getAttribute('aria-valuenow') ?? undefined;
}
