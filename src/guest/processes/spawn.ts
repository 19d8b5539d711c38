import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { ComputerError, codeOf, invalidField, messageOf } from '../../protocol/errors.js';
import type { Command, Exit } from '../../wire/processes.js';
import { destinationOf, requireInside, resolveFrom } from '../files/paths.js';
import { exitOf } from './exit-status.js';
import { offerToOomKiller, withShortages } from './shortages.js';
import { JOB_VARIABLE, type Job, jobPrefixOf } from './tree.js';

/** Starts a command in its own session. The child has its copies of `stdio` by the time that this resolves. */
export async function startJob(
  command: Command,
  stdio: (number | 'ignore')[],
): Promise<Job & { cwd: string; exit: Promise<Exit> }> {
  const cwd = resolveFrom(command, command.cwd);
  if (!isDirectory(cwd)) throw invalidField('cwd', `${cwd} is not a directory`);
  if (command.boundary) requireInside(command, 'cwd', destinationOf(cwd));
  const [executable = '', ...args] = command.argv;
  const id = jobPrefixOf(command.fenceToken) + randomUUID();
  const env = { ...process.env, PWD: cwd, ...command.env, [JOB_VARIABLE]: id };
  try {
    const child = spawn(executable, args, { cwd, env, stdio, detached: true });
    const pid = child.pid ?? (await new Promise<never>((_, reject) => child.once('error', reject)));
    offerToOomKiller(pid);
    return { id, pid, cwd, exit: withShortages(exitOf(child, pid)) };
  } catch (error) {
    throw spawnFailure(executable, error);
  }
}

function isDirectory(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

function spawnFailure(executable: string, error: unknown): ComputerError {
  switch (codeOf(error)) {
    case 'ENOENT':
    case 'ENOTDIR':
      return invalidField('executable', `${executable} was not found`);
    case 'EACCES':
      return invalidField('executable', `${executable} may not be run`);
    case 'E2BIG':
      return invalidField('args', 'the arguments and the environment are too long together');
    case 'EAGAIN':
      return new ComputerError('limit-exceeded', 'The Computer has reached its limit of processes.');
    default:
      return new ComputerError('provider-failure', `The command could not be started: ${messageOf(error)}`);
  }
}
