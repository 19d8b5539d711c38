// An experiment on the repository `app`.
import { digest } from './pixels.js';

export const FIX = "echo 'exports.sum = (a, b) => a + b;' >sum.js";

export const SUITE = { command: 'node test/sum.js', paths: ['test'] };

export const DECLARED = { inputDigest: digest('task'), contextDigest: digest('context'), contextCoverage: 'complete' };

/** Resolves to a handle on each fork, by the name of its variant. Each has a token of its own, as an agent would. */
export async function startForks(host, names, wish) {
  const variants = names.map((name) => ({ name, declared: { agentId: `agent-${name}` } }));
  const started = await host.client.fork.start({
    userId: host.userId,
    experiment: 'sum',
    variants,
    suite: SUITE,
    declared: DECLARED,
    ...wish,
  });
  const handles = {};
  for (const { forkId, variant } of started.forks) {
    const ids = { ...host.ids, forkId };
    const { token } = await host.client.token.create(ids);
    handles[variant] = { ...(await host.connect({ token }).open(ids)), forkId, token };
  }
  return handles;
}

export const STATE = 'git rev-parse HEAD; git branch --all; git status --porcelain; git diff; ls -R';

export const pick = ({ forkId }) => ({ forkId });
export const statusesOf = ({ suite }) => Object.fromEntries(suite.checks.map(({ name, status }) => [name, status]));
