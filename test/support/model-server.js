// A scripted model behind Anthropic's and OpenAI's HTTP APIs, on loopback.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

let lastId = 0;
const newId = (prefix) => `${prefix}_${++lastId}`;

const REPLIES = {
  '/v1/messages': (calls) => ({
    id: newId('msg'),
    type: 'message',
    role: 'assistant',
    content: calls?.map((call) => ({ type: 'tool_use', id: newId('toolu'), ...call })) ?? [
      { type: 'text', text: 'Done.' },
    ],
    stop_reason: calls ? 'tool_use' : 'end_turn',
    usage: { input_tokens: 0, output_tokens: 0 },
  }),
  '/v1/responses': (actions) => {
    const content = [{ type: 'output_text', text: 'Done.', annotations: [] }];
    const items = actions
      ? (actions.calls ?? [actions]).map((actions) => ({ type: 'computer_call', call_id: newId('call'), actions }))
      : [{ type: 'message', role: 'assistant', content }];
    return {
      id: newId('resp'),
      object: 'response',
      status: 'completed',
      output: items.map((item) => ({ id: newId('item'), status: 'completed', ...item })),
    };
  },
};

/**
 * `script` is a generator. It yields each turn's tool calls or actions, or `{calls}` with several lists of actions. It is
 * given the request that answers them. When it returns, the model says "Done."; what it throws fails the request.
 */
export async function startModel(script) {
  const turns = script();
  const requests = [];
  const server = createServer(async (request, response) => {
    const send = (status, body) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    try {
      requests.push(await json(request));
      send(200, REPLIES[request.url.split('?')[0]]((await turns.next(requests.at(-1))).value));
    } catch (error) {
      send(400, { error: { message: error.stack } });
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
