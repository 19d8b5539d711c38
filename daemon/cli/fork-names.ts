/** A fork by the name of its variant, wherever the CLI takes a fork's id. */
import type { Command } from 'commander';
import { ComputerError } from '../../src/protocol/errors.js';
import { type ClientFlags, withClient } from './connect.js';

export const FORK_NAMES = 'its id, or its variant as NAME, NAME:ATTEMPT or EXPERIMENT/NAME';

const FORK_ID = /^fork-[0-9a-f]{12}$/;

/** An id is taken as it is, since a token for one fork cannot list the others. */
async function forkIdOf(flags: ClientFlags, userId: string, name: string): Promise<string> {
  if (FORK_ID.test(name)) return name;
  const { experiments } = await withClient(flags, (client) => client.fork.list({ userId, limit: 100 }));
  const all = experiments.flatMap(({ experiment, forks }) =>
    forks.flatMap((fork) => (fork.status === 'discarded' ? [] : { ...fork, experiment })),
  );
  const found = all.filter(({ experiment, variant, attempt }) =>
    [variant, `${variant}:${attempt}`].some((own) => own === name || `${experiment}/${own}` === name),
  );
  if (found[0] && found.length === 1) return found[0].forkId;
  const listed = (forks: typeof all) =>
    forks
      .map(({ experiment, variant, attempt, forkId }) => `${experiment}/${variant}:${attempt} (${forkId})`)
      .join(', ');
  if (found.length > 1) throw new ComputerError('conflict', `Several forks are called ${name}: ${listed(found)}.`);
  throw new ComputerError('not-found', `This User has no fork called ${name}.`, {
    hint: all.length > 0 ? `There are ${listed(all.slice(0, 8))}.` : '`computerd fork start` makes some.',
  });
}

/** Replaces the names in `--fork`, `<fork>` and `[forks...]` by ids, before any command's action runs. */
export function resolveForkNames(program: Command): void {
  program.hook('preAction', async (_, command) => {
    const flags = command.opts<ClientFlags & { fork?: string; user?: string }>();
    const indexOf = (name: string) => command.registeredArguments.findIndex((argument) => argument.name() === name);
    const given = command.processedArgs;
    const userId: string | undefined = given[indexOf('user')] ?? flags.user;
    if (userId === undefined) return;
    const idOf = (name: string) => forkIdOf(flags, userId, name);
    if (flags.fork !== undefined) command.setOptionValue('fork', await idOf(flags.fork));
    if (indexOf('fork') >= 0) given[indexOf('fork')] = await idOf(given[indexOf('fork')]);
    if (indexOf('forks') >= 0) given[indexOf('forks')] = await Promise.all(given[indexOf('forks')].map(idOf));
  });
}
