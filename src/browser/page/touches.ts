/** Tells whether the document is still as it was last read, so that finding an element need not read it again. */

/** What can restyle a document without changing a node. */
const EVENTS =
  'pointerover pointerdown keydown input focusin scroll resize hashchange toggle animationend transitionend';

let watching: AbortController | undefined;
const observer = new MutationObserver(touched);

function touched(): void {
  observer.disconnect();
  watching?.abort();
  watching = undefined;
}

/** Begins a reading. The watch ends at the first change, so it does not slow a busy page. */
export function watchDocument(): void {
  touched();
  watching = new AbortController();
  const listening = { capture: true, passive: true, signal: watching.signal };
  for (const type of EVENTS.split(' ')) addEventListener(type, touched, listening);
  watchRoot(document);
}

export function watchRoot(root: Node): void {
  observer.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
}

export const isUntouched = () => watching !== undefined;
