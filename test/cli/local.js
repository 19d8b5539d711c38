import { execFileSync } from 'node:child_process';

export const local = (cwd, command, env) =>
  execFileSync('bash', ['-ec', command], { cwd, env: { ...process.env, ...env } }).toString();
