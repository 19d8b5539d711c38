import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Cluster } from '../../src/providers/kubernetes/cluster.js';
import { watchPods } from '../../src/providers/kubernetes/watch.js';
import { listen } from '../support/proxies.js';
import { scratchDirectory } from '../support/scratch.js';

const pod = (name, resourceVersion, phase) => ({ metadata: { name, uid: 'uid', resourceVersion }, status: { phase } });

/** An API server that gives these answers in turn, and then refuses. A real one forgets a place only after minutes. */
async function scripted(answers) {
  const asked = [];
  const server = createServer((request, response) => {
    const query = new URL(request.url, 'http://api').searchParams;
    asked.push(query.has('watch') ? `watch from ${query.get('resourceVersion')}` : 'list');
    const answer = answers.shift();
    response.writeHead(answer ? 200 : 403, { 'content-type': 'application/json' });
    response.end(`${JSON.stringify(answer ?? {})}\n`);
  });
  await listen(server, 0, '127.0.0.1');
  const kubeconfig = join(scratchDirectory(), 'kubeconfig');
  const cluster = { server: `http://127.0.0.1:${server.address().port}`, 'insecure-skip-tls-verify': true };
  writeFileSync(
    kubeconfig,
    JSON.stringify({
      clusters: [{ name: 'it', cluster }],
      contexts: [{ name: 'it', context: { cluster: 'it' } }],
    }),
  );
  return { asked, cluster: new Cluster({ kubeconfig, context: 'it' }) };
}

test('a watch goes on where it ended, and lists anew what it missed once that place has expired', async () => {
  const { asked, cluster } = await scripted([
    { metadata: { resourceVersion: '1' }, items: [pod('a', '1', 'Running'), pod('b', '1', 'Running')] },
    { type: 'DELETED', object: pod('a', '2', 'Running') },
    { type: 'ERROR', object: { kind: 'Status', code: 410, reason: 'Expired' } },
    { metadata: { resourceVersion: '9' }, items: [pod('b', '7', 'Failed')] },
  ]);
  const told = [];
  const watcher = { onListed: () => told.push('listed'), onEnded: (id) => told.push(id) };
  await expect(watchPods(cluster, 'label', watcher, new AbortController().signal)).rejects.toThrow('Forbidden');
  expect(asked).toEqual(['list', 'watch from 1', 'watch from 2', 'list', 'watch from 9']);
  expect(told).toEqual(['listed', 'a/uid', 'b/uid', 'listed']);
});

test('a container that has exited is heard of', async () => {
  const ended = pod('a', '2', 'Failed');
  const terminated = { exitCode: 137, finishedAt: '2026-01-01T00:00:00Z' };
  ended.status.containerStatuses = [{ name: 'computer', state: { terminated } }];
  const { cluster } = await scripted([
    { metadata: { resourceVersion: '1' }, items: [] },
    { type: 'MODIFIED', object: ended },
  ]);
  const told = [];
  const watcher = { onListed() {}, onEnded: (id) => told.push(id) };
  await expect(watchPods(cluster, 'label', watcher, new AbortController().signal)).rejects.toThrow('Forbidden');
  expect(told).toEqual(['a/uid']);
});
