import { execFile } from 'node:child_process';
import { chmodSync, cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { SITE, serveSite } from '../support/browser.js';
import { sh } from '../support/computer.js';
import { baseImage, docker, engineHost, imageWith, removeAll } from '../support/engine.js';
import { test } from '../support/fixtures.js';
import { OFFLINE } from '../support/host.js';
import { s3Config } from '../support/s3.js';
import { ensureProgram } from '../support/tools.js';

const top = mkdtempSync(join(tmpdir(), 'computerd-test-'));
const source = join(top, 'source');
const SLOW = { timeout: 600_000 };

const run = async (cwd, program, ...args) =>
  promisify(execFile)(program, args, { cwd }).then(
    ({ stdout }) => stdout.trim(),
    ({ message, stdout }) => expect.unreachable(message + stdout),
  );

/** Resolves to the directory in which the package is then installed. */
async function install(name, what) {
  const directory = join(top, name);
  mkdirSync(directory);
  await run(directory, 'npm', 'install', '--prefix', directory, '--prefer-offline', '--no-audit', '--no-fund', what);
  return directory;
}

async function expectDemo(directory) {
  const config = join(directory, 'config.json');
  writeFileSync(config, JSON.stringify({ stateDir: 'state', listen: '127.0.0.1:0', network: OFFLINE }));
  const args = ['demo', '--json', '--config', config];
  const { screenshots } = JSON.parse(await run(directory, 'node_modules/.bin/computerd', ...args));
  expect(screenshots.map((path) => existsSync(resolve(directory, path)))).toEqual([true, true]);
}

let packed;

// A copy is packed, since packing builds anew under the other tests' feet.
beforeAll(async () => {
  chmodSync(top, 0o755);
  const files = await run('.', 'git', 'ls-files', '--cached', '--others', '--exclude-standard');
  for (const file of files.split('\n').filter(existsSync)) cpSync(file, join(source, file));
  await run(
    source,
    'sh',
    '-c',
    'git init -q && git add -A && git -c user.name=Test -c user.email=test@example.com commit -qm Copy',
  );
  packed = await install('packed', join(source, (await run(source, 'npm', 'pack', '--silent')).split('\n').at(-1)));
});

afterAll(() => rmSync(top, { recursive: true, force: true }));

test('the package from `npm pack` in a fresh clone runs the demo', SLOW, () => expectDemo(packed));

test('the package brings its own copy of the S3 library, whose later versions drop Node 20', async () => {
  const listed = await run(source, 'sh', '-c', 'tar -tzf computerd-*.tgz');
  for (const name of ['@aws-sdk/client-s3', '@aws-sdk/core', '@smithy/core'])
    expect(listed).toContain(`package/node_modules/${name}/package.json`);
});

test.for([20, 22, 24, 26])(
  'the package serves files, a screen and a browser on Node %i',
  SLOW,
  async (major, { startHost }) => {
    const isOwn = process.version.startsWith(`v${major}.`);
    const node = isOwn ? process.execPath : ensureProgram('node', `nodejs=${major}`, major);
    expect(node, `Put Node ${major} on PATH as node${major}, or install micromamba.`).toBeDefined();
    expect(await run('.', node, '--version')).toMatch(`v${major}.`);
    const main = join(packed, 'node_modules/computerd/dist/daemon/main.js');
    const bot = await (await startHost({ store: s3Config() }, (host) => Object.assign(host, { node, main }))).open();
    await sh(bot, 'head -c 12M /dev/urandom >large');
    expect(await bot.sync.reconcile()).toMatchObject({ status: 'ok', failures: 0 });
    await bot.screen.capture();
    await serveSite(bot);
    const { accessibilitySnapshot } = await bot.browser.perform({ action: { type: 'navigate', url: SITE } });
    expect(accessibilitySnapshot).toContain('Signed out');
  },
);

test('the package from a git URL runs the demo', SLOW, async () =>
  expectDemo(await install('cloned', `git+file://${source}`)),
);

/** Boots systemd in a container that has the package and the engine's socket. It can change no setting of the kernel's. */
async function bootSystemd() {
  const boot =
    'umount -R /sys/fs/cgroup; mount -t cgroup2 none /sys/fs/cgroup; mount --make-rshared /; exec /lib/systemd/systemd';
  const container = await docker.createContainer({
    Image: await imageWith('computerd-test-systemd', await baseImage(), 'dbus nodejs systemd'),
    Cmd: ['unshare', '--cgroup', 'sh', '-ec', boot],
    Env: ['container=docker'],
    HostConfig: {
      CapAdd: ['SYS_ADMIN'],
      SecurityOpt: ['seccomp=unconfined', 'apparmor=unconfined'],
      NetworkMode: 'none',
      Tmpfs: { '/run': '' },
      Binds: [
        `${packed}:/opt/with space:ro`,
        `${packed}:/root/package:ro`,
        `${engineHost.slice('unix://'.length)}:/run/docker.sock`,
      ],
    },
  });
  const attempt = async (command) => {
    const script = `computerd() { node '/opt/with space/node_modules/.bin/computerd' "$@"; }; ${command}`;
    const exec = await container.exec({
      Cmd: ['bash', '-ec', script],
      Env: ['SYSTEMD_PAGER=', 'NO_COLOR=1'],
      AttachStdout: true,
      Tty: true,
    });
    const output = (await (await exec.start({ Tty: true })).toArray()).join('').replaceAll('\r', '').trim();
    return { code: (await exec.inspect()).ExitCode, output };
  };
  const sh = async (command) => {
    const { code, output } = await attempt(command);
    if (code !== 0) throw new Error(`${command}: ${output}\n${(await attempt('journalctl -n 30')).output}`);
    return output;
  };
  onTestFinished(async () => {
    const { output } = await attempt('head -c 12 /var/lib/computerd/instance-id').catch(() => ({}));
    await container.remove({ force: true });
    if (/^\w{12}$/.test(output)) await removeAll(output);
  });
  await container.start();
  await expect.poll(async () => (await attempt('systemctl is-system-running')).output).toMatch(/running|degraded/);
  await sh('getent group $(stat -c %g /run/docker.sock) || groupadd -g $(stat -c %g /run/docker.sock) docker');
  return { sh, attempt };
}

test('the service is installed, hardened, watched, upgraded and removed under a real systemd', SLOW, async () => {
  const { sh, attempt } = await bootSystemd();
  const property = (name) => sh(`systemctl show --value --property ${name} computerd`);
  expect(await attempt('node /root/package/node_modules/.bin/computerd service install')).toMatchObject({
    code: 1,
    output: expect.stringContaining('outside of any home directory'),
  });

  expect(await sh('computerd service install')).toMatch(/equals root[\s\S]*serving on http:\/\/127.0.0.1:7420/);
  expect(await sh('systemd-analyze verify computerd.service')).toBe('');
  expect(await sh('systemd-analyze verify "/opt/with space/node_modules/computerd/systemd/computerd.service"')).toBe(
    '',
  );
  const pid = await property('MainPID');
  expect(
    await sh(
      `stat -c %U /proc/${pid}; stat -c '%U %a' /var/lib/computerd; grep -E '^(CapEff|NoNewPrivs|Seccomp):' /proc/${pid}/status | xargs`,
    ),
  ).toBe('computerd\ncomputerd 700\nCapEff: 0000000000000000 NoNewPrivs: 1 Seccomp: 2');
  expect(await sh('grep -c ^fs.inotify /etc/sysctl.d/60-computerd.conf; systemctl is-enabled computerd')).toBe(
    '2\nenabled',
  );

  await sh(
    "computerd exec ada 'echo lasting >/tmp/file'; computerd screenshot ada -o /tmp/shot.png; systemctl reload computerd",
  );
  const browse = `const { createClient } = await import('/opt/with space/node_modules/computerd/dist/src/client/index.js');
    const { url } = await createClient().browser.perform({ userId: 'ada', botId: 'main', action: { type: 'snapshot' } });
    console.log(url); process.exit();`;
  expect(
    await sh(`COMPUTERD_TOKEN=$(cat /var/lib/computerd/admin-token) node --input-type=module -e "${browse}"`),
  ).toBe('about:blank');
  expect(await property('MainPID')).toBe(pid);

  await sh(
    "mkdir -p /etc/systemd/system/computerd.service.d; printf '[Service]\\nWatchdogSec=9\\n' >/etc/systemd/system/computerd.service.d/test.conf",
  );
  await sh('computerd service install');
  const beats = new Set();
  await expect.poll(async () => beats.add(await property('WatchdogTimestampMonotonic')).size).toBeGreaterThan(4);
  expect(await property('NRestarts')).toBe('0');
  await sh(`kill -STOP ${await property('MainPID')}`);
  await expect
    .poll(() => sh('systemctl show --property NRestarts,ActiveState computerd | sort | xargs'))
    .toBe('ActiveState=active NRestarts=1');
  expect(await sh("computerd exec ada 'cat /tmp/file'")).toBe('lasting');

  await sh('computerd drain; computerd backup /tmp/backup.tar.gz; computerd service uninstall');
  expect((await attempt('systemctl is-active computerd')).code).not.toBe(0);
  await sh('mv /var/lib/computerd /var/lib/old; computerd restore /tmp/backup.tar.gz; computerd service install');
  expect(await sh('computerd ls')).toMatch(/^ada +hibernated/m);
  await sh('computerd exec ada true; computerd destroy ada');
});

test('the service says what it needs where systemd does not run', async () => {
  const { stderr } = await promisify(execFile)('unshare', [
    '--mount',
    'sh',
    '-c',
    'mount -t tmpfs none /run; "$0" dist/daemon/main.js service install || true',
    process.execPath,
  ]);
  expect(stderr).toContain('does not run systemd');
});
