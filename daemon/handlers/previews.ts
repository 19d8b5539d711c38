import { workplaceOf } from '../../src/processes/command.js';
import type { Services } from '../wiring/types.js';
import type { HandlersFor } from './types.js';

export function previewHandlers({ previews, runs }: Pick<Services, 'previews' | 'runs'>): HandlersFor<'preview'> {
  return {
    async 'preview.open'(call, params) {
      const { principal, computer, backend, operation } = call;
      if (params.path === undefined) return previews.open(principal, params);
      // Reading nothing of the file shows that it is there, and gives its whole path.
      const workplace = params.runId === undefined ? workplaceOf(call) : runs.workplaceOf(computer, params.runId);
      const reading = { ...workplace, path: params.path, offset: 0, length: 0 };
      const { path } = await backend.link.call('file.read', reading, { signal: operation.signal });
      return previews.open(principal, { ...params, path });
    },
    'preview.list': ({ principal }, naming) => ({ previews: previews.list(principal, naming) }),
    'preview.revoke'({ principal }, naming) {
      previews.revoke(principal, naming);
      return {};
    },
  };
}
