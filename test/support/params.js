const IN_ROOT = { root: { kind: 'bot-files' } };
const AT_PATH = { ...IN_ROOT, path: 'file' };

const OF_RUN = { runId: 'run' };
const OF_CHECKPOINT = { checkpointId: 'checkpoint' };
const OF_FORK = { forkId: 'fork' };

const REQUIRED = {
  'run.start': { mode: 'read' },
  'run.finish': OF_RUN,
  'run.receipt': OF_RUN,
  'run.prune': OF_RUN,
  'checkpoint.restore': OF_CHECKPOINT,
  'checkpoint.delete': OF_CHECKPOINT,
  'fork.start': { experiment: 'e', variants: [{ name: 'v' }], suite: { command: 'true', paths: [] } },
  'fork.compare': { experiment: 'e' },
  'fork.check': OF_FORK,
  'fork.diff': OF_FORK,
  'fork.review': { ...OF_FORK, verdict: 'approved' },
  'fork.keep': OF_FORK,
  'fork.discard': OF_FORK,
  'input.act': { actions: [{ type: 'move', x: 1, y: 1 }] },
  'browser.perform': { action: { type: 'snapshot' } },
  'browser.devtools': { upload: true },
  'exec.run': { command: 'true' },
  'window.focus': { windowId: 1 },
  'clipboard.write': { text: 'x' },
  'process.launch': { processId: 'p', command: 'true' },
  'process.inspect': { processId: 'p' },
  'process.stop': { processId: 'p' },
  'file.read': { path: 'file' },
  'file.write': { path: 'file', text: 'x' },
  'port.open': { port: 1 },
  'control.acquire': { ownerId: 'owner', holder: 'agent' },
  'control.renew': { leaseId: 'lease' },
  'control.release': { leaseId: 'lease' },
  'control.request': { reason: 'help', timeoutMs: 1 },
  'viewer.renew': { id: 'link' },
  'viewer.revoke': { id: 'link' },
  'token.revoke': { id: 'token' },
  'workspace.read': AT_PATH,
  'workspace.stat': AT_PATH,
  'workspace.history': AT_PATH,
  'workspace.delete': AT_PATH,
  'workspace.write': { ...AT_PATH, text: 'x' },
  'workspace.list': IN_ROOT,
  'workspace.conflicts': IN_ROOT,
  'workspace.resolve': { ...IN_ROOT, generationId: 'generation', keep: 'store' },
};

/** Parameters, beyond the ids, that get a method past validation. For tests that walk the method table. */
function validParams(name) {
  return REQUIRED[name] ?? {};
}

/** Calls a method by name on a client or a handle. For a stream, resolves to its first item. */
export async function callByName(api, name, params) {
  const [group, verb] = name.split('.');
  const call = api[group][verb]({ ...validParams(name), ...params });
  if (!call.next) return call;
  for await (const item of call) return item;
}
