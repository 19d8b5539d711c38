import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { ComputerError, codeOf, invalidField, messageOf } from '../../protocol/errors.js';
import type { Command, Exit } from '../../wire/processes.js';
import { destinationOf, requireInside, resolveFrom } from '../files/paths.js';
import type { Guard } from '../gate.js';
import { exitOf } from './exit-status.js';
import { launch } from './launcher.js';
import { withShortages } from './shortages.js';
import { JOB_VARIABLE, type Job, jobPrefixOf, killAll, membersOf } from './tree.js';

/** Starts a command in its own session. The child has its copies of `stdio` by the time that this resolves. */
export async function startJob(
  command: Command,
  stdio: (number | 'ignore')[],
): Promise<Job & { cwd: string; exit: Promise<Exit> }> {
  const cwd = resolveFrom(command, command.cwd);
  if (!isDirectory(cwd)) throw invalidField('cwd', `${cwd} is not a directory`);
  if (command.boundary) requireInside(command, 'cwd', destinationOf(cwd));
  const { argv } = command;
  const id = jobPrefixOf(command.fenceToken) + randomUUID();
  const env = { ...process.env, PWD: cwd, ...command.env, [JOB_VARIABLE]: id };
  try {
    const { pid, status } = await launch({ argv, cwd, env, stdio });
    return { id, pid, cwd, exit: withShortages(status.then(exitOf)) };
  } catch (error) {
    throw spawnFailure(argv[0] ?? '', error);
  }
}

/** For a job that is to outlast its call. One that a takeover has overtaken is ended, since that could not suspend it. */
export async function startLastingJob(
  guard: Guard,
  ...given: Parameters<typeof startJob>
): ReturnType<typeof startJob> {
  guard();
  const job = await startJob(...given);
  try {
    guard();
    return job;
  } catch (error) {
    await killAll(membersOf(job));
    throw error;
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
