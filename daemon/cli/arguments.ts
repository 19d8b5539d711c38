/** Arguments and options that several commands share. */

import { type Command, InvalidArgumentError, Option } from 'commander';
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from '../../src/base/units.js';
import { readJsonFile } from '../config/file.js';
import { type ClientFlags, clientCommand } from './connect.js';
import { FORK_NAMES } from './fork-names.js';
import { MOMENT_EXAMPLES, moment } from './moments.js';

export type ComputerFlags = ClientFlags & { fork?: string };
export type TenantFlags = ComputerFlags & { bot: string };

export function between(least: number, most: number): (text: string) => number {
  return (text) => {
    if (text.trim() !== '' && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a number from ${least} to ${most}.`);
  };
}

const UNITS: Record<string, number> = { s: SECOND_MS, m: MINUTE_MS, h: HOUR_MS, d: DAY_MS };

export function duration(text: string): number {
  const [, count, unit = ''] = /^(\d+)([smhd])$/.exec(text) ?? [];
  if (count) return Number(count) * (UNITS[unit] ?? 0);
  throw new InvalidArgumentError('Write a whole number and a unit, such as 90s, 30m, 12h or 7d.');
}

export function userCommand(program: Command, name: string): Command {
  return clientCommand(program, name).argument('<user>', "the User's id");
}

/** For the User's own Computer, or a fork of it. */
export function computerCommand(program: Command, name: string): Command {
  return userCommand(program, name).option(
    '--fork <name>',
    `a fork, in place of the User's own Computer: ${FORK_NAMES}`,
  );
}

export function tenantCommand(program: Command, name: string): Command {
  return computerCommand(program, name).option('--bot <id>', "the Bot's id", 'main');
}

/** The option's value is the file's content. The daemon checks it. */
export function jsonFileOption(name: string, description: string): Option {
  return new Option(`--${name} <file>`, description).argParser((path) => readJsonFile(path, name));
}

/** Credentials come from a file, since other users of the machine can read a command line. */
export const gitOption = () => jsonFileOption('git', "JSON with git's `credentials` and `author`, for this call only");

export const limitOption = () => new Option('--limit <rows>', '20 by default').argParser(between(1, 100));

export const idsOf = (userId: string, { bot, fork }: TenantFlags) => ({ userId, botId: bot, forkId: fork });

export const runOption = () => new Option('--run <id>', "start in this run's directory");

/** A name alone takes its value from this process, which keeps the value off the command line. */
function withVariable(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name = '', value = process.env[name]] = /^([^=]*)(?:=(.*))?$/s.exec(text) ?? [];
  if (name === '') throw new InvalidArgumentError('Write NAME=VALUE, or NAME.');
  if (value === undefined) throw new InvalidArgumentError(`${name} is not set here. Write ${name}=VALUE.`);
  return { ...earlier, [name]: value };
}

export interface CommandFlags {
  cwd?: string;
  run?: string;
  env?: Record<string, string>;
  strict: boolean;
}

/** The options of a command that is to run on the Computer. */
export function withCommandOptions(command: Command): Command {
  return command
    .option('--no-strict', 'run a Bash command without -e and pipefail')
    .option('--cwd <dir>', 'absolute, or relative to where it would start')
    .option(
      '-e, --env <name=value>',
      'set a variable; a name alone passes on its value here. Repeat for more',
      withVariable,
    )
    .addOption(runOption());
}

export const commandParamsOf = ({ cwd, run, env, strict }: CommandFlags) => ({ cwd, runId: run, env, strict });

export function withPeriodOptions(command: Command): Command {
  return command
    .option('--from <time>', `such as ${MOMENT_EXAMPLES}`, (typed) => moment(typed))
    .option('--to <time>', 'by default, now', (typed) => moment(typed));
}

export const commaList = (list: string) => list.trim().split(/\s*,\s*/);
