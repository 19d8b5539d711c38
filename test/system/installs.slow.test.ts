import { expect } from 'vitest';
import { defaultImage } from '../../dist/daemon/setup/assets.js';
import { sh } from '../support/computer.js';
import { imageWith, minimalImage } from '../support/engine.js';
import { test } from '../support/fixtures.js';
import { SUITE } from '../support/forks.js';
import { DEB, expectInstalled, install } from '../support/packages.js';
import { openWith } from '../support/repositories.js';
import { loseVolumes } from '../support/writers.js';

const POLICIES = '/etc/chromium/policies/managed';

/** It has another package, and its next system user has the number that `greeter` got. */
const newImage = () =>
  imageWith('computerd-test-newer', defaultImage(), 'ed', 'RUN adduser --system other && echo new >/etc/image\n');

async function assign(host, params) {
  await host.client.computer.assign({ userId: host.userId, ...params });
  return host.open();
}

test('what is installed outlasts a crash, a move and the loss of the volumes, but not a destroy', async ({
  startHost,
}) => {
  const host = await startHost({ providers: [{ id: 'one' }, { id: 'other' }] });
  let bot = await host.open();
  await install(bot);
  await (await host.container()).kill();
  await expect.poll(async () => (await bot.computer.get()).state).toBe('lost');
  await expectInstalled(bot);

  bot = await assign(host, { providerId: 'other' });
  await expectInstalled(bot);
  await loseVolumes(host);
  await expectInstalled(bot);

  const { checkpointId } = await bot.computer.destroy();
  expect(await sh(bot, 'command -v greet local-tool || echo clean')).toBe('clean');
  await bot.checkpoint.restore({ checkpointId });
  await expectInstalled(bot);
});

test('it is installed again on a new image, and waits out an image without sudo', async ({ host }) => {
  await install(await host.open());
  let bot = await assign(host, { configuration: { image: await newImage() } });
  const expectBoth = async () => {
    await expectInstalled(bot);
    expect(await sh(bot, 'cat /etc/image; id -un other; dpkg-query -Wf found ed')).toBe('new\nother\nfound');
  };
  await expectBoth();
  await bot.computer.hibernate();
  await expectBoth();

  bot = await assign(host, { configuration: { image: await minimalImage() } });
  expect((await bot.computer.get()).installed.failure).toContain('no `sudo`');
  await bot.computer.reprovision({ configuration: {} });
  await expectInstalled(bot);
  expect(await sh(bot, 'ls /etc/image /usr/bin/ed 2>/dev/null || echo gone')).toBe('gone');
});

test('a package that does not fit the new image is named, and the others are installed', async ({ host }) => {
  let bot = await assign(host, { configuration: { image: await newImage() } });
  await install(bot);
  await sh(bot, `${DEB} deb needy 1 'Depends: ed\\n' true; sudo dpkg -i /tmp/repository/needy.deb`);
  bot = await assign(host, { configuration: {} });
  expect(await sh(bot, 'greet | xargs; ls ~/.system/set-aside/*/')).toBe('hello there\nneedy_1_all.deb');
  expect((await bot.computer.get()).installed.failure).toMatch(/^needy could not be installed/);
  expect((await host.cli(['show', host.userId])).stdout).toMatch(/^Installed +greeter .*\nNot put back +needy/m);
});

test("the image's own packages can be removed and upgraded, and sudo survives Debian's", async ({ bot }) => {
  await sh(
    bot,
    `${DEB} deb zip 99 '' 'put usr/bin/zip "echo newer" 755'; deb sudo 1 '' 'put usr/bin/sudo false 755'
    sudo dpkg -i /tmp/repository/*.deb; sudo apt-get purge -y tree`,
  );
  await bot.computer.hibernate();
  expect(
    await sh(
      bot,
      'zip; sudo whoami; command -v zipsplit tree || echo gone; dpkg --audit; dpkg -V zip jq | grep -v doc/ || true',
    ),
  ).toBe('newer\nroot\ngone');
});

test.for([
  ['deleted', 'sudo rm -rf /usr /etc /var 2>/dev/null || true'],
  ['shut', 'chmod -R 0 /usr/lib /usr/share /etc 2>/dev/null || true'],
  [
    'overwritten',
    'sudo sh -c "rm /usr/bin/git /usr/lib/greeter/greet; echo >/usr/bin/jq; rm -r /usr/share/fonts /etc/fonts"',
    ['/usr/bin/jq'],
  ],
])(
  'a rebind brings back system directories that were %s, with what was installed',
  async ([, wreck, edits], { bot }) => {
    await install(bot);
    await bot.exec.run({ command: wreck });
    await bot.computer.rebind();
    await expectInstalled(bot, edits);
    await sh(bot, 'chromium --version | grep Chromium; git --version; jq -n 1 | grep 1; fc-list | grep -c Noto');
  },
);

