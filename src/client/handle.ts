import { ComputerError } from '../protocol/errors.js';
import { type MethodName, type Methods, methods, type Params, type Result } from '../protocol/methods.js';
import { type Api, buildApi } from './api.js';
import type { Transport } from './transport.js';

type UserMethod = { [Name in MethodName]: Methods[Name]['needs'] extends 'daemon' ? never : Name }[MethodName];

/**
 * One Bot's use of its User's Computer. A handle outlives rebinds, and goes stale when the User is assigned again. A
 * handle that was opened on a fork sends its calls to that fork.
 */
export type TenantHandle = Api<UserMethod, 'userId' | 'botId'> & {
  readonly userId: string;
  /** What `computer.open` answered. */
  readonly opened: Result<'computer.open'>;
  readonly tenant: Result<'computer.open'>['tenant'];
  /** Cancels this handle's calls and streams, and refuses new ones. The desktop and the other handles go on. */
  close(): void;
};

export function createHandle(
  transport: Transport,
  { userId, forkId }: Params<'computer.open'>,
  opened: Result<'computer.open'>,
): TenantHandle {
  const closed = new AbortController();
  const names = (Object.keys(methods) as MethodName[]).filter((name) => methods[name].needs !== 'daemon');
  const api = buildApi(transport, names, {
    signal: closed.signal,
    complete: (params) => ({
      ...params,
      forkId: params.forkId ?? forkId,
      userId,
      botId: opened.tenant.botId,
      expect: { ...(params.expect as object), assignmentGeneration: opened.assignment.generation },
    }),
  }) as Api<UserMethod, 'userId' | 'botId'>;
  const close = () => closed.abort(new ComputerError('aborted', 'The handle is closed.'));
  return { ...api, userId, opened, tenant: opened.tenant, close };
}
