/** The commands that set and show what a User's Computer is built from. */
import type { Command } from 'commander';
import type { Result } from '../../src/client/index.js';
import type { GitAccess } from '../../src/protocol/git.js';
import { nameOf, type Recipe } from '../../src/protocol/recipe.js';
import {
  type ComputerFlags,
  computerCommand,
  gitOption,
  jsonFileOption,
  limitOption,
  userCommand,
} from './arguments.js';
import { type ClientFlags, withClient } from './connect.js';
import { printable, report, table } from './output.js';

type RecipeFlags = ClientFlags & { recipe?: Recipe; force?: boolean };

function recipeCommand(program: Command, name: string, moreOnForce = ''): Command {
  return userCommand(program, name)
    .addOption(jsonFileOption('recipe', 'the recipe as JSON; by default the current one is kept'))
    .option('--force', `go on even if some durable files could not be stored${moreOnForce}`);
}

export function addRecipeCommands(program: Command): void {
  recipeCommand(program, 'assign', ', or without /workspace if the old provider is down')
    .description('give a User a provider and a recipe; the Computer is stopped, or moved with its files')
    .option('--provider <id>', 'by default the current one')
    .action(async (userId: string, flags: RecipeFlags & { provider?: string }) => {
      const { provider: providerId, recipe: configuration, force } = flags;
      const result = await withClient(flags, (client) =>
        client.computer.assign({ userId, providerId, configuration, force }),
      );
      report(flags, result, printable(`Assigned ${userId} to ${result.providerId}: generation ${result.generation}.`));
    });

  recipeCommand(program, 'reprovision')
    .description('build a new backend and switch to it; if that fails, the old one goes on')
    .option('--key <key>', 'a repeat with this key gets the first outcome')
    .addOption(gitOption())
    .action(async (userId: string, flags: RecipeFlags & { key?: string; git?: GitAccess }) => {
      const { key, recipe: configuration, git, force } = flags;
      const result = await withClient(flags, (client) =>
        client.computer.reprovision({ userId, key, configuration, git, force }),
      );
      report(flags, result, `Reprovisioned ${printable(userId)}: generation ${result.backendGeneration}.`);
    });

  computerCommand(program, 'show')
    .description("describe a User's Computer, its recipe and its generations, without waking it")
    .addOption(limitOption())
    .action(async (userId: string, flags: ComputerFlags & { limit?: number }) => {
      const { fork: forkId, limit } = flags;
      const computer = await withClient(flags, (client) => client.computer.get({ userId, forkId, limit }));
      report(flags, computer, table(rowsOf(computer)));
    });
}

function rowsOf(computer: Result<'computer.get'>): string[][] {
  const { state, assignment, lastLoss, recipe, installed, lineage, reprovisions } = computer;
  const { revision, digest, matches, image, packages = [], repositories = [], environmentNames, hasSetup } = recipe;
  const drift = matches === false ? '; the backend does not match it' : '';
  return [
    ['State', `${state}, on ${assignment.providerId}`],
    ['Last loss', lastLoss ? `${lastLoss.at}  ${lastLoss.detail}` : ''],
    ['Recipe', `revision ${revision}, ${digest.slice(0, 12)}${drift}`],
    ['Image', image ?? ''],
    ['Packages', packages.join(' ')],
    ...repositories.map((one) => [`Repository ${nameOf(one)}`, [one.url, one.ref ?? []].flat().join(' at ')]),
    ['Environment', environmentNames.join(' ')],
    ['Setup', hasSetup ? 'yes' : ''],
    ['Time zone', recipe.timezone ?? ''],
    ['Locale', recipe.locale ?? ''],
    ['Installed', [...installed.packages.map(({ name }) => name), ...installed.paths].join(' ')],
    ['Not put back', installed.failure ?? ''],
    ...lineage.map(({ backendGeneration, at, reason }) => [`Generation ${backendGeneration}`, `${at}  ${reason}`]),
    ...reprovisions.flatMap(({ startedAt, error }) =>
      error ? [['Failed reprovision', `${startedAt}  ${error.message}`]] : [],
    ),
  ].filter(([, value]) => value);
}
