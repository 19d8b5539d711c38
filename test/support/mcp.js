// The official MCP clients, on a daemon of the tests.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished } from 'vitest';
import { MAIN } from './host.js';

export const overHttp = (host, { token = host.token, query = `?userId=${host.userId}&botId=bot`, sessionId } = {}) =>
  new StreamableHTTPClientTransport(new URL(`${host.url}/v1/mcp${query}`), {
    requestInit: { headers: { authorization: `Bearer ${token}` } },
    sessionId,
  });

export const overStdio = (host) =>
  new StdioClientTransport({
    command: process.execPath,
    args: [MAIN, 'mcp', host.userId, '--bot', 'bot', '--state-dir', host.stateDir],
  });

/** `use` gives an answer's fields, its text as `words`, and its `image`. Without `revision`, the client has a session. */
export async function connect(transport, revision) {
  const client = new Client(
    { name: 'test', version: '0' },
    revision && { versionNegotiation: { mode: { pin: revision } } },
  );
  onTestFinished(() => client.close());
  await client.connect(transport);
  const { tools } = await client.listTools();
  const call = (name, input, options) => client.callTool({ name, arguments: input }, options);
  const expecting = (isError) => async (name, input, options) => {
    const { content, structuredContent, ...result } = await call(name, input, options);
    const [image, words] = [content[0].data, content.at(-1).text];
    expect(Boolean(result.isError), words).toBe(isError);
    if (image) expect(structuredContent).toBeUndefined();
    if (isError) return words;
    return { ...(image && words.startsWith('{') ? JSON.parse(words) : structuredContent), image, words };
  };
  return { client, tools, call, use: expecting(false), refusal: expecting(true) };
}
