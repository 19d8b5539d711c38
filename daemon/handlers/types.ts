import type { Principal } from '../../src/access/tokens.js';
import type { Computer } from '../../src/computers/computer.js';
import type { Precondition } from '../../src/computers/lifecycle/command-queue.js';
import type { DesktopCall, TenantCall } from '../../src/computers/link/calls.js';
import type { ItemSink, MakeRoom, Operation } from '../../src/fence/operation.js';
import type { Item, MethodName, Methods, Parsed, Result } from '../../src/protocol/methods.js';

/** What the dispatcher prepares for each value of a method's `needs`. */
interface Prepared {
  daemon: unknown;
  user: { computer: Computer; precondition: Precondition };
  tenant: { computer: Computer } & TenantCall;
  desktop: { computer: Computer } & DesktopCall;
}

/** The context of one call. It has no services: each group of handlers gets those when it is created. */
export type CallContext<Name extends MethodName> = Prepared[Methods[Name]['needs']] & {
  principal: Principal;
  operation: Operation;
  sink: ItemSink<Item<Name>>;
  makeRoom: MakeRoom;
  connection?: AbortSignal;
  upload?: AsyncIterable<Uint8Array>;
};

export type Handlers = {
  [Name in MethodName]: (context: CallContext<Name>, params: Parsed<Name>) => Result<Name> | Promise<Result<Name>>;
};

export type HandlersFor<Group extends string> = Pick<Handlers, Extract<MethodName, `${Group}.${string}`>>;
