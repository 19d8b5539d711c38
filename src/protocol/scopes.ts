import * as z from 'zod';

/** What a token may do. Each method needs one scope. `from` is the narrowest kind of token that may have it. */
export const scopes = {
  computer: { from: 'bot', meaning: 'Open, describe and check the Computer.' },
  screen: { from: 'bot', meaning: 'Capture and watch the screen, list its windows, and make view-only links.' },
  input: { from: 'bot', meaning: 'Use the keyboard, the pointer, the focus and the clipboard.' },
  browser: { from: 'bot', meaning: "Drive the Bot's browser, with the logins and local files that it can reach." },
  exec: { from: 'bot', meaning: 'Run commands and processes, and reach ports.' },
  files: { from: 'bot', meaning: 'Read and write files on the live Computer.' },
  workspace: { from: 'bot', meaning: 'Read, write and sync durable files.' },
  memory: { from: 'bot', meaning: 'Write memory roots. No token has it unless it asks; it brings `workspace` along.' },
  control: { from: 'bot', meaning: 'Hold a lease as an agent, and ask for a human.' },
  runs: { from: 'bot', meaning: 'Start, finish, read and prune runs.' },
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
      'Rebind, hibernate, reprovision and destroy the Computer, restore and delete checkpoints, and clear logins.',
  },
  forks: { from: 'user', meaning: 'Start, check, compare, keep and discard forks.' },
  metrics: { from: 'admin', meaning: 'Read `/metrics`.' },
  admin: {
    from: 'admin',
    meaning:
      'Assign, list all Computers, manage tokens and the store, drain, read the audit log, and release leases by force.',
  },
} as const;

export type Scope = keyof typeof scopes;

export const scope = z.enum(Object.keys(scopes) as Scope[]);
