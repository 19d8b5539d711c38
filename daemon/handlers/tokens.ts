import type { Services } from '../wiring/types.js';
import type { HandlersFor } from './types.js';
import { endLeasesOf } from './viewer.js';

export function tokenHandlers({
  tokens,
  purges,
  links,
  computers,
}: Pick<Services, 'tokens' | 'purges' | 'links' | 'computers'>): HandlersFor<'token'> {
  return {
    async 'token.create'(_, params) {
      // Applying a purge revokes all of the User's tokens. So earlier purges are applied before the new token exists.
      if (params.userId !== undefined) await purges.follow();
      return tokens.create(params);
    },
    'token.list': (_, filter) => ({ tokens: tokens.list(filter) }),
    async 'token.revoke'(_, { id }) {
      const issued = links.issuedBy(id);
      tokens.revoke(id);
      await Promise.all(issued.map((link) => endLeasesOf(link, computers)));
      return {};
    },
  };
}
