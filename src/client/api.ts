/** The method table as nested functions: `screen.capture` becomes `api.screen.capture(params, options)`. */
import type { Method } from '../protocol/method.js';
import { type Item, type MethodName, type Methods, methods, type Params, type Result } from '../protocol/methods.js';
import { callWithItems, streamItems } from './stream.js';
import type { Fields, Transport } from './transport.js';

export interface CallOptions<Name extends MethodName = MethodName> {
  /** Cancels the call in the daemon too. It then fails with `aborted`. */
  signal?: AbortSignal;
  /**
   * Gets what a call streams before its result, such as the output of `exec.run` with `stream: true`. It is awaited.
   */
  onItem?(item: Item<Name>): unknown;
  /** What to send to `file.write` or `port.open`, such as a Node stream. */
  upload?: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

type Outcome<Name extends MethodName> = Methods[Name] extends { endless: true }
  ? AsyncGenerator<Item<Name>, void>
  : Promise<Result<Name>>;

type Call<Name extends MethodName, Given> =
  Record<never, never> extends Given
    ? (params?: Given, options?: CallOptions<Name>) => Outcome<Name>
    : (params: Given, options?: CallOptions<Name>) => Outcome<Name>;

type GroupOf<Name> = Name extends `${infer Group}.${string}` ? Group : never;

/** The named methods, less the parameters in `Bound`, which are filled in for the caller. */
export type Api<Names extends MethodName, Bound extends string = never> = {
  readonly [Group in GroupOf<Names>]: {
    readonly [Name in Names as Name extends `${Group}.${infer Verb}` ? Verb : never]: Call<
      Name,
      Omit<Params<Name>, Bound>
    >;
  };
};

export interface Binding {
  /** Completes the parameters of each call. */
  complete(params: Fields): Fields;
  /** Cancels every call. */
  signal?: AbortSignal;
}

export function buildApi(transport: Transport, names: MethodName[], binding: Binding): unknown {
  const api: Record<string, Fields> = {};
  for (const name of names) {
    const [group = '', verb = ''] = name.split('.');
    const { endless }: Method = methods[name];
    const call = (given: Fields = {}, options: CallOptions = {}) => {
      const params = binding.complete(given);
      const signals = [options.signal, binding.signal];
      return endless
        ? streamItems(transport, name, params, signals, options.upload)
        : callWithItems(transport, name, params, signals, options);
    };
    api[group] = { ...api[group], [verb]: call };
  }
  return api;
}
