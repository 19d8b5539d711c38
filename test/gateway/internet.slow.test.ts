import { execFileSync, spawn } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer as createHttpServer, request } from 'node:http';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { expect } from 'vitest';
import { PAUSING, until } from '../computers/idle.js';
import { browserOf } from '../support/browser.js';
import { sh } from '../support/computer.js';
import { ECHO_PORT, OTHER_TLS_PORT } from '../support/internet.js';
import { DEB } from '../support/packages.js';
import { said, test } from './fixtures.js';

const SITE = 'https://www.example.test';

test('curl, wget, Python, Node and Chromium reach a site with no settings', async ({ bot, internet }) => {
  expect([await sh(bot, 'ls /sys/class/net'), (await bot.computer.get()).connectivity]).toEqual(['lo', 'gateway']);
  await sh(bot, `echo hello | curl -fsS -T - ${SITE}/page`);
  const clients = [
    `curl -fsS ${SITE}/page`,
    'curl -fsS http://www.example.test/page',
    `curl -fsS ${SITE}:${OTHER_TLS_PORT}/page`,
    `env -i SSL_CERT_FILE=$SSL_CERT_FILE curl -fsS ${SITE}/page`,
    `wget -qO- ${SITE}/page`,
    `python -c "import urllib.request as r; print(r.urlopen('${SITE}/page').read().decode())"`,
    `node -e "fetch('${SITE}/page').then((answer) => answer.text()).then(console.log)"`,
    `echo hello | socat - PROXY:127.0.0.1:www.example.test:${ECHO_PORT},proxyport=\${https_proxy##*:}`,
  ];
  for (const client of clients) expect(await said(bot, client), client).toBe('hello');
  const browser = browserOf(bot);
  for (const url of [`${SITE}/page`, 'http://plain.example.test/page']) {
    await browser.perform('navigate', { url });
    expect(await browser.text()).toBe('hello');
  }
  await sh(bot, `chromium ${SITE}/from-the-desktop >/dev/null 2>&1 &`);
  await expect.poll(() => internet.requests.map(({ url }) => url)).toContain('/from-the-desktop');
  expect(await said(bot, 'curl -sS http://nowhere.test')).toMatch(
    /could not reach nowhere.test:80: .*does not resolve/,
  );
});

const PUBLISH = `${DEB}
  put() { curl -fsS -T "$1" "${SITE}/$2" >/dev/null; }
  cd $(mktemp -d)
  (deb from-apt 1.0 '' 'put usr/bin/from-apt "echo apt" 755'); cp /tmp/repository/from-apt.deb .
  { dpkg-deb -f from-apt.deb; echo "Filename: from-apt.deb"; echo "Size: $(stat -c %s from-apt.deb)"
    echo "SHA256: $(sha256sum <from-apt.deb | cut -c1-64)"; } >Packages
  put Packages apt/Packages; put from-apt.deb apt/from-apt.deb

  mkdir from_pip-1.dist-info; echo 'print("pip")' >from_pip.py; : >from_pip-1.dist-info/RECORD
  printf 'Metadata-Version: 2.1\\nName: from_pip\\nVersion: 1\\n' >from_pip-1.dist-info/METADATA
  printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n' >from_pip-1.dist-info/WHEEL
  zip -qr wheel.zip from_pip*; put wheel.zip from_pip-1-py3-none-any.whl
  echo '<a href="/from_pip-1-py3-none-any.whl">1</a>' | curl -fsS -X PUT --data-binary @- ${SITE}/simple/from-pip/

  mkdir package; echo '{"name":"from-npm","version":"1.0.0"}' >package/package.json
  echo 'console.log("npm")' >package/index.js; tar czf from-npm.tgz package; put from-npm.tgz from-npm.tgz
  jq '{name, "dist-tags": {latest: .version}, versions: {"1.0.0": (. + {dist: {tarball: "${SITE}/from-npm.tgz"}})}}' \\
    package/package.json >listing; put listing npm/from-npm`;

test('apt, pip and npm install from a site', async ({ bot }) => {
  await sh(bot, PUBLISH);
  const install = `set -e; sudo rm -f /etc/apt/sources.list.d/*
    echo 'deb [trusted=yes] ${SITE}/apt ./' | sudo tee /etc/apt/sources.list
    sudo apt-get update; sudo apt-get install -y from-apt
    pip install --index-url ${SITE}/simple from-pip; npm install --registry ${SITE}/npm --no-audit from-npm`;
  await sh(bot, install);
  expect(await sh(bot, `from-apt; python -m from_pip; node -e "require('from-npm')"`)).toBe('apt\npip\nnpm');
});

