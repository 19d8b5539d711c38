// A reprovision that a test holds in the middle.
import { expect } from 'vitest';
import { docker } from './engine.js';

/** Runs a command beside the daemon, in a container that serves no calls. */
export async function inContainer(container, command) {
  const exec = await container.exec({ Cmd: ['bash', '-c', command], AttachStdout: true, Tty: true });
  return (await (await exec.start({ Tty: true })).toArray()).join('').trim();
}

/** Begins a reprovision whose setup waits for `proceed`, and resolves once it does. `recipe` adds to its configuration. */
export async function holdReprovision(host, bot, key, recipe) {
  const old = await host.container(bot.userId);
  const configuration = { ...recipe, setup: 'touch /tmp/waiting; until [ -e /tmp/go ]; do sleep 0.02; done' };
  const outcome = bot.computer.reprovision({ key, configuration }).catch((error) => error);
  await expect.poll(() => host.containers()).toHaveLength(2);
  const spare = docker.getContainer((await host.containers()).find((id) => id !== old.id));
  await expect.poll(() => inContainer(spare, 'ls /tmp').catch(() => '')).toContain('waiting');
  return { old, spare, outcome, configuration, proceed: () => inContainer(spare, 'touch /tmp/go') };
}
