import type { Computer } from '../../src/computers/computer.js';
import type { Precondition } from '../../src/computers/lifecycle/command-queue.js';
import { networkTermsOf } from '../../src/computers/network.js';
import type { Assignment, Secret } from '../../src/computers/record.js';
import { ComputerError } from '../../src/protocol/errors.js';
import type { SecretInfo } from '../../src/protocol/methods/network.js';
import type { Services } from '../wiring/types.js';
import type { HandlersFor } from './types.js';

const SECRETS_MAX = 100;

type Used = Pick<Services, 'gateway' | 'computers'>;

/** Makes the User's terms hold for all of their containers, and resolves to whether one had to be replaced. */
export async function enforceNetwork({ gateway, computers }: Used, userId: string): Promise<boolean> {
  const lifecycles = computers.ofUser(userId).map(({ lifecycle }) => lifecycle);
  gateway.closeTooOpen(
    userId,
    lifecycles.map(({ linked }) => linked?.link),
  );
  const [, ...replaced] = await Promise.all([gateway.follow(userId), ...lifecycles.map((one) => one.confine())]);
  return replaced.includes(true);
}

export function networkHandlers(services: Used): HandlersFor<'network' | 'secret'> {
  const { gateway } = services;
  const amend = async (
    { computer, precondition }: { computer: Computer; precondition: Precondition },
    change: (current: Assignment) => Partial<Assignment>,
  ) => {
    const { recipe } = await computer.lifecycle.amend(change, precondition);
    return { network: recipe.network ?? 'default', rebound: await enforceNetwork(services, computer.record.userId) };
  };
  const withSecrets = ({ secretsRevision = 0 }: Assignment, secrets: Secret[]) => ({
    secrets,
    secretsRevision: secretsRevision + 1,
  });
  const infoOf = (userId: string, { name, hosts, updatedAt }: Secret): SecretInfo => ({
    ...{ name, hosts, updatedAt },
    placeholder: gateway.placeholderOf(userId, name),
  });

  return {
    'network.configure': (call, { allow }) =>
      amend(call, ({ recipe }) => {
        if (allow) return { recipe: { ...recipe, network: { allow: [...new Set(allow)] } } };
        return typeof recipe.network === 'object' ? { recipe: { ...recipe, network: 'default' } } : {};
      }),
    'network.log': ({ computer }) => ({ entries: gateway.logOf(computer.record).entries() }),
    async 'secret.set'(call, { userId, name, value, hosts }) {
      const secret = { name, value, hosts, updatedAt: new Date().toISOString() };
      const { rebound } = await amend(call, (current) => {
        const others = current.secrets?.filter((one) => one.name !== name) ?? [];
        if (others.length >= SECRETS_MAX)
          throw new ComputerError('limit-exceeded', `A User has at most ${SECRETS_MAX} secrets.`);
        if (Object.hasOwn(current.recipe.environment ?? {}, name))
          throw new ComputerError('conflict', `The recipe's environment already has ${name}.`, {
            hint: 'Take it out of the recipe first. The Computer has seen that value, so use a new one.',
          });
        return withSecrets(current, [...others, secret]);
      });
      return { ...infoOf(userId, secret), rebound };
    },
    'secret.list': ({ computer }, { userId }) => ({
      secrets: networkTermsOf(computer).secrets.map((secret) => infoOf(userId, secret)),
    }),
    async 'secret.delete'(call, { name }) {
      if (!call.computer.record.assignment?.secrets?.some((secret) => secret.name === name))
        throw new ComputerError('not-found', `This User has no secret ${name}.`);
      await amend(call, (current) => withSecrets(current, current.secrets?.filter((one) => one.name !== name) ?? []));
      return {};
    },
  };
}