test('git pushes over HTTPS, and clones over SSH', async ({ bot, internet }) => {
  const repository = internet.serveGit('user:word');
  const at = (name) => join(internet.directory, name);
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', at('host')]);
  writeFileSync(at('keys'), await sh(bot, `ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519; cat ~/.ssh/*.pub`));
  const settings = [`HostKey ${at('host')}`, `AuthorizedKeysFile ${at('keys')}`, 'StrictModes no', 'UsePAM yes'];
  writeFileSync(at('sshd_config'), [...settings, `ForceCommand git-upload-pack ${repository}`].join('\n'));
  mkdirSync('/run/sshd', { recursive: true });
  const server = createServer({ pauseOnConnect: true }, (socket) => {
    spawn('/usr/sbin/sshd', ['-i', '-f', at('sshd_config')], { stdio: [socket, socket, 'ignore'] });
    socket.destroy();
  });
  await internet.listen(server, 22);
  const script = `set -e; git init -q -b main one; cd one; echo pushed >file; git add file; git commit -qm One
    git push -q https://user:word@git.example.test/git/app.git main; cd ..
    echo "git.example.test $HOST_KEY" >~/.ssh/known_hosts; git clone -q root@git.example.test:app.git two; cat two/file`;
  expect(await said(bot, script, { env: { HOST_KEY: readFileSync(at('host.pub'), 'utf8') } })).toBe('pushed');
});

test('a private address is refused, whatever name leads to it', async ({ bot, internet }) => {
  const mapped = `[::ffff:${internet.privateAddress}]`;
  for (const url of ['https://private.example.test', 'http://private.example.test', `http://${mapped}`])
    expect(await said(bot, `curl -sS '${url}/echo'`)).toMatch(/^computerd refused .*: its address is private/);
  await browserOf(bot).perform('navigate', { url: 'https://private.example.test' });
  expect(await browserOf(bot).text()).toMatch(/^computerd refused private.example.test:443/);
  expect(internet.requests).toEqual([]);
});

test("the gateway goes through the host's proxy, with its login", async ({ startHost, internet }) => {
  const asked = [];
  const note = ({ method, url, headers }) => asked.push(`${method} ${url} ${headers['proxy-authorization']}`);
  const proxy = createHttpServer((incoming, response) => {
    note(incoming);
    const options = { host: internet.address, path: new URL(incoming.url).pathname, headers: incoming.headers };
    incoming.pipe(request(options, (answer) => answer.pipe(response)));
  }).on('connect', (incoming, socket) => {
    note(incoming);
    const site = connect(443, internet.address).on('error', () => {});
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(site).pipe(socket);
  });
  // The internet is on, but all except one test host goes to this proxy, and the Computer has no browser running.
  const url = `http://name:p%40ss@127.0.0.1:${await internet.listen(proxy, 0, '127.0.0.1')}`;
  const host = await startHost({ network: { ...internet.network, internet: true } }, (one) => {
    internet.trust(one);
    Object.assign(one.env, { HTTPS_PROXY: url, HTTP_PROXY: url, NO_PROXY: 'near.example.test' });
  });
  const bot = await host.open();
  for (const site of [SITE, 'http://www.example.test', 'https://near.example.test'])
    expect(await sh(bot, `curl -fsS ${site}/echo | jq -r .host`)).toBe(new URL(site).host);
  expect(await said(bot, 'curl -sS https://private.example.test')).toContain('its address is private');
  for (const name of ['intranet', 'db.internal'])
    expect(await said(bot, `curl -sS http://${name}`)).toContain('does not resolve');
  await sh(bot, 'curl -sS http://known-to-the-proxy.test/echo');
  const login = `Basic ${btoa('name:p@ss')}`;
  expect(asked).toEqual([
    `CONNECT www.example.test:443 ${login}`,
    `GET http://www.example.test/echo ${login}`,
    `GET http://known-to-the-proxy.test/echo ${login}`,
  ]);
  expect(await sh(bot, 'env')).not.toContain(new URL(url).host);
});

test('the way out is there again after a pause, a hibernation and a crash of the daemon', async ({
  startHost,
  internet,
}) => {
  const host = await startHost({ ...PAUSING, network: internet.network }, internet.trust);
  const bot = await host.open();
  const reach = () => sh(bot, `curl -fsS ${SITE}/echo | jq -r .host`);
  for (const upset of [() => until(bot, 'paused'), () => bot.computer.hibernate(), () => host.crashAndRestart()]) {
    await upset();
    expect(await reach()).toBe('www.example.test');
  }
});
