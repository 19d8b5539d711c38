// Has a release fill a store, and back it up: `node test/releases/write-backup.mjs <its main.js> <name>`.
// It writes `<name>.tar.gz`, and what the release's API then said in `<name>.json`. The secrets belong to nothing else.

import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { defaultImage } from '../../dist/daemon/setup/assets.js';
import { browserOf, serveSite } from '../support/browser.js';
import { sh } from '../support/computer.js';
import { removeAll } from '../support/engine.js';
import { SUITE } from '../support/forks.js';
import { Host } from '../support/host.js';
import { BOT, LAYOUT, observe, TREE, writeProjectMemory } from './observe.js';

const [main, name] = process.argv.slice(2).map((path) => resolve(path));
const host = await Object.assign(new Host(), { main }).start({
  computer: { image: defaultImage() },
  workspace: { layout: LAYOUT, versionsMax: 2 },
  sync: { watch: false },
});
const { client } = host;
const root = { kind: 'bot-files', botId: BOT };
async function put(userId, path, text, more) {
  const answer = await client.workspace.write({ userId, root, path, text, ...more });
  assert.equal(answer.status, 'ok');
}

try {
  // An expired version, a snapshot, and entries after it. Only `ada` has anything large.
  for (const userId of ['ada', 'bob']) {
    for (const text of ['expired', 'first', 'second', 'third'])
      await put(userId, 'history.txt', `${text} of ${userId}`);
    await put(userId, 'deleted.txt', 'deleted');
    assert.equal((await client.store.collect({ userId })).expiredVersions, 1);
    await client.workspace.delete({ userId, root, path: 'deleted.txt' });
    await put(userId, 'report.txt', `report of ${userId}`, { root: { kind: 'reports' } });
  }
  await writeProjectMemory(host, 'ada');

  const eve = await host.open(BOT, 'eve');
  await sh(eve, 'echo small >/workspace/small; echo small >small');
  await eve.checkpoint.create({ label: 'small' });
  await eve.computer.destroy();

  const ada = await host.open(BOT, 'ada');
  await sh(
    ada,
    `(yes canarylarge || :) | head -c 2500000 >large; mkdir -p deep/er hollow; : >empty; echo x >deep/er/run; chmod 750 deep/er/run
    ln -s deep/er/run link; ln -s /etc outside; echo odd >$'new\\nline \\\\'; echo odd >$'\\xff\\xfe'; echo odd >'ünï 世界'`,
  );
  await ada.sync.reconcile();
  for (const path of ['open.txt', 'resolved.txt']) {
    await put('ada', path, 'base');
    await ada.sync.reconcile();
    await sh(ada, `echo computer ${path} >${path}`);
    await put('ada', path, `store ${path}`);
    await ada.sync.reconcile();
  }
  const { entries: conflicts } = await client.workspace.conflicts({ userId: 'ada', root });
  assert.equal(conflicts.length, 2);
  await client.workspace.resolve({ userId: 'ada', root, generationId: conflicts[1].generationId, keep: 'store' });

  // The listing of `many` is large enough to be cut.
  await sh(
    ada,
    `mkdir -p /workspace/kept/many /workspace/app; echo canaryhome >~/.canaryrc; cd /workspace/kept
    (yes canarytree || :) | head -c 1500000 >large; echo canaryinside >canaryfile; ln -s large link; echo odd >$'\\xff'
    seq -f 'many/a-file-with-a-rather-long-name-%g' 1700 | xargs touch -d 2020-01-01
    cd ../app; git init -q --template= -b main; mkdir test; echo 1 >test/sum.js; git add -A
    git -c user.name=Test -c user.email=test@example.com commit -qm First`,
  );
  const trees = {};
  for (const label of ['canarylabel', 'second']) {
    await sh(ada, `echo ${label} >/workspace/kept/label`);
    trees[label] = await sh(ada, TREE);
    await ada.checkpoint.create({ label });
  }
  const [{ checkpointId }] = (await ada.checkpoint.list()).checkpoints;

  await serveSite(ada);
  await browserOf(ada).signIn('ada');
  const variants = [{ name: 'only' }];
  const { forks } = await client.fork.start({
    ...{ userId: 'ada', experiment: 'kept', repository: 'app', suite: SUITE },
    ...{ variants, checkpointId, logins: true },
  });
  const [{ forkId }] = forks;
  await put('ada', 'forked.txt', 'only in the fork', { forkId });
  await client.computer.hibernate({ userId: 'ada', forkId });
  await ada.computer.hibernate();

  writeFileSync(`${name}.json`, JSON.stringify({ forkId, trees, ...(await observe(client, forkId)) }));
  await host.stop();
  rmSync(`${name}.tar.gz`, { force: true });
  const { code, stderr } = await host.cli(['backup', `${name}.tar.gz`], { main });
  assert.equal(code, 0, stderr);
} finally {
  host.useAs('user').client.close();
  await host.stop();
  await removeAll(host.instanceId);
  rmSync(host.directory, { recursive: true });
}
