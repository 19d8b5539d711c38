import type { GuestLink } from './guest-link.js';

/** Runs `work` while the User's programs are frozen. They also thaw if the link breaks or the daemon dies. */
export async function whileFrozen<T>(link: GuestLink, work: () => Promise<T>): Promise<T> {
  const over = new AbortController();
  const freeze = link.stream('freeze', {}, { signal: over.signal });
  await freeze.next();
  try {
    return await work();
  } finally {
    over.abort();
    await freeze.next().catch(() => {});
  }
}
