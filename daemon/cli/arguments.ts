/** Arguments and options that several commands share. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import { readJsonFile } from '../config/file.js';
import { type ClientFlags, clientCommand } from './connect.js';

export type ComputerFlags = ClientFlags & { fork?: string };
export type TenantFlags = ComputerFlags & { bot: string };

export function between(least: number, most: number): (text: string) => number {
  return (text) => {
    if (text.trim() !== '' && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a number from ${least} to ${most}.`);
  };
}

export function userCommand(program: Command, name: string): Command {
  return clientCommand(program, name).argument('<user>', "the User's id");
}

/** For the User's own Computer, or a fork of it. */
export function computerCommand(program: Command, name: string): Command {
  return userCommand(program, name).option('--fork <id>', "a fork, in place of the User's own Computer");
}

export function tenantCommand(program: Command, name: string): Command {
  return computerCommand(program, name).option('--bot <id>', "the Bot's id", 'main');
}

/** The option's value is the file's content. The daemon checks it. */
export function jsonFileOption(name: string, description: string): Option {
  return new Option(`--${name} <file>`, description).argParser((path) => readJsonFile(path, name));
}

/** A file, since other users of the machine can read a command line. */
export const gitOption = () => jsonFileOption('git', "JSON with git's `credentials` and `author`, for this call only");

export const limitOption = () => new Option('--limit <rows>', '20 by default').argParser(between(1, 100));
