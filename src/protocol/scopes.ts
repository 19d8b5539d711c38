import * as z from 'zod';

interface ScopeFacts {
  /** The narrowest kind of token that may have the scope. */
  from: 'bot' | 'user' | 'admin';
  /**
   * The scope's mutating methods change what is on a Computer. Calling one on a fork makes the caller an author of the
   * fork.
   */
  isWork?: boolean;
  meaning: string;
}

/** What a token may do. Each method needs one scope. */
export const scopes = {
  computer: { from: 'bot', meaning: 'Open, describe and check the Computer, and read its network log.' },
  screen: { from: 'bot', meaning: 'Capture and watch the screen, list its windows, and make view-only links.' },
  input: { from: 'bot', isWork: true, meaning: 'Use the keyboard, the pointer, the focus and the clipboard.' },
  browser: {
    from: 'bot',
    isWork: true,
    meaning: "Drive the Bot's browser, with the logins and local files that it can reach.",
  },
  exec: { from: 'bot', isWork: true, meaning: 'Run commands and processes, and reach ports.' },
  files: { from: 'bot', isWork: true, meaning: 'Read and write files on the live Computer.' },
  workspace: { from: 'bot', isWork: true, meaning: 'Read, write and sync durable files.' },
  memory: { from: 'bot', meaning: 'Write memory roots. No token has it unless it asks; it brings `workspace` along.' },
  control: { from: 'bot', meaning: 'Hold a lease as an agent, and ask for a human.' },
  runs: { from: 'bot', isWork: true, meaning: 'Start, finish, read and prune runs.' },
  checkpoints: { from: 'bot', meaning: 'Make and list checkpoints.' },
  review: { from: 'bot', meaning: "Read a fork's diff, and review it." },
  events: { from: 'bot', meaning: 'Watch events.' },
  human: {
    from: 'user',
    meaning: 'Hold or use a lease as a human, and make links that can take over. Goes with `control`.',
  },
  lifecycle: {
    from: 'user',
    meaning:
      'Rebind, hibernate, reprovision and destroy the Computer, restore and delete checkpoints, clear logins, and set its allow-list and secrets.',
  },
  forks: { from: 'user', meaning: 'Start, check, compare, keep and discard forks.' },
  timeline: { from: 'user', meaning: "Read and delete the recordings of the User's Bots." },
  usage: { from: 'user', meaning: 'Read what a User has used.' },
  metrics: { from: 'admin', meaning: 'Read `/metrics`.' },
  admin: {
    from: 'admin',
    meaning:
      'Assign, list all Computers, manage tokens, webhooks and the store, drain, read the audit log, and release leases by force.',
  },
} as const satisfies Record<string, ScopeFacts>;

export type Scope = keyof typeof scopes;

export const scope = z.enum(Object.keys(scopes) as Scope[]);

export function isWorkScope(name: Scope): boolean {
  const { isWork = false }: ScopeFacts = scopes[name];
  return isWork;
}
