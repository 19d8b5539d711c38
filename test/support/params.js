const REQUIRED = {
  'input.act': { actions: [{ type: 'move', x: 1, y: 1 }] },
  'exec.run': { command: 'true' },
  'workspace.read': { root: { kind: 'bot-files' }, path: 'file' },
};

/** Parameters, beyond the ids, that get a method past validation. For tests that walk the method table. */
export function validParams(name) {
  return REQUIRED[name] ?? {};
}
