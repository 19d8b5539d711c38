// A real sshd, which `ssh` starts as its proxy command, in front of the real engine.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { engineHost } from '../support/engine.js';
import { failure, test } from '../support/fixtures.js';
import { scratchDirectory } from '../support/scratch.js';

test('an engine over SSH needs a known host key, and takes a key file', async ({ startHost }) => {
  const at = (
    (directory) => (name) =>
      join(directory, name)
  )(scratchDirectory());
  for (const name of ['host', 'impostor', 'user'])
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', at(name)]);
  mkdirSync('/run/sshd', { recursive: true });
  const server = { HostKey: at('host'), AuthorizedKeysFile: at('user.pub'), StrictModes: 'no', UsePAM: 'yes' };
  const client = {
    ProxyCommand: `/usr/sbin/sshd -i -f ${at('sshd_config')}`,
    IdentityFile: at('user'),
    IdentityAgent: 'none',
    UserKnownHostsFile: at('known_hosts'),
  };
  const lines = (settings) =>
    Object.entries(settings)
      .map((pair) => `${pair.join(' ')}\n`)
      .join('');
  writeFileSync(at('sshd_config'), lines({ ...server, SetEnv: `DOCKER_HOST=${engineHost}` }));
  writeFileSync(at('config'), lines(client));
  // `ssh` finds its configuration by the password file, and not by HOME.
  mkdirSync(at('bin'));
  writeFileSync(at('bin/ssh'), `#!/bin/sh\nexec /usr/bin/ssh -F ${at('config')} "$@"\n`, { mode: 0o755 });
  const trust = (name) => writeFileSync(at('known_hosts'), `engine.test ${readFileSync(at(`${name}.pub`))}`);

  const host = await startHost({ providers: [{ id: 'far', host: 'ssh://engine.test' }] }, (one) => {
    one.env = { ...one.env, PATH: `${at('bin')}:${process.env.PATH}` };
  });
  const refused = { reason: 'ssh_failed', message: expect.stringContaining('Host key verification failed') };
  expect(await failure(host.open())).toMatchObject(refused);
  trust('impostor');
  expect(await failure(host.open())).toMatchObject(refused);
  expect(await host.containers()).toEqual([]);

  trust('host');
  const bot = await host.open();
  expect(await sh(bot, 'echo over ssh')).toBe('over ssh');
  await bot.computer.rebind();
  await bot.screen.capture();
});