test.for([
  ['a preload', 'echo /nowhere.so | sudo tee /etc/ld.so.preload'],
  ['settings of git', 'echo [ | sudo tee /etc/gitconfig'],
  ['a script of the browser', 'echo exit | sudo tee /etc/chromium.d/zz'],
  ['a policy of the browser', `echo '{"RemoteDebuggingAllowed":false}' | sudo tee ${POLICIES}/zz.json`],
  ['the removal of the X server', 'sudo apt-get remove -y xvfb'],
])('a lasting change that breaks the system is set aside: %s', async ([, wreck], { bot }) => {
  await install(bot);
  await sh(bot, wreck);
  await bot.computer.rebind();
  await bot.screen.capture();
  expect(await sh(bot, 'greet 2>&1 | xargs; cat /var/lib/greeter/log ~/.system/set-aside/*/*/etc/greeter.conf')).toBe(
    'hello world\nvisit\nthere',
  );
  expect((await bot.computer.get()).installed.failure).toContain('unusable');
});

test('so is a package that breaks it', async ({ bot }) => {
  await sh(bot, `${DEB} deb bad 1 '' 'put etc/ld.so.preload /nowhere.so'; sudo dpkg -i /tmp/repository/bad.deb`);
  await bot.computer.rebind();
  expect(await sh(bot, '/bin/echo works 2>&1')).toBe('works');
  expect((await bot.computer.get()).installed).toMatchObject({
    packages: [],
    failure: expect.stringContaining('unusable'),
  });
});

test('pip and npm install with no options, and that lasts', async ({ bot }) => {
  await sh(
    bot,
    `cd $(mktemp -d); mkdir tiny-1.0.dist-info package
    echo 'def main(): print("from pip")' >tiny.py
    printf 'Metadata-Version: 2.1\\nName: tiny\\nVersion: 1.0\\n' >tiny-1.0.dist-info/METADATA
    printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n' >tiny-1.0.dist-info/WHEEL
    printf '[console_scripts]\\ntiny = tiny:main\\n' >tiny-1.0.dist-info/entry_points.txt; touch tiny-1.0.dist-info/RECORD
    zip -qr tiny-1.0-py3-none-any.whl tiny*; pip install -q ./*.whl; python -m venv /workspace/venv
    echo '{"name":"@own/small","version":"2.0.0","bin":{"small":"main.js"}}' >package/package.json
    printf '#!/usr/bin/env node\\nconsole.log("from npm")' >package/main.js; tar czf small.tgz package
    npm install -g --offline ./small.tgz`,
  );
  await bot.computer.hibernate();
  expect((await bot.computer.get()).installed.packages).toEqual([
    { manager: 'pip', name: 'tiny', version: '1.0' },
    { manager: 'npm', name: '@own/small', version: '2.0.0' },
  ]);
  expect(await sh(bot, 'tiny; small; /workspace/venv/bin/pip --version | cut -c1-3')).toBe('from pip\nfrom npm\npip');
});

test('sudo takes the usual options, passes on input and the exit code, and outlasts what it starts', async ({
  bot,
}) => {
  const script = `sudo -v; sudo -k; sudo -n -E -H A=1 printenv A; echo in | sudo -S cat; sudo -i whoami; echo whoami | sudo -s
    sudo sudo --user=nobody whoami; sudo sh -c 'exit 7' || echo $?; sudo -u none true 2>&1 || true
    sudo sh -c '(until [ -e /tmp/go ]; do sleep 0.1; done; touch /tmp/f; chown daemon /tmp/f; stat -c %U /tmp/f >/tmp/owner) &'
    while pgrep -x tail >/dev/null; do sleep 0.1; done; touch /tmp/go; until [ -s /tmp/owner ]; do sleep 0.05; done; cat /tmp/owner`;
  expect((await sh(bot, script)).split('\n')).toEqual([
    '1',
    'in',
    'root',
    'root',
    'nobody',
    '7',
    'sudo: unknown user none',
    'daemon',
  ]);
  await sh(bot, 'sudo -b sleep 300; for _ in 1 2 3 4 5; do sudo true; done');
  await expect.poll(() => sh(bot, 'pgrep -c faked')).toBe('1');
});

test('a checkpoint has what was written without sudo, with its modes and empty directories', async ({ bot }) => {
  await sh(bot, 'echo one >/etc/mine; mkdir -m 700 /var/lib/rows; mkdir /var/lib/rows/empty; touch /var/lib/rows/file');
  await bot.checkpoint.restore(await bot.checkpoint.create().then(({ checkpointId }) => ({ checkpointId })));
  expect(await sh(bot, 'cat /etc/mine; stat -c %a /var/lib/rows; ls /var/lib/rows')).toBe('one\n700\nempty\nfile');
});

