import type { Client, TenantHandle } from '../client/index.js';
import type { MethodName, Params, Result } from '../protocol/methods.js';

/** Calls a method as one Bot, through the SDK or from inside the daemon. */
export type Caller = <Name extends MethodName>(
  name: Name,
  params: Omit<Params<Name>, 'userId' | 'botId'>,
  signal?: AbortSignal,
) => Promise<Result<Name>>;

export interface Ids {
  userId: string;
  botId: string;
  forkId?: string;
}

type Functions = Record<string, Record<string, (params: object, options: { signal?: AbortSignal }) => unknown>>;

/** `api` is a handle, or a client together with `ids`. */
export function callerOf(api: Client | TenantHandle, ids?: Ids): Caller {
  return async (name, params, signal) => {
    const [group = '', verb = ''] = name.split('.');
    return (api as unknown as Functions)[group]?.[verb]?.({ ...params, ...ids }, { signal }) as never;
  };
}
