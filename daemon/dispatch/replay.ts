/** The effect journal holds nothing that was on the screen. A repeated call gets that as it is now, if it may see it. */
import type { MethodName, Parsed, Result } from '../../src/protocol/methods.js';

/** Makes another call as the same caller. Undefined if that fails. */
export type Look = <Name extends MethodName>(name: Name, params: object) => Promise<Result<Name> | undefined>;

interface Replay<Name extends MethodName> {
  keep(result: Result<Name>): Result<Name>;
  refresh(kept: Result<Name>, params: Parsed<Name>, look: Look): Promise<Result<Name>>;
}

const replays: { [Name in MethodName]?: Replay<Name> } = {
  'input.act': {
    keep: (result) => ({ ...result, capture: undefined }),
    async refresh(kept, { capture: wanted }, look) {
      if (!wanted) return kept;
      const { quietMs: _, timeoutMs: __, ...options } = wanted;
      const capture = await look('screen.capture', options);
      return { ...kept, capture, revision: capture?.revision ?? kept.revision };
    },
  },
  'browser.perform': {
    keep: ({ httpStatus, revision }) => ({
      ...{ url: '', title: '', accessibilitySnapshot: '', truncated: false, busy: true, tabs: [], downloads: [] },
      ...{ httpStatus, revision },
    }),
    async refresh(kept, { action, maxCharacters }, look) {
      const now = await look('browser.perform', {
        action: action.type === 'text' ? action : { type: 'snapshot' },
        maxCharacters,
      });
      return now ? { ...now, httpStatus: kept.httpStatus } : kept;
    },
  },
};

export function replayOf(name: MethodName): {
  keep(result: unknown): unknown;
  refresh(kept: unknown, params: unknown, look: Look): Promise<unknown>;
} {
  return replays[name] ?? { keep: (result) => result, refresh: async (kept) => kept };
}
