// An image with git repositories to check out, since a test's Computer has no network.
import { createHash } from 'node:crypto';
import { defaultImage } from '../../dist/daemon/setup/assets.js';
import { sh } from './computer.js';
import { imageWith } from './engine.js';

export const APP = '/srv/git/app.git';
export const LIBRARY = '/srv/git/library.git';

/** `app` again, behind a password, on each Computer's own loopback. */
export const PRIVATE_APP = 'http://localhost:8418/app.git';
export const CREDENTIALS = [{ url: 'http://localhost:8418', username: 'reader', password: `it's "$ecret" \\n;` }];

export const git = { author: { name: 'Test Author', email: 'author@example.com' } };

/** In `app`, `sum` subtracts, so its test fails. The branch `next` and the tag `first` differ from `main`. */
const MAKE = `set -e
  export GIT_{AUTHOR,COMMITTER}_NAME=Test GIT_{AUTHOR,COMMITTER}_EMAIL=test@example.com
  commit() { git add -A; git commit -qm "$1"; }
  publish() { git clone -q --bare . /srv/git/$1.git; git -C /srv/git/$1.git update-server-info; }
  cd $(mktemp -d); git init -qb main; mkdir test
  echo 'exports.sum = (a, b) => a - b;' >sum.js
  echo "require('assert').equal(require('../sum.js').sum(2, 3), 5);" >test/sum.js
  echo "require('assert').equal(require('../sum.js').sum(2, 0), 2);" >test/control.js
  echo 'ignored/' >.gitignore; echo first >version; commit First; git tag first
  echo main >version; commit Second
  git checkout -qb next; echo next >version; commit Third; git checkout -q main; publish app
  cd $(mktemp -d); git init -qb main; echo library >version; commit First; publish library
  chown -R box: /srv/git`;

const AUTHORIZATION = `Basic ${btoa(`${CREDENTIALS[0].username}:${CREDENTIALS[0].password}`)}`;
const SERVER = `require('http').createServer(({ url, headers }, response) => {
    const digest = require('crypto').createHash('sha256').update(headers.authorization ?? '').digest('hex');
    if (digest !== '${createHash('sha256').update(AUTHORIZATION).digest('hex')}')
      return response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end();
    require('fs').readFile('/srv/git' + url.split('?')[0], (error, bytes) => response.writeHead(error ? 404 : 200).end(bytes));
  }).listen(8418, '127.0.0.1');`;

/** The daemon starts `tini` from the path, so this one runs first. */
const INIT = `#!/bin/bash
  node /srv/server.js &
  until (: </dev/tcp/127.0.0.1/8418) 2>/dev/null; do sleep 0.02; done
  exec /usr/bin/tini "$@"`;

const piped = (text, command) => `RUN echo ${btoa(text)} | base64 -d | ${command}\n`;
const withOrigins = (name, lines = '') => imageWith(name, defaultImage(), '', piped(MAKE, 'bash') + lines);

export const originsImage = () => withOrigins('computerd-test-origins');

export const privateOriginImage = () =>
  withOrigins(
    'computerd-test-private-origin',
    piped(SERVER, 'cat >/srv/server.js') + piped(INIT, 'install /dev/stdin /usr/local/bin/tini'),
  );

/** Assigns a recipe, by default with `app` alone, and opens a Bot on it. */
export async function openWith(host, recipe) {
  const configuration = { image: await originsImage(), repositories: [{ url: APP }], ...recipe };
  await host.client.computer.assign({ userId: host.userId, configuration });
  return host.open();
}

export const commitAll = (bot, options) =>
  sh(bot, 'git add -A; git commit -qm Work; git rev-parse HEAD', { git, ...options });
