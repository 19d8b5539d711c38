import { ComputerError } from '../../src/protocol/errors.js';
import { type EngineAddress, PRIVATE_ENGINE_HOST } from '../../src/providers/docker/endpoint.js';
import { Engine } from '../../src/providers/docker/engine.js';
import { answersWithin, PRIVATE_ENGINE, startEngine } from './private-engine.js';
import { aptInstall, hasApt, type Progress, run, type SystemFacts, systemFacts } from './system.js';

const INSTALL_COMMANDS: Record<string, string> = {
  debian: 'apt-get install -y docker.io',
  ubuntu: 'apt-get install -y docker.io',
  fedora: 'dnf install -y moby-engine',
  arch: 'pacman -S docker',
  suse: 'zypper install docker',
  alpine: 'apk add docker',
};

export type EnginePlan = { install: boolean; start: 'systemd' | 'private' } | { command: string };

/**
 * Plans how to get an engine when none answers: either steps that `setup` takes itself, or a command for the user to
 * run.
 */
export function planEngine(facts: SystemFacts): EnginePlan {
  if (facts.isRoot && hasApt(facts))
    return { install: !facts.hasEngine, start: facts.hasSystemd ? 'systemd' : 'private' };
  const known = facts.distributions.map((id) => INSTALL_COMMANDS[id]).find(Boolean);
  const commands = [
    ...(facts.hasEngine ? [] : [known ?? 'sh -c "$(curl -fsSL https://get.docker.com)"']),
    ...(facts.isRoot ? [] : ['usermod -aG docker "$USER"']),
    facts.hasSystemd ? 'systemctl enable --now docker' : 'service docker start',
  ];
  return { command: commands.map((command) => (facts.isRoot ? command : `sudo ${command}`)).join(' && ') };
}

/**
 * Connects to the engine. It installs or starts an engine only if none answers and the configuration names no other.
 */
export async function ensureEngine(
  address: EngineAddress,
  progress: Progress,
): Promise<{ engine: Engine; started: boolean }> {
  const engine = new Engine(address);
  try {
    await engine.connect();
    return { engine, started: false };
  } catch (error) {
    if (!(error instanceof ComputerError) || error.reason !== 'engine_unreachable') throw error;
    if (address.host && address.host !== PRIVATE_ENGINE_HOST) {
      throw error.with({
        hint: "Start that engine, or correct DOCKER_HOST, Docker's current context or the provider's `host`.",
      });
    }
  }

  const plan = planEngine(systemFacts());
  if ('command' in plan) {
    throw new ComputerError('provider-unavailable', 'No Docker engine answers.', {
      hint: `Run this, log in again, and repeat \`computerd setup\`:\n  ${plan.command}`,
    });
  }
  const start = plan.start === 'systemd' ? 'start it with systemctl' : `run a private one in ${PRIVATE_ENGINE.data}`;
  progress.step(
    `No Docker engine answers. About to ${plan.install ? "install the distribution's engine and " : ''}${start}.`,
  );
  if (plan.install) await aptInstall(progress, 'docker.io');
  if (plan.start === 'private') await startEngine(PRIVATE_ENGINE);
  else await run(progress, 'systemctl', 'enable', '--now', 'docker');
  await answersWithin(engine);
  return { engine, started: plan.start === 'private' };
}
