/** The dashboard's own addresses. They are in the query, since the fragment brings the token. */
import type { ComponentChildren } from 'preact';
import { Store } from '../shared/store.js';

export interface Address {
  user?: string;
  fork?: string;
  tab?: string;
}

const current = (): { address: Address } => ({ address: Object.fromEntries(new URLSearchParams(location.search)) });

export const place = new Store(current());
addEventListener('popstate', () => place.set(current()));

export function Link({ to, isCurrent, children }: { to: Address; isCurrent?: boolean; children: ComponentChildren }) {
  const query = new URLSearchParams(Object.entries(to).filter(([, value]) => value !== undefined)).toString();
  const href = query ? `?${query}` : location.pathname;
  const follow = (event: MouseEvent) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    history.pushState(null, '', href);
    place.set(current());
    scrollTo(0, 0);
  };
  return (
    <a href={href} aria-current={isCurrent ? 'page' : undefined} onClick={follow}>
      {children}
    </a>
  );
}
