import { methods } from '../../src/protocol/methods.js';

/** Calls a method by name on a client or a handle, with its example's parameters. For a stream, resolves to its first item. */
export async function callByName(api, name, params) {
  const [group, verb] = name.split('.');
  const call = api[group][verb]({ ...methods[name].example, ...params });
  if (!call.next) return call;
  for await (const item of call) return item;
}
