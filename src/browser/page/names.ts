/** The words that name an element. */
import { computeAccessibleName } from 'dom-accessibility-api';
import { MASK, spaced } from '../../snapshots/nodes.js';
import { isSecret } from './fields.js';
import { hasOwnName } from './roles.js';

/** Their names come from a label, an attribute or a caption. */
const LABELLED = 'input, textarea, select, meter, progress, output, img, area, svg, fieldset, iframe';

/** The name that the markup gives, apart from the element's content. */
export function givenNameOf(element: Element): string {
  const isLabelled = element instanceof HTMLButtonElement ? element.labels.length > 0 : element.matches(LABELLED);
  if (!isLabelled && !hasOwnName(element)) return '';
  const name = computeAccessibleName(element, { computedStyleSupportsPseudoElements: true, hidden: isHidden(element) });
  return masked(spaced(name || (element.getAttribute('placeholder') ?? '')), element);
}

/** A control that its label stands in for still has that label's name. */
function isHidden(element: Element): boolean {
  return !element.checkVisibility({ visibilityProperty: true }) || element.ariaHidden === 'true';
}

/** A name includes the values of other fields in its label. */
function masked(name: string, element: Element): string {
  const labels = 'labels' in element && element.labels instanceof NodeList ? [...element.labels] : [];
  const root = element.getRootNode() as Document | ShadowRoot;
  const named = (element.getAttribute('aria-labelledby') ?? '').split(/\s+/).map((id) => root.getElementById(id));
  return [...labels, ...named]
    .flatMap((source) => (source instanceof Element ? [source, ...source.querySelectorAll('input')] : []))
    .filter((field) => field !== element)
    .filter(isSecret)
    .reduce((words, { value }) => (spaced(value) ? words.replaceAll(spaced(value), MASK) : words), name);
}
