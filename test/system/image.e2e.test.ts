// What the default image has, and what programs may do in it.
import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { test } from '../support/fixtures.js';

test('every command that the manual lists is there', async ({ bot }) => {
  const [, table] = /## What is in it\n([^#]*)/.exec(readFileSync('docs/image.md', 'utf8'));
  const commands = [...table.matchAll(/`([\w+-]+)`/g)].map(([, name]) => name);
  expect(commands).toEqual(expect.arrayContaining(['pip', 'npm', 'cc', 'rg', 'pdftotext', 'magick', 'xclip']));
  expect(await sh(bot, `for name in ${commands.join(' ')}; do command -v $name >/dev/null || echo $name; done`)).toBe(
    '',
  );
});

test('git commits with no set-up, and every widely used script has a font', async ({ bot }) => {
  expect(await sh(bot, 'git init -q; git commit -qm one --allow-empty; git log --format=%an; git var GIT_EDITOR')).toBe(
    'Computer\nnano',
  );
  const languages =
    'am ar bn bo chr dv el gu he hi hy ja ka km kn ko lo ml mn-cn my or pa ru si syr ta te th ur vi zh-cn zh-tw';
  expect(await sh(bot, `for one in ${languages}; do [ -n "$(fc-list :lang=$one)" ] || echo $one; done`)).toBe('');
});

test('what a profile adds to PATH reaches commands, and the profile is read only when it has changed', async ({
  bot,
}) => {
  const tool = (path) => `install -D /dev/stdin ${path} <<<'echo ${path}'`;
  await sh(
    bot,
    `${['~/.local/bin/one', '~/front/jq', '~/back/two', '~/back/git'].map(tool).join('; ')}; mkdir ~/manager`,
  );
  expect(await sh(bot, 'one')).toBe('/home/box/.local/bin/one');
  const PROFILE =
    'echo noise; echo read >>/tmp/reads; export MANAGER=~/manager; PATH=~/front:$PATH:~/back:$(echo ~/manager/*)';
  await sh(bot, 'echo "$PROFILE" >>~/.bashrc', { env: { PROFILE } });
  expect(await sh(bot, 'jq; two; command -v git')).toBe('/home/box/front/jq\n/home/box/back/two\n/usr/bin/git');
  expect((await bot.exec.run({ executable: 'two' })).exitCode).toBe(0);
  expect(await sh(bot, `cat /tmp/reads; ${tool('~/manager/v2/three')}`)).toBe('read');
  expect(await sh(bot, 'three')).toBe('/home/box/manager/v2/three');
  await sh(bot, 'echo exit >>~/.bashrc');
  expect(await sh(bot, 'one')).toBe('/home/box/.local/bin/one');
});

/** Asks for a netfilter socket through `socketcall`, and exits with the error's number. */
const THIRTY_TWO_BIT = `void _start(void) {
  int arguments[] = { 16, 3, 12 }, result;
  __asm__ volatile("int $0x80" : "=a"(result) : "a"(102), "b"(1), "c"(arguments) : "memory");
  __asm__ volatile("int $0x80" : : "a"(1), "b"(-result));
}`;

test('ordinary system calls work, also from 32-bit programs, which get no forbidden socket', async ({ bot }) => {
  await sh(bot, 'setarch -R true; linux32 true; unshare --user --ipc true');
  if (process.arch !== 'x64') return;
  const compiled =
    'cc -m32 -nostdlib -static -fno-pie -fno-stack-protector -x c -o /tmp/small -; /tmp/small || echo $?';
  expect(await sh(bot, compiled, { stdin: Buffer.from(THIRTY_TWO_BIT) })).toBe('38');
});

test("GTK's settings last, and each desktop has its own session bus", async ({ host, bot }) => {
  const key = 'org.gtk.Settings.FileChooser show-hidden';
  await sh(bot, `gsettings set ${key} true`);
  await bot.computer.rebind();
  expect(await sh(bot, `gsettings get ${key}`)).toBe('true');
  const id = 'dbus-send --session --print-reply=literal --dest=org.freedesktop.DBus / org.freedesktop.DBus.GetId';
  expect(await sh(bot, id)).not.toBe(await sh(await host.open('other'), id));
});
