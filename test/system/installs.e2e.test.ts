import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { test } from '../support/fixtures.js';
import { expectInstalled, install, LISTED } from '../support/packages.js';

test('what is installed outlasts hibernation and a rebind, and no process gains a privilege', async ({ bot }) => {
  expect((await bot.computer.get()).installed).toEqual({ packages: [], paths: [] });
  await install(bot);
  await expectInstalled(bot);
  const truth = `sudo grep -E '^(Uid|CapEff|NoNewPrivs)' /proc/self/status | xargs`;
  expect(await sh(bot, `sudo whoami; sudo -u greeter whoami; ${truth}`)).toBe(
    'root\ngreeter\nUid: 1000 1000 1000 1000 CapEff: 0000000000000000 NoNewPrivs: 1',
  );

  await bot.computer.hibernate();
  expect(await bot.computer.get()).toMatchObject({ state: 'hibernated', installed: LISTED });
  await expectInstalled(bot);
  await bot.computer.rebind();
  await expectInstalled(bot);

  await sh(bot, 'sudo apt-get purge -y loose; sudo apt-get remove -y greeter; sudo rm /usr/share/keyrings/own.gpg');
  await bot.computer.hibernate();
  const left =
    'ls -d /opt/* /usr/lib/greeter /usr/share/keyrings/own.gpg /etc/greeter.conf /var/lib/greeter/log 2>/dev/null';
  expect(await sh(bot, `${left} || true`)).toBe('/etc/greeter.conf\n/var/lib/greeter/log');
  expect((await bot.computer.get()).installed.packages).toMatchObject([{ name: 'greeter-words' }]);
});