test("new files in /usr and the browser's settings last, and an edit of a package's file is kept apart", async ({
  bot,
}) => {
  const [deep, script] = ['/usr/share/perl5/Debconf/Element/mine', '/usr/bin/zgrep'];
  await sh(
    bot,
    `echo new >${deep}; echo '{"URLBlocklist":["blocked.test"]}' >${POLICIES}/zz.json
    echo '# edited' >>${script}; touch /usr/bin/zcat; ln -sf /dev/zero /usr/bin/zmore`,
  );
  await bot.computer.hibernate();
  expect((await bot.computer.get()).installed).toEqual({ packages: [], paths: [], edits: [script, '/usr/bin/zmore'] });
  expect(await sh(bot, `cat ${deep}; tail -1 ~/.system/edits${script}; grep -c '# edited' ${script} || true`)).toBe(
    'new\n# edited\n0',
  );
  await expect(bot.browser.perform({ action: { type: 'navigate', url: 'http://blocked.test/' } })).rejects.toThrow(
    'ERR_BLOCKED_BY_ADMINISTRATOR',
  );
  await sh(bot, `rm ${deep}`);
  await bot.computer.hibernate();
  expect(await sh(bot, `ls ${deep} 2>/dev/null || echo gone`)).toBe('gone');
});

test('a directory that is moved to the volume and linked keeps its files', async ({ bot }) => {
  await sh(bot, 'mkdir /etc/app; echo kept >/etc/app/settings');
  await bot.checkpoint.create();
  await sh(bot, 'mv /etc/app /workspace/app; ln -s /workspace/app /etc/app');
  for (let round = 0; round < 2; round++) {
    await bot.computer.hibernate();
    expect(await sh(bot, 'cat /workspace/app/settings /etc/app/settings')).toBe('kept\nkept');
  }
});

test('files in /var that are being written are kept as they were at one moment', async ({ bot }) => {
  const writer = `import itertools, os
files = [os.open(name, os.O_WRONLY | os.O_CREAT) for name in 'az']
for count in itertools.count():
    for file in files: os.pwrite(file, b'%20d' % count, 0)`;
  const start = 'head -c 8M /dev/zero >m; python -c "$WRITER" >/dev/null 2>&1 & until [ -s z ]; do sleep 0.05; done';
  await sh(bot, `mkdir /var/lib/counts; cd /var/lib/counts; ${start}`, { env: { WRITER: writer } });
  await bot.checkpoint.restore({ checkpointId: (await bot.checkpoint.create()).checkpointId });
  expect(await sh(bot, 'cd /var/lib/counts; echo $(($(cat a) - $(cat z)))')).toMatch(/^[01]$/);
});

test('a fork and its runner have what was installed before it', async ({ host }) => {
  await install(await openWith(host));
  const { forks } = await host.client.fork.start({
    ...{ userId: host.userId, experiment: 'try', variants: [{ name: 'one' }] },
    suite: { ...SUITE, command: 'greet | grep there && test -e fixed', control: undefined },
  });
  const fork = await host.client.open({ ...host.ids, forkId: forks[0].forkId });
  await sh(fork, 'greet >fixed; git add fixed; git commit -qm Fix');
  expect(JSON.stringify(await fork.fork.check())).toMatch(/"name":"suite","status":"passed"/);
});

test('a purge takes its diversion and its data along, and an archive can be unpacked in /', async ({ bot }) => {
  const divert = (how) => `#!/bin/sh\ndpkg-divert --${how} --rename --divert /usr/bin/tree.real /usr/bin/tree`;
  const env = { ADD: divert('add'), REMOVE: `${divert('remove')}; [ $1 != purge ] || rm -rf /var/lib/db` };
  await sh(
    bot,
    `${DEB} deb db 1 '' 'put DEBIAN/preinst "$ADD" 755; put DEBIAN/postrm "$REMOVE" 755; put usr/bin/tree false 755; mkdir -p var/lib/db'
    sudo dpkg -i /tmp/repository/db.deb; touch /var/lib/db/rows /usr/local/bin/old`,
    { env },
  );
  await bot.computer.rebind();
  await sh(
    bot,
    'sudo apt-get purge -y db; mkdir -p usr/local; touch usr/local/new; tar c usr | sudo tar -xC /; ls /usr/local/bin/old',
  );
  await bot.computer.rebind();
  expect(await sh(bot, 'tree --version >/dev/null; ls /usr/local/new; find ~/.system/data -name rows')).toBe(
    '/usr/local/new',
  );
});

test('a service script and a program that drops its variables still take sudo for root, and the host has an address', async ({
  bot,
}) => {
  const script = `printf '#!/bin/sh\\nchown daemon /tmp/run && id -un' | sudo install /dev/stdin /etc/init.d/own; touch /tmp/run
    sudo service own start; sudo sh -c 'unset LD_PRELOAD FAKEROOTKEY; id -u'; hostname -f`;
  expect(await sh(bot, script)).toBe('root\n0\ncomputer');
});
